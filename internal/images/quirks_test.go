package images

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	configv1 "github.com/openshift/api/config/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images/mirror"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

// limitTokens refuses requests for tokens as Quay's nginx does: past 120 a second and a burst of 2, with no Retry-After.
func limitTokens() ociregistry.Fault {
	limiter, serve := rate.NewLimiter(120, 3), tokenAuth("https://"+away+"/token", "")
	return when("/token", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !limiter.Allow() {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		serve(w, r, next)
	}, serve)
}

func TestALimitOnTokensLeavesNoImageUnverified(t *testing.T) {
	w := awayWorld(t, limitTokens())
	w.relate(away, 93)
	assert.Equal(t, 95, strings.Count(fmt.Sprint(statuses(w.inspect())), "pullable"))
	assert.Greater(t, w.requests(away, "/token"), 94, "the limit was never met")
}

func TestAMirrorThatLacksAnImageIsNamed(t *testing.T) {
	w := newWorld(t)
	w.run("gone.example.com/absent:v1")
	w.policy.Images.Mirrors = []v1alpha1.Mirror{{Source: "gone.example.com", Mirrors: []string{away}}}
	w.registry(away)
	image := w.operator()
	assert.Equal(t, facts.ImageUnreachable, image.Status)
	assert.Equal(t, away, image.LackedBy)

	w.run("gone.example.com/other:v1")
	w.registry(away).SetFault(when("/manifests/", status(401), pass))
	image = w.operator()
	assert.True(t, image.RefusedByMirror)
	assert.Empty(t, image.LackedBy)
}

func TestA404IsDistrustedByRegistry(t *testing.T) {
	w := newWorld(t)
	w.registry(away)
	w.run(away+"/absent:v1", home+"/absent:v1")
	w.policy.Images.NotFoundIsUnverifiedFrom = []string{away}
	images := w.inspect().Images
	assert.False(t, images[1].ProvenAbsent(&w.policy.Images))
	assert.True(t, images[2].ProvenAbsent(&w.policy.Images))
}

func TestTheUsersLoginOpensARepositoryThatHidesBehindA404(t *testing.T) {
	config := t.TempDir()
	t.Setenv("DOCKER_CONFIG", config)
	require.NoError(t, os.WriteFile(filepath.Join(config, "config.json"), []byte(`{"auths": {"`+away+`": {"username": "user", "password": "secret"}}}`), 0o600))
	w := newWorldWith(t, Options{Workstation: true})
	w.run(away + "/operator:v1")
	w.push(away+"/operator:v1", imageFor(t, "amd64"))
	basic := ociregistry.BasicAuth("user", "secret")
	w.registry(away).SetFault(when("/manifests/", func(rw http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("Authorization") == "" {
			http.NotFound(rw, r)
			return
		}
		basic(rw, r, next)
	}, basic))
	assert.Equal(t, ownLoginOnly, w.operator().Reason)
}

func TestOnlyContainerdFallsBackTo32Bits(t *testing.T) {
	for runtime, want := range map[string]facts.ImageStatus{"containerd://1.7.0": facts.ImagePullable, "cri-o://1.29.1": facts.ImagePlatformMissing} {
		w := newWorld(t)
		w.push(operatorImage, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{
			Add: imageFor(t, "386"), Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "386"}},
		}))
		w.add(&corev1.Node{Status: corev1.NodeStatus{NodeInfo: corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: "amd64", ContainerRuntimeVersion: runtime}}}, "", "node")
		assert.Equal(t, want, w.operator().Status, runtime)
	}
}

func TestABlockNeverCutsOpenShiftOffFromItsRelease(t *testing.T) {
	mirrored := func(to string, digests bool) []mirror.Rule {
		return []mirror.Rule{{Source: releasePayload[0], Mirrors: []string{to}, Digests: digests, Tags: !digests}}
	}
	both := mirror.Scopes{"quay.io", "docker.io"}
	for name, c := range map[string]struct {
		cluster openshift
		want    mirror.Scopes
	}{
		"no mirror":                {openshift{}, both[1:]},
		"a mirror":                 {openshift{mirrors: mirrored("mirror.example.com/release", true)}, both},
		"a mirror for tags":        {openshift{mirrors: mirrored("mirror.example.com/release", false)}, both[1:]},
		"a mirror that is blocked": {openshift{mirrors: mirrored("docker.io/own/release", true)}, both[1:]},
		"a release elsewhere":      {openshift{release: "mirror.example.com/release@sha256:" + strings.Repeat("a", 64)}, both},
	} {
		c.cluster.sources = &configv1.RegistrySources{BlockedRegistries: both}
		assert.Equal(t, c.want, c.cluster.blocked(), name)
	}
}

func TestANodeIsNotSentWhereATenantMayNotSendTheGate(t *testing.T) {
	w := newWorldWith(t, Options{Probing: true})
	w.source.Namespace = tenant
	w.place("internal.example.com", "10.0.0.1", "")
	w.run(home+"/absent:v1", "internal.example.com/a:v1", "only-nodes-resolve.example.com/a:v1", "short:v1")
	var probed []bool
	for _, image := range w.inspect().Images[1:] {
		probed = append(probed, image.Probe != nil)
	}
	assert.Equal(t, []bool{true, false, false, false}, probed)
}
