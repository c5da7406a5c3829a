package keyring

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func secret(kind corev1.SecretType, data string) *corev1.Secret {
	return &corev1.Secret{Type: kind, Data: map[string][]byte{corev1.DockerConfigJsonKey: []byte(data), corev1.DockerConfigKey: []byte(data)}}
}

func TestLookup(t *testing.T) {
	var rings []Keyring
	for _, key := range []string{"a.io", "https://a.io/v2/team", "a.io:443", "*.b.io", "https://index.docker.io/v1/", "docker.io/own", "http://a.io/"} {
		ring, err := Parse(secret(corev1.SecretTypeDockerConfigJson, fmt.Sprintf(`{"auths":{%q:{"username":%[1]q}}}`, key)))
		require.NoError(t, err)
		rings = append(rings, ring)
	}
	for repository, want := range map[string]string{
		"a.io/app":                  "a.io http://a.io/",
		"a.io/teammate/app":         "https://a.io/v2/team a.io http://a.io/",
		"a.io:443/app":              "a.io:443",
		"a.io:5000/app":             "",
		"x.b.io/app":                "*.b.io",
		"x.y.b.io/app":              "",
		"b.io/app":                  "",
		"docker.io/library/busybox": "https://index.docker.io/v1/",
		"docker.io/own/app":         "docker.io/own",
	} {
		var got []string
		for _, credential := range Join(rings...).Lookup(repository) {
			got = append(got, credential.Username)
		}
		assert.Equal(t, want, strings.Join(got, " "), repository)
	}
}

func TestParse(t *testing.T) {
	const current, old = corev1.SecretTypeDockerConfigJson, corev1.SecretTypeDockercfg
	login := []Credential{{Username: "u", Password: "p:w", Secret: "/"}}
	for name, c := range map[string]struct {
		secret *corev1.Secret
		want   []Credential
		err    error
	}{
		"fields":           {secret(current, `{"auths":{"a.io":{"username":"u","password":"p:w"}}}`), login, nil},
		"auth wins":        {secret(current, `{"auths":{"a.io":{"auth":"dTpwOnc=","username":"x"}}}`), login, nil},
		"auth unpadded":    {secret(old, `{"a.io":{"auth":"dTpwOnc"}}`), login, nil},
		"another type":     {secret(corev1.SecretTypeOpaque, `{"auths":{"a.io":{"auth":"dTpwOnc="}}}`), nil, nil},
		"empty":            {secret(current, ``), nil, nil},
		"not JSON":         {secret(current, `hunter2`), nil, ErrMalformed},
		"auth, no colon":   {secret(current, `{"auths":{"other.io":{"auth":"dQ=="}}}`), nil, ErrMalformed},
		"auth, not base64": {secret(old, `{"a.io":{"auth":"u:p"}}`), nil, ErrMalformed},
	} {
		ring, err := Parse(c.secret)
		assert.Equal(t, c.err, err, name)
		assert.Equal(t, c.want, ring.Lookup("a.io/app"), name)
	}
}

func TestACredentialPrintsNoPassword(t *testing.T) {
	assert.Equal(t, "[a credential from ns/pull]", fmt.Sprintf("%+v", []Credential{{"user", "hunter2", "ns/pull"}}))
}

func FuzzParse(f *testing.F) {
	f.Add(`{"auths":{"https://a.io/v1/":{"auth":"dTpw"}}}`, "a.io/app", false)
	f.Add(`{"[*.io:":{"username":"u"},"%zz":null}`, "[::1]:5000/app", true)
	f.Add(`{"auths":[]}`, "", false)
	f.Fuzz(func(t *testing.T, data, repository string, old bool) {
		kind := corev1.SecretTypeDockerConfigJson
		if old {
			kind = corev1.SecretTypeDockercfg
		}
		ring, err := Parse(secret(kind, data))
		if err != nil {
			require.Equal(t, ErrMalformed, err, "an error must not quote the secret")
		}
		require.Len(t, Join(ring, ring).Lookup(repository), 2*len(ring.Lookup(repository)))
	})
}
