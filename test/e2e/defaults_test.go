package e2e

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/scenario"
)

// hiddenMirror is a host that answers 404 for all, and for which the node has a mirror that the gate is not told of.
const hiddenMirror = "source.test:5000"

// TestAMirrorThatTheGateDoesNotKnow runs the default install against that node.
func TestAMirrorThatTheGateDoesNotKnow(t *testing.T) {
	c, ctx := connect(t), t.Context()
	c.deployGate(t)
	probes := c.watchProbes(t)
	stage := func(t *testing.T, name string, mirrored bool) *scenario.Scenario {
		images, err := c.env.Site.Build(fixture.Package{Name: name, Bundles: []fixture.Bundle{{Operator: fixture.Image{Registry: fixture.Mirrored, Missing: !mirrored}}}})
		require.NoError(t, err)
		require.NoError(t, images.Push(ctx))
		return c.stage(t, fmt.Sprintf(`{name: %s, about: A hidden mirror., alone: true, catalog: {name: $name, namespace: $global, form: no-image},
 bundles: [{operator: {ref: "%s/$name/operator:v1.0.0"}}]}`, name, hiddenMirror))
	}
	notFound := []scenario.Finding{"ImageNotFound=Broken"}
	warnOnly := func(s *scenario.Scenario) {
		mustRun(t, "kubectl", "label", "--overwrite", "namespace", s.Name, "subgate.io/mode=warn")
	}

	t.Run("below enforce no probe starts, and the real pod corrects the verdict", func(t *testing.T) {
		s := stage(t, "hidden-warned", true)
		warnOnly(s)
		assert.Equal(t, notFound, rehearse(t, c, s, s.Apply).Findings)
		sub, err := s.Apply(ctx, c, "")
		require.NoError(t, err)
		c.awaitInstalled(t, s, sub)
		assert.Empty(t, probes())
	})

	t.Run("the catalog's own pod contradicts the 404", func(t *testing.T) {
		s := stage(t, "hidden-catalog", false)
		warnOnly(s)
		c.moveCatalogToHiddenMirror(t, s.Catalog)
		require.NoError(t, await(ctx, func() error {
			return scenario.Expectation{Findings: []scenario.Finding{"ImageNotFound=Unverified"}, Mentions: []string{"nodes may have a mirror"}}.Check(rehearse(t, c, s, s.Apply))
		}))
		// This image is in the mirror no more than at the source, which the real pod shows.
		sub, err := s.Apply(ctx, c, "")
		require.NoError(t, err)
		c.awaitVerdict(t, sub, notFound...)
		assert.Empty(t, probes())
	})

	t.Run("in enforce a node is asked before a real denial", func(t *testing.T) {
		s := stage(t, "hidden-enforced", true)
		assert.True(t, rehearse(t, c, s, s.Apply).Denied, "a dry run can ask none")
		sub, err := s.Apply(ctx, c, "")
		require.NoError(t, err)
		c.awaitInstalled(t, s, sub)
		assert.NotEmpty(t, probes())
	})

	t.Run("and confirms an image that is missing", func(t *testing.T) {
		s := stage(t, "hidden-missing", false)
		rehearse(t, c, s, s.Apply)
		// On a busy machine the node may answer too late for an apply, which is then admitted.
		require.NoError(t, await(ctx, func() error {
			var sub *operators.Subscription
			answer, err := c.ask(ctx, func(api client.Client) (err error) { sub, err = s.Apply(ctx, api, ""); return err })
			if err == nil && !answer.Denied {
				require.NoError(t, c.Delete(ctx, sub))
			}
			return cmp.Or(err, scenario.Expectation{Findings: notFound, Mentions: []string{"a node has confirmed"}}.Check(answer))
		}))
	})
}

func (c *cluster) awaitInstalled(t *testing.T, s *scenario.Scenario, sub *operators.Subscription) {
	t.Helper()
	_, err := c.awaitOutcome(t.Context(), sub, s.OLM)
	require.NoError(t, err)
	c.awaitVerdict(t, sub)
}

func (c *cluster) awaitVerdict(t *testing.T, sub *operators.Subscription, findings ...scenario.Finding) {
	t.Helper()
	require.NoError(t, c.awaitAnnotations(t.Context(), sub, scenario.Verdict{Findings: findings}))
}

// moveCatalogToHiddenMirror has the catalog's pod run an image that only the node's mirror holds.
func (c *cluster) moveCatalogToHiddenMirror(t *testing.T, catalog *scenario.Catalog) {
	ctx, source := t.Context(), catalog.Source()
	require.NoError(t, c.Get(ctx, client.ObjectKeyFromObject(source), source))
	reference, err := name.ParseReference(source.Spec.Image)
	require.NoError(t, err)
	image, err := remote.Image(reference, c.env.Site.Options...)
	require.NoError(t, err)
	// The hidden mirror's source is the public registry under another name, so the image needs a new path.
	path := "/moved" + strings.TrimPrefix(source.Spec.Image, c.env.Site.Public)
	require.NoError(t, c.env.Site.Push(ctx, c.env.Site.Public+"/mirror"+path, image))
	require.NoError(t, c.Patch(ctx, source, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"image": %q}}`, hiddenMirror+path))))
}

// TestAHoldOutlastsTheGate uses no GatePolicy field about holds.
func TestAHoldOutlastsTheGate(t *testing.T) {
	c, ctx := connect(t), t.Context()
	c.deployGate(t)
	t.Cleanup(func() {
		_, err := run(context.Background(), "kubectl", "-n", gateNamespace, "scale", "deployment/subgate", "--replicas=2")
		assert.NoError(t, err)
	})
	s := c.stage(t, `{name: outlasting, about: A hold with no gate., only: node, alone: true, catalog: {form: no-image},
 then: [{publish: [{}, {minKubeVersion: 9.0.0}], held: $name.v1.1.0}]}`)
	sub, err := s.Apply(ctx, c, "")
	require.NoError(t, err)
	c.awaitInstalled(t, s, sub)
	c.act(t, s, sub, 0)

	c.stopGate(t)
	wakeOLM := func() {
		mustRun(t, "kubectl", "-n", sub.Namespace, "label", "--overwrite", "subscription", sub.Name, fmt.Sprint("woken=", time.Now().UnixNano()))
	}
	wakeOLM()
	require.NoError(t, await(ctx, func() error {
		seen, err := c.observe(ctx, sub)
		if err == nil && len(lacking(seen.evidence(), []string{`failed calling webhook "held-upgrades.subgate.io"`})) > 0 {
			err = fmt.Errorf("OLM has not been refused its plan: %s", seen.evidence())
		}
		return err
	}))
	// OLM's own eight retries come first.
	time.Sleep(20 * time.Second)
	c.assertNoLoop(t, sub, 40*time.Second)
	seen, err := c.observe(ctx, sub)
	require.NoError(t, err)
	assert.True(t, seen.succeeded("outlasting.v1.0.0"))
	assert.Len(t, seen.plans.Items, 1)

	mustRun(t, "kubectl", "delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "subgate")
	require.NoError(t, await(ctx, func() error {
		wakeOLM()
		seen, err := c.observe(ctx, sub)
		if err == nil && len(seen.plans.Items) < 2 {
			err = fmt.Errorf("the off switch has not ended the hold: %s", seen.evidence())
		}
		return err
	}))
}
