package e2e

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/scenario"
)

// TestOLMv1 compares what the gate predicts with what OLM v1 and the kubelet then do. OLM v1 arrives after the gate, beside v0.
func TestOLMv1(t *testing.T) {
	if os.Getenv("OLM_V1_BIN") == "" {
		t.Skip("run make olm-v1")
	}
	c := connect(t)
	c.deployGate(t)
	defer c.assertGateNeverCrashed(t)
	all, err := scenario.LoadV1(c.env)
	require.NoError(t, err)
	results := table{counts: map[scenario.Agreement]int{}}
	defer results.print()
	those := func(keep func(*scenario.Scenario) bool) scenario.Set {
		return slices.DeleteFunc(slices.Clone(all), func(s *scenario.Scenario) bool { return !keep(s) })
	}

	c.installOLMv1(t)
	shared := all.SharedV1()
	require.NoError(t, c.serveV1(t.Context(), shared, shared.Packages))
	together := those(func(s *scenario.Scenario) bool { return !s.Alone && !s.V1.Configured })
	slices.SortStableFunc(together, func(a, b *scenario.Scenario) int { return cmp.Compare(len(b.Then), len(a.Then)) })
	playSideBySide(t, together, &results, c.playV1)
	for _, s := range those(func(s *scenario.Scenario) bool { return s.Alone }) {
		playSideBySide(t, scenario.Set{s}, &results, c.playV1)
	}

	c.installOLMv1(t, "--global-pull-secret="+v1Namespace+"/global",
		`"--feature-gates=WebhookProviderCertManager=true,SingleOwnNamespaceInstallSupport=true,PreflightPermissions=true"`)
	// The gate looks at the manager again after a minute, or before it denies.
	time.Sleep(time.Minute)
	playSideBySide(t, those(func(s *scenario.Scenario) bool { return s.V1.Configured }), &results, c.playV1)
	t.Logf("%d late answers were replaced by those of a dry run", c.swaps.Load())
	assert.LessOrEqual(t, int(c.swaps.Load()), len(all)/10)
}

func (c *cluster) playV1(t *testing.T, s *scenario.Scenario, results *table, settled func()) {
	ctx, result := t.Context(), row{name: s.Name, gate: "-", olm: "-"}
	defer func() { results.add(t, result) }()

	c.setUpV1(t, s)
	e, answer := judgeApply(t, c, s, func(ctx context.Context, api client.Client, bypass string) (*extensions.ClusterExtension, error) {
		return s.ApplyExtension(ctx, api, s.V1.Extension, bypass)
	})
	result.gate = describeAnswer(answer)
	assert.NoError(t, s.Gate.Check(answer), s.About)

	require.NoError(t, await(ctx, func() error { return c.v1Shows(ctx, e, s.OLM) }), s.About)
	stalled := len(s.OLM.Stalls) > 0
	if stalled && len(s.Then) == 0 {
		settled()
		time.Sleep(lastWord)
		require.NoError(t, await(ctx, func() error { return c.v1Shows(ctx, e, s.OLM) }), s.About)
	}
	result.olm, result.agreement = "runs "+strings.Join(s.OLM.Installs, ""), scenario.Compare(answer, stalled)
	if stalled {
		result.olm = "stalls: " + strings.Join(s.OLM.Stalls, "; ")
	} else if len(s.Gate.Findings) == 0 {
		require.NoError(t, c.awaitAnnotations(ctx, e, scenario.Verdict{}))
	}
	if s.Serves {
		defer c.watchServing(t, s.Subscription.Object())()
	}
	for i := range s.Then {
		require.NoError(t, c.actV1(t, s, &s.Then[i]), "act %d", i+1)
	}
}

func (c *cluster) setUpV1(t *testing.T, s *scenario.Scenario) {
	t.Helper()
	ctx := t.Context()
	// Every change to a catalog has the manager go over all extensions, so none may stay.
	require.NoError(t, c.clearV1(ctx, s))
	c.setUp(t, s)
	if os.Getenv("HOLD") == "" {
		t.Cleanup(func() { assert.NoError(t, c.clearV1(context.WithoutCancel(ctx), s)) })
	}
	for _, object := range s.InstallerManifests() {
		require.NoError(t, client.IgnoreAlreadyExists(c.Create(ctx, object)))
	}
	for _, catalog := range s.V1.Catalogs {
		require.NoError(t, c.serveV1(ctx, catalog, catalog.Packages))
	}
	for _, patch := range s.V1.Installed {
		e, err := s.ApplyExtension(ctx, c, patch, "part of the set-up")
		require.NoError(t, err)
		require.NoError(t, await(ctx, func() error {
			err := c.watched.Get(ctx, client.ObjectKeyFromObject(e), e)
			return cmp.Or(err, c.v1Shows(ctx, e, scenario.Outcome{Installs: []string{e.Installed().Name}}))
		}))
	}
}

func (c *cluster) clearV1(ctx context.Context, s *scenario.Scenario) error {
	own := client.MatchingLabels{scenario.Label: s.Name}
	named := &extensions.ClusterExtension{ObjectMeta: metav1.ObjectMeta{Name: s.Name}}
	return errors.Join(
		c.DeleteAllOf(ctx, &extensions.ClusterExtension{}, own), client.IgnoreNotFound(c.Delete(ctx, named)), c.awaitGone(ctx, named),
		c.DeleteAllOf(ctx, &extensions.ClusterCatalog{}, own),
	)
}

// actV1 plays one part of a story. Its parts run in the order of the act's fields.
func (c *cluster) actV1(t *testing.T, s *scenario.Scenario, act *scenario.Act) (err error) {
	ctx := t.Context()
	e, err := s.Extension(nil)
	if err == nil && act.Publish != nil {
		err = c.serveV1(ctx, s.V1.Catalogs[0], []fixture.Package{{Name: s.Name, Bundles: act.Publish}})
	}
	change := func(api client.Client) error { return s.Change(ctx, api, c, act) }
	if act.Extension != nil {
		change = func(api client.Client) (err error) {
			e, err = s.ApplyExtension(ctx, api, act.Extension, "")
			return err
		}
	}
	if err == nil && (act.Changes() || act.Extension != nil) {
		err = c.write(ctx, change, act.Answer)
	}
	if err == nil && act.OLM != nil {
		err = await(ctx, func() error { return c.v1Shows(ctx, e, *act.OLM) })
	}
	for i := 0; i < len(act.Verdicts) && err == nil; i++ {
		err = c.awaitAnnotations(ctx, e, act.Verdicts[i])
	}
	for i := 0; i < len(act.Run) && err == nil; i++ {
		err = awaitCommand(t, act.Run[i])
	}
	return err
}

func (c *cluster) awaitAnnotations(ctx context.Context, object client.Object, want scenario.Verdict) error {
	return await(ctx, func() error {
		return cmp.Or(c.watched.Get(ctx, client.ObjectKeyFromObject(object), object), want.Check(object.GetAnnotations()))
	})
}
