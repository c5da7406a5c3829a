package e2e

import (
	"slices"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/test/scenario"
)

// recoverFromConfigRace waits for the outcome of a Subscription with spec.config. OLM leaves that out if it makes the Deployment before the
// Subscription names the CSV. Nobody can foresee that, so the gate must report it afterwards, with a command that works.
func (c *cluster) recoverFromConfigRace(t *testing.T, s *scenario.Scenario, sub *operators.Subscription) {
	t.Helper()
	expected := slices.ContainsFunc(s.Gate.Findings, func(f scenario.Finding) bool { return f.Code() == checks.ConfigNotApplied })
	if sub.Spec.Config == nil || expected {
		return
	}
	// explain is too costly to run at every look.
	const pause = 15 * time.Second
	explained, repaired := time.Now(), false
	require.NoError(t, await(t.Context(), func() error {
		o, err := c.observe(t.Context(), sub)
		if err != nil {
			return err
		}
		err = o.shows(s.OLM)
		if err != nil && len(o.csvs.Items) > 0 && time.Since(explained) > pause {
			if fix, none := fixFor(t.Context(), sub, checks.ConfigNotApplied); none == nil {
				// The scenario may expect a stall with its config too, so the command need not see the operator run.
				// On a busy machine it may also run out of time, and is then run again.
				t.Log("OLM left out spec.config; the repair gave:", c.follow(t, sub, fix+" --timeout 20s", false))
				if !repaired {
					c.configRaces.Add(1)
				}
				repaired = true
			}
			explained = time.Now()
		}
		return err
	}), s.About)
}
