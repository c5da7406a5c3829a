package integration

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/discovery"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// These three are failures that OLM's users have reported.

func TestInstallTimesOutOnSidecarImage(t *testing.T) {
	t.Parallel()
	b := shared(t)
	withSidecar := func(image fixture.Image) fixture.Package {
		image.Name, image.Unlisted = "kube-rbac-proxy", true
		return fixture.Package{Name: "proxied", Bundles: []fixture.Bundle{{Sidecars: []fixture.Image{image}}}}
	}

	t.Run("missing", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeEnforce)
		site := s.ownSite()
		response := s.expect(s.serveFrom(site, withSidecar(fixture.Image{Missing: true})).sub("proxied"), "ImageNotFound=Broken")
		requireDenied(t, response, "ImageNotFound")
		assert.Contains(t, response.Text(), site.Public+"/proxied/kube-rbac-proxy:v1.0.0")
		assert.NotContains(t, response.Text(), "proxied/operator")
	})

	t.Run("registry unreachable", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeStrict)
		site := s.ownSite()
		sub := s.serveFrom(site, withSidecar(fixture.Image{Registry: fixture.Unreachable})).sub("proxied")
		response := s.expect(sub, "RegistryUnreachable=Unverified")
		requireWarned(t, response, "RegistryUnreachable")
		assert.Contains(t, response.Text(), site.Unreachable+"/proxied/kube-rbac-proxy:v1.0.0")
	})
}

func TestSubscriptionRightAfterItsCatalog(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeStrict)
	c := s.prepare("new", fixture.Package{Name: "early"})
	c.SetDown(true)
	require.NoError(t, s.Client.Create(s.ctx, c.source))

	response := s.actor.Create(s.ctx, c.sub("early"))
	requireDenied(t, response, "CatalogStarting")
	assert.Equal(t, []string{"CatalogStarting=Waiting"}, response.Findings())

	c.SetDown(false)
	s.setState(c, testbed.Ready)
	s.create(c.sub("early"))
	s.awaitVerdict("early", "pass", "")
}

func TestOperatorCrashLoopsOnFailedDiscovery(t *testing.T) {
	b := shared(t)
	s := b.space(t, v1alpha1.ModeStrict)
	var cleanUp []func()
	for _, group := range []string{"metrics.k8s.io", "packages.operators.coreos.com"} {
		service := testbed.DeadAPIService(group, "v1")
		require.NoError(t, b.Client.Create(s.ctx, service))
		cleanUp = append(cleanUp, func() { assert.NoError(t, b.Client.Delete(context.Background(), service)) })
	}
	defer func() {
		for _, remove := range cleanUp {
			remove()
		}
		s.expect(s.sub("good"))
	}()
	full := discovery.NewDiscoveryClientForConfigOrDie(b.Config)
	eventually(t, func() error {
		if _, _, err := full.ServerGroupsAndResources(); !discovery.IsGroupDiscoveryFailedError(err) {
			return errors.Join(errors.New("full discovery, as such an operator runs it, does not fail"), err)
		}
		return nil
	})

	const down = "APIServiceUnavailable=Advisory"
	eventually(t, func() error {
		response := s.expect(s.sub("good"), down)
		requireWarned(t, response, "APIServiceUnavailable")
		return mentions(response.Text(), "v1.metrics.k8s.io", "v1.packages.operators.coreos.com")
	})

	// The gate's own discovery still tells a served API from an absent one.
	s.expect(s.sub("waiting"), down, waitingFinding)
	native := s.serve(fixture.Package{Name: "native", Bundles: []fixture.Bundle{{NativeAPIs: []fixture.API{"Job.batch"}}}})
	s.expect(native.sub("native"), down)
}
