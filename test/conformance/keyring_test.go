package conformance

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/credentialprovider"
	"k8s.io/kubernetes/pkg/credentialprovider/secrets"
	"k8s.io/kubernetes/pkg/util/parsers"

	"github.com/subgate/subgate/internal/images/keyring"
)

func TestKeyringAgreesWithTheKubelet(t *testing.T) {
	klog.SetLogger(klog.Logger{}) // The kubelet logs every invalid key.
	var matched, several, malformed int
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 0))
		var pod []corev1.Secret
		var rings []keyring.Keyring
		failed := false
		for i := range 1 + r.IntN(3) {
			secret := randomSecret(t, r, i)
			ring, err := keyring.Parse(&secret)
			pod, rings, failed = append(pod, secret), append(rings, ring), failed || err != nil
		}
		theirs, err := secrets.MakeDockerKeyring(pod, &credentialprovider.BasicDockerKeyring{})
		require.Equal(t, err != nil, failed, "seed %d: malformed", seed)
		if failed {
			malformed++
			continue
		}
		ours := keyring.Join(rings...)
		for range 10 {
			repository, _, _, err := parsers.ParseImageName(pick(r, pick(r, hosts...), "index.docker.io", "foo") + randomPath(r, 1, 3))
			require.NoError(t, err)
			if strings.HasPrefix(repository, "localhost/") {
				continue // The one difference: the kubelet offers Docker Hub's login there.
			}
			var want, got []string
			found, _ := theirs.Lookup(repository)
			for _, c := range found {
				want = append(want, c.Username+" "+c.Password)
			}
			for _, c := range ours.Lookup(repository) {
				got = append(got, c.Username+" "+c.Password)
			}
			require.Equal(t, want, got, "seed %d: %s", seed, repository)
			matched, several = matched+min(len(got), 1), several+min(len(got)/2, 1)
		}
	}
	t.Logf("%d look-ups matched, %d of them several logins; %d pods had a malformed secret", matched, several, malformed)
	require.Greater(t, min(matched, several, malformed), 50, "the generator misses a kind of case")
}

func randomSecret(t *testing.T, r *rand.Rand, number int) corev1.Secret {
	logins := map[string]map[string]string{}
	// Within one secret the kubelet takes two spellings of a key in map order, so each key gets one spelling.
	used := map[string]bool{}
	for i := range 1 + r.IntN(6) {
		host := pick(r, pick(r, hosts...), pick(r, "*.reg.test", "*.test", "*.*.reg.test", "a*.test", "*.test:5000", "re?.test", "[a.test", "*", "index.docker.io", "registry-1.docker.io"))
		if used[host] {
			continue
		}
		used[host] = true
		key := pick(r, "", "", "https://", "http://") + host + pick(r, "", "", "/v1", "/v2") + randomPath(r, 0, r.IntN(3)) + pick(r, "", "", "/")
		user, password := fmt.Sprintf("user-%d-%d", number, i), pick(r, "p", "pa:ss", "", "word")
		encoding := pick(r, base64.StdEncoding, base64.RawStdEncoding)
		logins[key] = pick(r,
			map[string]string{"username": user, "password": password},
			map[string]string{"auth": encoding.EncodeToString([]byte(user + ":" + password)), "username": "overridden"})
		if r.IntN(100) == 0 {
			logins[key] = map[string]string{"auth": pick(r, "!", encoding.EncodeToString([]byte("no colon")))}
		}
	}
	old, err := json.Marshal(logins)
	require.NoError(t, err)
	return corev1.Secret{
		Type: pick(r, corev1.SecretTypeDockerConfigJson, corev1.SecretTypeDockerConfigJson, corev1.SecretTypeDockercfg, corev1.SecretTypeOpaque),
		Data: map[string][]byte{corev1.DockerConfigKey: old, corev1.DockerConfigJsonKey: fmt.Appendf(nil, `{"auths":%s}`, old)},
	}
}
