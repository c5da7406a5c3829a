package scenario_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/test/scenario"
)

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		findings        string
		denied, stalled bool
		want            scenario.Agreement
	}{
		{"", false, false, scenario.NoStall},
		{"A=Waiting", false, false, scenario.NoStall},
		{"A=Broken", false, false, scenario.FalseRejection},
		{"", false, true, scenario.StallMissed},
		{"A=Broken,B=Unverified", true, true, scenario.StallDenied},
		{"A=Broken,B=Unverified", false, true, scenario.StallWarned},
		{"A=Waiting,B=Unverified", false, true, scenario.StallWarned},
		{"A=Advisory", false, true, scenario.StallWarned},
		{"A=Advisory,B=Unverified", false, true, scenario.StallUnverified},
	} {
		assert.Equal(t, c.want, scenario.Compare(scenario.Answer{Findings: scenario.ParseFindings(c.findings), Denied: c.denied}, c.stalled), "%+v", c)
	}
}

// make e2e holds each scenario to its Agreement, so these are also the counts of a run that passes.
func TestTheDocsCountTheScenarios(t *testing.T) {
	counts := map[scenario.Agreement]int{}
	for _, s := range load(t).For(scenario.OnNode) {
		counts[s.Agreement()]++
	}
	var table strings.Builder
	for _, agreement := range scenario.Agreements {
		fmt.Fprintf(&table, "| %s | %d |\n", agreement, counts[agreement])
	}
	docs, err := os.ReadFile("../../docs/compatibility.md")
	require.NoError(t, err)
	assert.True(t, strings.Contains(string(docs), table.String()), "docs/compatibility.md should have these rows:\n%s", &table)
}
