package images

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/test/testbed/loopback"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

const upstream = "upstream.example.com"

func TestWhichEndpointDecides(t *testing.T) {
	for name, c := range map[string]struct {
		mirror, source ociregistry.Fault
		want           facts.ImageStatus
		registry       string
	}{
		"the mirror has it":                   {pass, reset, facts.ImagePullable, away},
		"the source has it":                   {status(500), pass, facts.ImagePullable, upstream},
		"neither has it":                      {when("/manifests/", status(404), pass), when("/manifests/", status(404), pass), facts.ImageMissing, away},
		"a silent source may have it":         {when("/manifests/", status(404), pass), reset, facts.ImageUnreachable, upstream},
		"a mirror that refuses may have it":   {status(401), when("/manifests/", status(404), pass), facts.ImageUnauthorized, away},
		"a refusal tells more than a silence": {reset, status(401), facts.ImageUnauthorized, upstream},
	} {
		t.Run(name, func(t *testing.T) {
			w := awayWorld(t, func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.URL.Path != "/v2/" {
					assert.Equal(t, upstream, r.URL.Query().Get("ns"))
				}
				c.mirror(rw, r, next)
			})
			w.run(upstream + "/operator:v1")
			w.push(upstream+"/operator:v1", imageFor(t, "amd64"))
			w.registry(upstream).SetFault(c.source)
			w.policy.Images.Mirrors = []v1alpha1.Mirror{{Source: upstream, Mirrors: []string{away}}}
			image := w.operator()
			assert.Equal(t, c.want, image.Status)
			assert.Equal(t, c.registry, image.Registry)
			assert.Equal(t, away+"/operator:v1", image.Tried[0].Endpoint)
			if c.want == facts.ImageUnauthorized && c.registry == upstream {
				assert.Contains(t, image.Doubt, away, "nodes may get it from the mirror that the gate cannot reach")
			}
		})
	}
}

func TestNothingIsContactedWhileTheMirrorsAreUnknown(t *testing.T) {
	w := newWorld(t)
	w.objects.fail("ImageTagMirrorSet", forbidden())
	assert.Equal(t, []facts.Image{
		{Reference: bundleImage, Role: facts.BundleImage, Reason: "the gate lacks permission to read imagetagmirrorsets"},
	}, w.inspect().Images)
	assert.Empty(t, w.resolved)
}

func TestShortNamesOnOpenShift(t *testing.T) {
	w := awayWorld(t, nil)
	w.add(&configv1.Image{Spec: configv1.ImageSpec{RegistrySources: configv1.RegistrySources{ContainerRuntimeSearchRegistries: []string{away, home}}}}, "", "cluster")
	w.push(home+"/short:v1", imageFor(t, "amd64"))
	w.run("short:v1")
	assert.Equal(t, []facts.Attempt{{Endpoint: away + "/short:v1", Answer: "HTTP 404"}, {Endpoint: home + "/short:v1", Answer: "found"}}, w.operator().Tried)
}

func TestTheClusterProxy(t *testing.T) {
	w := awayWorld(t, nil)
	var mu sync.Mutex
	tunnelled := map[string]bool{}
	tunnel := loopback.Tunnel(w.registry(away).Host)
	proxy := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		mu.Lock()
		tunnelled[r.Host] = true
		mu.Unlock()
		if r.Host != away+":443" {
			http.Error(rw, leak, http.StatusForbidden)
			return
		}
		tunnel(rw, r)
	}))
	t.Cleanup(proxy.Close)
	// The proxy's own address is the administrator's choice, even a private one. Only it resolves the registry.
	w.place("proxy.corp", "10.0.0.1", proxy.Listener.Addr().String())
	delete(w.addresses, away)
	w.place("local.example.com", "169.254.1.1", "")
	w.add(&configv1.Proxy{Status: configv1.ProxyStatus{HTTPSProxy: "http://proxy.corp:3128", NoProxy: home}}, "", "cluster")
	w.run(away+"/operator:v1", upstream+"/operator:v1", "local.example.com/operator:v1")

	images := w.inspect().Images
	require.Len(t, images, 4)
	assert.Equal(t, facts.ImagePullable, images[1].Status)
	assert.Equal(t, "HTTP 403 from the proxy", images[2].Reason)
	assert.Equal(t, facts.GuardObstacle, images[3].Obstacle)
	mu.Lock()
	defer mu.Unlock()
	assert.Equal(t, map[string]bool{away + ":443": true, upstream + ":443": true}, tunnelled)
}

func TestAnUnreadableAuthorityIsNamed(t *testing.T) {
	w := awayWorld(t, nil)
	w.policy.Images.CertificateAuthorities[0].Host = home
	w.add(&configv1.Image{Spec: configv1.ImageSpec{AdditionalTrustedCA: configv1.ConfigMapNameReference{Name: "cas"}}}, "", "cluster")
	w.add(&corev1.ConfigMap{}, openshiftConfig, "cas")
	w.objects.fail("ConfigMap", forbidden())
	assert.Equal(t, "the gate lacks permission to read configmap openshift-config/cas", w.operator().Doubt)
}
