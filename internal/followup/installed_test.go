package followup

import (
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

func TestWhatClearsAnInstalledSubscriptionsFault(t *testing.T) {
	stored := verdict.Of([]checks.Finding{{Code: checks.APINotServed, Class: checks.Broken, Bundle: "app.v2"}}, "app.v2")
	resolved := &facts.Snapshot{Resolution: facts.Known(facts.Resolution{})}
	found := func(code checks.Code, class checks.Class, bundle string) engine.Report {
		return engine.Report{Facts: resolved, Findings: []checks.Finding{{Code: code, Class: class, Bundle: bundle}}}
	}
	for name, c := range map[string]struct {
		report engine.Report
		stands bool
	}{
		"nothing is wrong":            {engine.Report{Facts: resolved}, false},
		"another fault replaces it":   {found(checks.ImageNotFound, checks.Broken, "app.v2"), false},
		"only an advisory is left":    {found(checks.Deprecated, checks.Advisory, "app.v2"), false},
		"nothing could be resolved":   {engine.Report{Facts: &facts.Snapshot{}}, true},
		"discovery failed":            {found(checks.CheckIncomplete, checks.Unverified, ""), true},
		"the registry gave no answer": {found(checks.RegistryUnreachable, checks.Unverified, "app.v2"), true},
	} {
		findings := outlastingInstall(&operators.Subscription{}, c.report.Findings)
		assert.Equal(t, c.stands, faultStands(stored, findings, c.report), name)
	}
}
