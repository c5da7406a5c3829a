package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/scenario"
)

// TestStallThatOutlivesItsCause blocks two namespaces with an unrelated global catalog until OLM stops retrying them.
// When that catalog recovers, OLM tells only its subscribers. The gate's follow-up wakes the namespace that it watches;
// the other, where the gate is off, shows what OLM does by itself.
func TestStallThatOutlivesItsCause(t *testing.T) {
	c, ctx := connect(t), t.Context()
	c.deployGate(t)
	unwatched := c.stage(t, `
name: recovery-unwatched
about: The same Subscription, where the gate is off.
catalog: {}`)
	watched := c.stage(t, `
name: recovery
about: An unrelated global catalog cannot pull its image.
alone: true
catalog: {}
otherCatalogs: [{name: $name, namespace: $global, state: image-missing}]
gate: {findings: [OtherCatalogUnhealthy=Broken]}
olm: {stalls: [error using catalogsource $global/$name]}`)
	off := fmt.Appendf(nil, `{"metadata": {"labels": {%q: "off"}}}`, v1alpha1.ModeLabel)
	namespace := &corev1.Namespace{}
	namespace.Name = unwatched.Name
	require.NoError(t, c.Patch(ctx, namespace, client.RawPatch(types.MergePatchType, off)))

	sub, answer := c.judge(t, watched)
	require.NoError(t, watched.Gate.Check(answer))
	control, err := unwatched.Apply(ctx, c, "in case a replica has not seen the label yet")
	require.NoError(t, err)
	for _, s := range []*operators.Subscription{sub, control} {
		_, err := c.awaitOutcome(ctx, s, watched.OLM)
		require.NoError(t, err)
	}
	c.awaitLastRetry(watched.Name, unwatched.Name)

	require.NoError(t, c.repair(ctx, watched.OtherCatalogs[0]))
	recovered := time.Now()
	require.NoError(t, await(ctx, func() error { return c.hasPlan(ctx, sub) }))
	took := time.Since(recovered)
	t.Logf("the plan appeared %s after the catalog turned READY", took.Round(time.Second))
	assert.Less(t, took, 30*time.Second)

	_, err = c.awaitOutcome(ctx, sub, scenario.Outcome{Installs: []string{"recovery.v1.0.0"}})
	require.NoError(t, err)
	assert.Error(t, c.hasPlan(ctx, control), "OLM recovered without the gate, so this run shows nothing")
	assert.NoError(t, await(ctx, func() error {
		if err := c.watched.Get(ctx, client.ObjectKeyFromObject(sub), sub); err != nil {
			return err
		}
		if sub.Annotations[v1alpha1.VerdictAnnotation] != "pass" {
			return fmt.Errorf("the findings are not cleared: %v", sub.Annotations)
		}
		return nil
	}))
}

// awaitLastRetry returns once OLM has gone quiet about the namespaces. Its eight retries take a few seconds in all.
func (c *cluster) awaitLastRetry(namespaces ...string) {
	for before, now := -1, 0; before != now; {
		time.Sleep(15 * time.Second)
		before, now = now, 0
		for _, namespace := range namespaces {
			now += len(c.olmLog.failedSyncs(namespace))
		}
	}
}

// repair points a catalog at an image that exists, and returns once it is READY.
func (c *cluster) repair(ctx context.Context, catalog *scenario.Catalog) error {
	content, err := c.env.Site.Build(catalog.Packages...)
	if err != nil {
		return err
	}
	source := catalog.Source()
	broken := client.MergeFrom(source.DeepCopy())
	source.Spec.Image, err = c.pushCatalog(ctx, catalog, content)
	if err != nil {
		return err
	}
	if err := c.Patch(ctx, source, broken); err != nil {
		return err
	}
	return await(ctx, func() error { return c.catalogIs(ctx, source, "") })
}

func (c *cluster) hasPlan(ctx context.Context, sub *operators.Subscription) error {
	o, err := c.observe(ctx, sub)
	if err == nil && len(o.plans.Items) == 0 {
		err = fmt.Errorf("there is no InstallPlan; OLM shows: %s", o.evidence())
	}
	return err
}
