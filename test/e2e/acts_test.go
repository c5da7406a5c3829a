package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/scenario"
)

func (c *cluster) enforceEveryKind(t *testing.T) {
	t.Helper()
	mustRun(t, "kubectl", "patch", "gatepolicy", "cluster", "--type", "merge", "-p", `{"spec": {"alsoEnforce": ["InstallPlans", "CatalogSources", "OperatorGroups"]}}`)
}

// act plays one part of a scenario's story.
func (c *cluster) act(t *testing.T, s *scenario.Scenario, sub *operators.Subscription, number int) {
	t.Helper()
	ctx, act, start := t.Context(), &s.Then[number], time.Now()
	must := func(err error) { t.Helper(); require.NoError(t, err, "act %d", number+1) }
	if act.Publish != nil {
		must(c.publish(ctx, s, act))
	}
	if change := c.changeOf(t, s, sub, act); change != nil {
		err := c.write(ctx, change, act.Answer)
		if err != nil && act.Approve != "" {
			c.skipIfAdmittedLate(t, sub.Namespace, "patch")
		}
		must(err)
	}
	if act.Fix != "" {
		var fix string
		must(await(ctx, func() (err error) { fix, err = fixFor(ctx, sub, act.Fix); return err }))
		must(c.follow(t, sub, fix, act.Interrupt))
	}
	if act.Held != "" {
		must(c.awaitHold(t, sub, act.Held))
	}
	if act.OLM != nil {
		_, err := c.awaitOutcome(ctx, sub, *act.OLM)
		must(err)
	}
	for _, want := range act.Verdicts {
		var object client.Object = &operators.Subscription{ObjectMeta: metav1.ObjectMeta{Namespace: sub.Namespace, Name: cmp.Or(want.Of, sub.Name)}}
		if want.Plan != "" {
			object = c.awaitPlan(t, sub, want.Plan)
		}
		must(c.awaitAnnotations(ctx, object, want))
		if object.GetAnnotations()[v1alpha1.DownAnnotation] != "" {
			t.Logf("after %d restarts: %s", c.mostRestarts(t, sub.Namespace), object.GetAnnotations()[v1alpha1.MessageAnnotation])
		}
	}
	for _, command := range act.Run {
		must(awaitCommand(t, command))
	}
	if act.Passes != nil {
		c.assertPasses(t, sub, act.Passes.Duration)
	}
	if act.Explain != "" {
		_, out := subgate(ctx, "", "explain", sub.Name, "-n", sub.Namespace)
		first, _, _ := strings.Cut(out, "\n")
		assert.Contains(t, first, act.Explain, out)
		assert.NotContains(t, out, "delete the Subscription")
	}
	if act.Quiet != nil {
		c.assertNoLoop(t, sub, act.Quiet.Duration)
		must(c.holds(ctx, sub, act.Held))
	}
	t.Logf("act %d took %s", number+1, time.Since(start).Round(time.Second))
}

// write makes a change, to which the gate must give the wanted answer. Without one, the change must go through.
func (c *cluster) write(ctx context.Context, change func(client.Client) error, want *scenario.Expectation) error {
	if want == nil {
		return change(c)
	}
	answer, err := c.ask(ctx, change)
	if err != nil {
		return err
	}
	return want.Check(answer)
}

// changeOf returns the act's write, or nil.
func (c *cluster) changeOf(t *testing.T, s *scenario.Scenario, sub *operators.Subscription, act *scenario.Act) func(client.Client) error {
	switch {
	case act.Approve != "":
		plan := c.awaitPlan(t, sub, act.Approve)
		return func(api client.Client) error {
			return api.Patch(t.Context(), plan, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"approved": true}}`)))
		}
	case act.Changes():
		return func(api client.Client) error { return s.Change(t.Context(), api, c, act) }
	}
	return nil
}

// publish does not wait for the new pod: the gate must be ready for OLM however soon that resolves.
func (c *cluster) publish(ctx context.Context, s *scenario.Scenario, act *scenario.Act) error {
	content, err := c.env.Site.Build(append([]fixture.Package{{Name: s.Name, Bundles: act.Publish}}, act.Packages...)...)
	if err == nil {
		err = content.Push(ctx)
	}
	if err != nil {
		return err
	}
	source := s.Catalog.Source()
	before := client.MergeFrom(source.DeepCopy())
	source.Spec.Image, err = c.pushCatalog(ctx, s.Catalog, content)
	if err != nil {
		return err
	}
	return c.Patch(ctx, source, before)
}

// awaitPlan returns the plan for a CSV once it has a phase, before which an edit would make OLM create another.
func (c *cluster) awaitPlan(t *testing.T, sub *operators.Subscription, csv string) (plan *operators.InstallPlan) {
	t.Helper()
	require.NoError(t, await(t.Context(), func() error {
		o, err := c.observe(t.Context(), sub)
		if err != nil {
			return err
		}
		for i := range o.plans.Items {
			plan = &o.plans.Items[i]
			if plan.Status.Phase != "" && slices.Contains(plan.Spec.ClusterServiceVersionNames, csv) {
				return nil
			}
		}
		return fmt.Errorf("there is no plan for %s; OLM shows: %s", csv, o.evidence())
	}))
	return plan
}

var errPlanned = errors.New("OLM has its plan")

func (c *cluster) awaitHold(t *testing.T, sub *operators.Subscription, csv string) error {
	return await(t.Context(), func() error {
		err := c.holds(t.Context(), sub, csv)
		if errors.Is(err, errPlanned) {
			c.skipIfAdmittedLate(t, sub.Namespace, "create")
		}
		return err
	})
}

// holds returns nil if OLM has been denied the upgrade and has touched nothing.
func (c *cluster) holds(ctx context.Context, sub *operators.Subscription, csv string) error {
	o, err := c.observe(ctx, sub)
	if err != nil {
		return err
	}
	planned := slices.ContainsFunc(o.plans.Items, func(plan operators.InstallPlan) bool {
		return slices.Contains(plan.Spec.ClusterServiceVersionNames, csv)
	})
	// When the gate is late for a stored hold, the API server refuses the plan in its own words.
	refusals := []string{"to " + csv + " is held", `failed calling webhook "held-upgrades.subgate.io"`}
	refused := len(lacking(o.evidence(), refusals)) < len(refusals)
	notHeld := fmt.Errorf("%s is not held; the annotations are %v, and OLM shows:\n  %s", csv, o.sub.Annotations, strings.Join(o.evidence(), "\n  "))
	switch {
	case planned:
		return errors.Join(errPlanned, notHeld)
	case !refused || !o.succeeded(o.sub.Status.InstalledCSV) || o.sub.Annotations[v1alpha1.HeldAnnotation] != csv:
		return notHeld
	}
	return nil
}

// assertNoLoop counts OLM's writes to the namespace's plans and Subscriptions. A loop makes several a second.
func (c *cluster) assertNoLoop(t *testing.T, sub *operators.Subscription, period time.Duration) {
	count := func() (writes int) {
		events, err := os.ReadFile(filepath.Join(c.state, "log", "audit.json"))
		require.NoError(t, err)
		for line := range strings.Lines(string(events)) {
			if strings.Contains(line, "/namespaces/"+sub.Namespace+"/") && strings.Contains(line, "olm-operator-serviceaccount") {
				writes++
			}
		}
		return writes
	}
	before := count()
	require.Positive(t, before)
	time.Sleep(period)
	writes := count() - before
	t.Logf("under the hold, OLM made %d writes in %s", writes, period)
	assert.Less(t, writes, int(period/(5*time.Second)))
}
