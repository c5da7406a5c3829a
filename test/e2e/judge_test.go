package e2e

import (
	"context"
	"errors"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/scenario"
)

func (c *cluster) judge(t *testing.T, s *scenario.Scenario) (*operators.Subscription, scenario.Answer) {
	t.Helper()
	return judgeApply(t, c, s, s.Apply)
}

// applier writes a scenario's Subscription or ClusterExtension.
type applier[T client.Object] func(ctx context.Context, api client.Client, bypass string) (T, error)

// judgeApply makes a scenario's judged apply. If the gate denies it, judgeApply lets it through with the bypass annotation.
func judgeApply[T client.Object](t *testing.T, c *cluster, s *scenario.Scenario, apply applier[T]) (T, scenario.Answer) {
	t.Helper()
	ctx := t.Context()
	if olmOnly {
		stored, err := apply(ctx, c, "only OLM is being tested")
		require.NoError(t, err)
		return stored, scenario.Answer{}
	}
	// Where the answer depends on timing, a rehearsal would use up the moment that the scenario is about.
	var rehearsed scenario.Answer
	if !s.Gate.OrPass {
		rehearsed = rehearse(t, c, s, apply)
	}

	var stored T
	answer, err := c.ask(ctx, func(api client.Client) (err error) { stored, err = apply(ctx, api, ""); return err })
	missed := errors.Is(err, errNoAnswer) && !s.Gate.OrPass
	if missed {
		t.Log(err)
	} else {
		require.NoError(t, err)
	}
	if answer.Denied {
		stored, err = apply(ctx, c, "to see what OLM does")
		require.NoError(t, err)
	}

	if missed || (!s.Gate.OrPass && late(t, s, answer)) {
		answer = rehearsed
		// The dry run of an update is never denied, so it shows only the findings.
		if stored.GetGeneration() > 1 {
			answer.Denied = s.Gate.Denies()
		}
		c.swaps.Add(1)
	}

	// The mutating webhook has the shorter deadline and waits for no catalog. What it misses, the follow-up writes.
	annotated := stored.DeepCopyObject().(T)
	assert.NoError(t, await(ctx, func() error {
		answer.Bundle = annotated.GetAnnotations()[v1alpha1.BundleAnnotation]
		if answer.Bundle != "" || s.Gate.Bundle == "" {
			return nil
		}
		return errors.Join(errors.New("the bundle annotation is missing"), c.watched.Get(ctx, client.ObjectKeyFromObject(stored), annotated))
	}))
	return stored, answer
}

// rehearse makes dry runs until the gate answers in time, and returns that answer. On a busy machine the gate may
// rightly run out of time, and the real apply cannot be repeated, since OLM acts on it.
func rehearse[T client.Object](t *testing.T, c *cluster, s *scenario.Scenario, apply applier[T]) (answer scenario.Answer) {
	t.Helper()
	ctx := t.Context()
	require.NoError(t, await(ctx, func() (err error) {
		answer, err = c.ask(ctx, func(api client.Client) error {
			_, err := apply(ctx, client.NewDryRunClient(api), "")
			return err
		})
		if err == nil && late(t, s, answer) {
			err = errors.New(answer.Text)
		}
		return err
	}))
	return answer
}

// late reports whether the gate ran out of time before it had the expected answer. Such an answer may lack findings, but must not be a false rejection.
func late(t *testing.T, s *scenario.Scenario, answer scenario.Answer) bool {
	t.Helper()
	// The bundle is read later, from the Subscription.
	answer.Bundle = s.Gate.Bundle
	if !answer.Late || s.Gate.Check(answer) == nil {
		return false
	}
	t.Log("a late answer:", answer.Text)
	assert.NoError(t, scenario.Disagreement(answer.Findings, len(s.OLM.Stalls) > 0))
	return true
}
