package e2e

import (
	"errors"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/scenario"
)

// judge makes a scenario's judged apply. If the gate denies it, judge lets it through with the bypass annotation.
func (c *cluster) judge(t *testing.T, s *scenario.Scenario) (*operators.Subscription, scenario.Answer) {
	t.Helper()
	ctx := t.Context()
	if olmOnly {
		sub, err := s.Apply(ctx, c, "only OLM is being tested")
		require.NoError(t, err)
		return sub, scenario.Answer{}
	}
	// Where the answer depends on timing, a rehearsal would use up the moment that the scenario is about.
	var rehearsed scenario.Answer
	if !s.Gate.OrPass {
		rehearsed = c.rehearse(t, s)
	}

	var sub *operators.Subscription
	answer, err := c.ask(ctx, func(api client.Client) (err error) { sub, err = s.Apply(ctx, api, ""); return err })
	missed := errors.Is(err, errNoAnswer) && !s.Gate.OrPass
	if missed {
		t.Log(err)
	} else {
		require.NoError(t, err)
	}
	if answer.Denied {
		sub, err = s.Apply(ctx, c, "to see what OLM does")
		require.NoError(t, err)
	}

	if missed || (!s.Gate.OrPass && late(t, s, answer)) {
		answer = rehearsed
		// The dry run of an update is never denied, so it shows only the findings.
		if sub.Generation > 1 {
			answer.Denied = s.Gate.Denies()
		}
		c.swaps.Add(1)
	}

	// The mutating webhook has the shorter deadline and waits for no catalog. What it misses, the follow-up writes.
	annotated := sub.DeepCopy()
	assert.NoError(t, await(ctx, func() error {
		answer.Bundle = annotated.Annotations[v1alpha1.BundleAnnotation]
		if answer.Bundle != "" || s.Gate.Bundle == "" {
			return nil
		}
		return errors.Join(errors.New("the bundle annotation is missing"), c.watched.Get(ctx, client.ObjectKeyFromObject(sub), annotated))
	}))
	return sub, answer
}

// rehearse makes dry runs until the gate answers in time, and returns that answer. On a busy machine the gate may
// rightly run out of time, and the real apply cannot be repeated, since OLM acts on it.
func (c *cluster) rehearse(t *testing.T, s *scenario.Scenario) (answer scenario.Answer) {
	t.Helper()
	ctx := t.Context()
	require.NoError(t, await(ctx, func() (err error) {
		answer, err = c.ask(ctx, func(api client.Client) error {
			_, err := s.Apply(ctx, client.NewDryRunClient(api), "")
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
