package integration

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/api/v1alpha1"
)

func TestOneDecisionIsRecordedOnce(t *testing.T) {
	s := shared(t).space(t, v1alpha1.ModeEnforce)
	s.expect(s.sub("broken"), brokenFinding)
	counts := func() (denials, findings, hits float64) {
		return s.metric(t, "subgate_decisions_total", "webhook=validate", "mode=enforce", "decision=deny"),
			s.metric(t, "subgate_findings_total", "code=ImageNotFound", "class=Broken"),
			s.metric(t, "subgate_cache_lookups_total", "result=hit")
	}
	denials, findings, hits := counts()

	response := s.as("bob").actor.Create(s.ctx, s.sub("broken"))
	requireDenied(t, response, "ImageNotFound")
	assert.Equal(t, "deny", response.Audit["validate.subgate.io/decision"])
	denialsNow, findingsNow, hitsNow := counts()
	assert.Equal(t, denials+1, denialsNow)
	assert.Equal(t, findings+1, findingsNow)
	assert.Greater(t, hitsNow, hits)

	type entry struct{ Msg, User, Namespace, Name, Decision, Findings string }
	var logged []entry
	for line := range strings.Lines(s.gate.Log()) {
		var e entry
		require.NoError(t, json.Unmarshal([]byte(line), &e), line)
		if e.User == "bob" && e.Namespace == s.name {
			logged = append(logged, e)
		}
	}
	assert.Equal(t, []entry{{"decision", "bob", s.name, "broken", "deny", brokenFinding}}, logged)
}

// increase() misses the first count of a series that was absent before. No test on the shared bed moves these.
func TestCountersStartAtZero(t *testing.T) {
	t.Parallel()
	for name, labels := range map[string][]string{
		"subgate_decisions_total":       {"webhook=validate", "mode=warn", "decision=deny"},
		"subgate_findings_total":        {"code=Deprecated", "class=Broken"},
		"subgate_registry_errors_total": {"cause=limit"},
		"subgate_catalog_errors_total":  {"cause=internal"},
	} {
		values, err := shared(t).gate.Values(t.Context(), name, labels...)
		require.NoError(t, err)
		assert.Equal(t, []float64{0}, values, name)
	}
}
