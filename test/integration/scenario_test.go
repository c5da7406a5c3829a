package integration

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/scenario"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/playedolm"
)

// TestScenarios runs every scenario that needs no node, but for those that TestOpenShift runs.
func TestScenarios(t *testing.T) {
	b := shared(t)
	b.runScenarios(t, func(s *scenario.Scenario) bool { return !needsOpenShift(s) })
}

func (b *bed) runScenarios(t *testing.T, wanted func(*scenario.Scenario) bool) {
	env := scenario.Env{GlobalNamespace: testbed.GlobalNamespace, Site: b.site.Site}
	all, err := scenario.Load(env)
	require.NoError(t, err)
	set := slices.DeleteFunc(all.For(scenario.InIntegration), func(s *scenario.Scenario) bool { return !wanted(s) })
	require.NotEmpty(t, set)

	// The scenarios assume this component.
	grants, err := testbed.Render("config/components/pull-secrets")
	require.NoError(t, err)
	for _, grant := range grants {
		require.NoError(t, b.Apply(t.Context(), grant))
		t.Cleanup(func() { assert.NoError(t, b.Client.Delete(context.Background(), grant)) })
	}

	global := set.Shared(env)
	require.NoError(t, global.Start(t.Context(), env, playedolm.New(t, b.Cluster, b.site)))
	t.Cleanup(func() { assert.NoError(t, b.Client.Delete(context.Background(), global.Source())) })

	for _, s := range set {
		t.Run(s.Name, func(t *testing.T) {
			if !s.Alone {
				t.Parallel()
			}
			b.runScenario(t, s)
		})
	}
}

func (b *bed) runScenario(t *testing.T, s *scenario.Scenario) {
	space := b.futureSpace(t, s.Name)
	ctx := t.Context()
	t.Cleanup(func() { assert.NoError(t, s.TearDown(context.Background(), b.Client)) })
	require.NoError(t, s.SetUp(ctx, b.Client, playedolm.New(t, b.Cluster, b.site)))

	var want []string
	for _, finding := range s.Gate.Findings {
		want = append(want, string(finding))
	}
	if !s.Gate.OrPass {
		// The scenario may be an update, whose dry run is never denied, so the judged apply itself comes afterwards.
		settle(t, want, func() testbed.Response {
			return space.actor.Do(ctx, func(ctx context.Context) error {
				_, err := s.Apply(ctx, client.NewDryRunClient(space.actor.Client), "")
				return err
			})
		})
	}

	var annotations map[string]string
	apply := func(bypass string) testbed.Response {
		return space.actor.Do(ctx, func(ctx context.Context) error {
			sub, err := s.Apply(ctx, space.actor.Client, bypass)
			annotations = maps.Clone(sub.Annotations)
			return err
		})
	}
	response := apply("")
	if denied(response) {
		require.NoError(t, apply("to see the annotations").Err)
	} else {
		require.NoError(t, response.Err)
	}
	assert.NoError(t, s.Gate.Check(scenario.Answer{
		Findings: scenario.ParseFindings(strings.Join(response.Findings(), ",")),
		Text:     response.Text(),
		Denied:   denied(response),
		Bundle:   annotations[v1alpha1.BundleAnnotation],
	}), s.About)
}
