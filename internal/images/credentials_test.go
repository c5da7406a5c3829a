package images

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

const password = "hunter2"

// privateWorld has a private operator image, and a secret "right" and a secret "wrong" for it in each namespace.
func privateWorld(t *testing.T) *world {
	w := awayWorld(t, ociregistry.BasicAuth("user", password))
	for _, namespace := range []string{global, tenant} {
		w.addSecret(namespace, "right", password, away)
		w.addSecret(namespace, "wrong", "stale", away+"/operator")
	}
	return w
}

func (w *world) addAccount(name string, owners []metav1.OwnerReference, secrets ...string) {
	w.add(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{OwnerReferences: owners}, ImagePullSecrets: named(secrets...)}, tenant, name)
}

func (w *world) runAs(account string) {
	w.pod().ServiceAccountName = account
	w.csv.Spec.InstallStrategy.StrategySpec.Permissions = []operators.StrategyDeploymentPermissions{{ServiceAccountName: account}}
}

// noCredentials fails the test if a request carries any.
func noCredentials(t *testing.T, then ociregistry.Fault) ociregistry.Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		assert.Empty(t, r.Header.Get("Authorization"), r.URL.Path)
		then(w, r, next)
	}
}

func TestOperatorCredentials(t *testing.T) {
	nodeSecret := []v1alpha1.SecretReference{{Namespace: global, Name: "right"}}
	for name, c := range map[string]struct {
		setUp func(*world)
		// refusal is nil for an image that opens.
		refusal *facts.Access
		doubt   string
	}{
		"none":                 {setUp: func(*world) {}, refusal: &facts.Access{Account: "default"}},
		"every match, in turn": {setUp: func(w *world) { w.pod().ImagePullSecrets = named("absent", "", "right", "wrong") }},
		"the account's":        {setUp: func(w *world) { w.runAs("default"); w.addAccount("default", nil, "right") }},
		"the nodes'":           {setUp: func(w *world) { w.pod().ImagePullSecrets, w.policy.Images.PullSecrets = named("wrong"), nodeSecret }},
		"the pod's hide the account's": {
			setUp: func(w *world) {
				w.pod().ImagePullSecrets = named("wrong", "absent")
				w.addAccount("default", nil, "right")
			},
			refusal: &facts.Access{Refused: []string{"team/wrong"}, Absent: []string{"team/absent"}},
		},
		"never the catalog's": {
			setUp:   func(w *world) { w.source.Spec.Secrets = []string{"wrong", "right"} },
			refusal: &facts.Access{Account: "default", CatalogSecret: "olm/right"},
		},
		"an account that the bundle ships": {setUp: func(w *world) {
			w.runAs("app")
			w.shipped = []string{"{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}, imagePullSecrets: [{name: right}]}"}
		}},
		"an account that OLM will rewrite": {
			setUp:   func(w *world) { w.runAs("app"); w.addAccount("app", nil, "right") },
			refusal: &facts.Access{Account: "app", Rewritten: true},
		},
		"an account that OLM has written": {setUp: func(w *world) {
			w.runAs("app")
			w.addAccount("app", []metav1.OwnerReference{{Kind: operators.ClusterServiceVersionKind, Name: w.csv.Name}}, "right")
		}},
		"a secret that the bundle ships": {
			setUp: func(w *world) {
				w.pod().ImagePullSecrets, w.shipped = named("own"), []string{"{apiVersion: v1, kind: Secret, metadata: {name: own}}"}
			},
			refusal: &facts.Access{}, doubt: "secret own comes with the bundle",
		},
		"a malformed secret fails the good one": {
			setUp: func(w *world) {
				w.pod().ImagePullSecrets = named("right", "bad")
				w.add(&corev1.Secret{Type: corev1.SecretTypeDockercfg, Data: map[string][]byte{corev1.DockerConfigKey: []byte(`{"a": {"auth": "!"}}`)}}, tenant, "bad")
			},
			refusal: &facts.Access{Malformed: "team/bad"},
		},
		"a secret that the gate may not read": {
			setUp:   func(w *world) { w.pod().ImagePullSecrets = named("right"); w.objects.fail("Secret", forbidden()) },
			refusal: &facts.Access{Forbidden: []string{"team/right"}}, doubt: "the gate lacks permission to get secret team/right",
		},
		"an account that the gate may not read": {
			setUp:   func(w *world) { w.objects.fail("ServiceAccount", forbidden()) },
			refusal: &facts.Access{Account: "default"}, doubt: "the gate lacks permission to read service account team/default",
		},
		"OpenShift's generated secret raises no doubt": {
			setUp: func(w *world) {
				w.addAccount("default", nil, "default-dockercfg-x")
				w.objects.fail("Secret", forbidden())
			},
			refusal: &facts.Access{Account: "default"},
		},
		"a tenant's catalog gets no other namespace's secret": {
			setUp: func(w *world) {
				w.source.Namespace, w.source.Spec.Secrets, w.policy.Images.PullSecrets = tenant, []string{"olm/right"}, nodeSecret
				w.pod().ImagePullSecrets = named("../olm/right")
				w.registry(away).SetFault(noCredentials(t, ociregistry.BasicAuth("user", password)))
			},
			refusal: &facts.Access{},
			doubt:   "the nodes hold a credential for it, which the gate does not use for an image named outside the global catalogs",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := privateWorld(t)
			c.setUp(w)
			image := w.operator()
			assert.Equal(t, c.doubt, image.Doubt)
			assert.NotContains(t, fmt.Sprint(image), password)
			if c.refusal == nil {
				assert.Equal(t, facts.ImagePullable, image.Status)
				return
			}
			assert.Equal(t, facts.ImageUnauthorized, image.Status)
			assert.Equal(t, fmt.Sprintf("%+v", *c.refusal), fmt.Sprintf("%+v", image.Access))
		})
	}
}

func TestTheUsualInstallReadsNoAccount(t *testing.T) {
	w := newWorld(t)
	w.runAs("app")
	require.Equal(t, facts.ImagePullable, w.operator().Status)
	assert.NotContains(t, w.objects.gets, "ServiceAccount")
}

func TestALinkedSecretShowsWithoutSince(t *testing.T) {
	t.Parallel()
	w := privateWorld(t)
	require.Equal(t, facts.ImageUnauthorized, w.operator().Status)
	w.addAccount("default", nil, "right")
	assert.Eventually(t, func() bool { return w.inspectSince(t.Context(), time.Time{}).Images[1].Status == facts.ImagePullable }, accountTTL/2, tick)
}

func TestAStaleLoginFailsAPublicImage(t *testing.T) {
	w := privateWorld(t)
	open := tokenAuth("https://"+away+"/token", "")
	w.registry(away).SetFault(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if _, _, login := r.BasicAuth(); login {
			rw.WriteHeader(http.StatusUnauthorized)
			return
		}
		open(rw, r, next)
	})
	require.Equal(t, facts.ImagePullable, w.operator().Status)
	w.pod().ImagePullSecrets = named("wrong")
	assert.Equal(t, facts.ImageUnauthorized, w.operator().Status)
}

func TestTheBundleImageGetsOnlyTheCatalogsSecrets(t *testing.T) {
	w := newWorld(t)
	w.registry(home).SetFault(tokenAuth("https://"+away+"/token", ""))
	w.registry(away).SetFault(tokenAuth("", password))
	w.addSecret(tenant, "pull", password, home)
	w.pod().ImagePullSecrets, w.source.Spec.Secrets = named("pull"), []string{"pull"}
	assert.Equal(t, []string{"bundle " + bundleImage + " unauthorized"}, statuses(w.inspect()))

	w.addSecret(global, "pull", password, home)
	assert.Equal(t, []string{"bundle " + bundleImage + " pullable", "operator " + operatorImage + " pullable"}, statuses(w.inspect()))

	w.source.Spec.Secrets = nil
	b := w.inspect()
	assert.Equal(t, []string{"bundle " + bundleImage + " unauthorized"}, statuses(b), "an answer is kept for its credential only")
	assert.Equal(t, facts.GapBlocked, b.Content.Kind)
}

func TestAnUnreadableSecretDoubtsA404OnlyWhereItWouldBeSent(t *testing.T) {
	for fault, doubted := range map[*ociregistry.Fault]bool{new(ociregistry.Fault(pass)): false, new(tokenAuth("https://"+away+"/token", "")): true} {
		w := awayWorld(t, *fault)
		w.run(away + "/absent:v1")
		w.pod().ImagePullSecrets = named("pull")
		w.objects.fail("Secret", forbidden())
		image := w.operator()
		assert.Equal(t, facts.ImageMissing, image.Status)
		assert.Equal(t, doubted, image.Doubt != "")
	}
}

func TestCredentialsDoNotFollowARedirect(t *testing.T) {
	const store = "store.example.com"
	for _, target := range []string{store, away + ":8443"} {
		w := privateWorld(t)
		w.pod().ImagePullSecrets = named("right")
		w.registry(store).SetFault(noCredentials(t, ociregistry.BasicAuth("user", password)))
		w.registry(away).SetFault(func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Host == away {
				when("/manifests/", redirect("https://"+target), ociregistry.BasicAuth("user", password))(rw, r, next)
			} else {
				noCredentials(t, ociregistry.BasicAuth("user", password))(rw, r, next)
			}
		})
		assert.Equal(t, "it redirects to a host that asks for credentials", w.operator().Reason)
	}
}

func TestCredentialsDoNotFollowATokenServicesRedirect(t *testing.T) {
	w := privateWorld(t)
	w.pod().ImagePullSecrets = named("right")
	w.registry(away).SetFault(when("/token", redirect("https://"+upstream), tokenAuth("https://"+away+"/token", "")))
	w.registry(upstream).SetFault(noCredentials(t, tokenAuth("", password)))
	assert.Equal(t, facts.ImageUnauthorized, w.operator().Status)
	assert.NotZero(t, w.requests(upstream, "/token"))
}

func TestAPodsSecretAndAMirror(t *testing.T) {
	const source = "source.example.com"
	for _, keys := range [][]string{{source}, {away}, {source, away}} {
		w := privateWorld(t)
		w.run(source + "/operator:v1")
		w.policy.Images.Mirrors = []v1alpha1.Mirror{{Source: source, Mirrors: []string{away}, NeverContactSource: true}}
		w.addSecret(tenant, "pull", password, keys...)
		w.pod().ImagePullSecrets = named("pull")
		if len(keys) == 2 {
			assert.Equal(t, facts.ImagePullable, w.operator().Status)
			continue
		}
		w.registry(away).SetFault(noCredentials(t, ociregistry.BasicAuth("user", password)))
		image := w.operator()
		assert.Equal(t, facts.ImageUnauthorized, image.Status)
		assert.Contains(t, image.Doubt, "the runtime decides")
	}
}

func TestTheUsersOwnLogin(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("DOCKER_CONFIG", dir)
	config := fmt.Sprintf(`{"auths": {%q: {"username": "user", "password": %q}}}`, home, password)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600))
	judge := func(workstation bool, nodes error) []string {
		w := newWorldWith(t, Options{Workstation: workstation})
		w.run(operatorImage, home+"/absent:v1")
		w.registry(home).SetFault(ociregistry.BasicAuth("user", password))
		w.objects.fail("Node", nodes)
		var got []string
		for _, image := range w.inspect().Images {
			got = append(got, string(image.Status))
		}
		return got
	}
	assert.Equal(t, []string{"unauthorized"}, judge(false, nil), "the webhook has no login of its own")
	assert.Equal(t, []string{"unauthorized", "unauthorized", "missing"}, judge(true, nil))
	assert.Equal(t, []string{"pullable", "pullable", "missing"}, judge(true, cluster.ErrOffline))
}
