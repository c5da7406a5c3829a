package scenario_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/test/scenario"
)

func TestEveryCodeHasAScenario(t *testing.T) {
	known := map[checks.Code]bool{}
	for _, row := range codes.Table {
		known[checks.Code(row.Code)] = true
	}
	// Only the command line gives these, and test/cli covers them.
	shown := map[checks.Code]bool{checks.ClusterUpgradeBlocked: true, checks.VersionNotApproved: true, checks.NotMirrored: true}
	// These need more than a scenario can set up: TestPodsOnOpenShift and TestTheClusterItselfIsInTheWay cover them.
	shown[checks.SCCRefused], shown[checks.ImageUnsigned], shown[checks.OLMUnavailable] = true, true, true
	v1, err := scenario.LoadV1(env)
	require.NoError(t, err)
	for _, s := range append(load(t), v1...) {
		for _, finding := range s.Expected() {
			assert.True(t, known[finding.Code()], "scenario %s expects the unknown code %s", s.Name, finding.Code())
			shown[finding.Code()] = true
		}
	}
	for code := range known {
		assert.True(t, shown[code], "no scenario in test/scenario/data expects %s", code)
	}
}
