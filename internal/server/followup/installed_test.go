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

func TestAnIgnoredGapClearsNoFault(t *testing.T) {
	report := engine.Report{
		Facts:    &facts.Snapshot{Plan: facts.Plan{Steps: facts.Known[[]facts.Step](nil)}},
		Findings: []checks.Finding{{Code: checks.CheckIncomplete, Class: checks.Unverified}},
	}
	_, rewrite := afterInstall(&operators.Subscription{}, verdict.Of([]checks.Finding{{Class: checks.Broken}}, "app.v2"), nil, conclusive(report))
	assert.False(t, rewrite)
}

func TestTheVerdictAfterAnInstall(t *testing.T) {
	const installed, upgrade, stands = "app.v1", "app.v2", "the stored verdict"
	resolved := &facts.Snapshot{Plan: facts.Plan{Steps: facts.Known[[]facts.Step](nil)}}
	found := func(code checks.Code, class checks.Class, bundle string) engine.Report {
		return engine.Report{Facts: resolved, Findings: []checks.Finding{{Code: code, Class: class, Bundle: bundle}}}
	}
	stored := func(class checks.Class, bundle string) verdict.Annotations {
		return verdict.Of([]checks.Finding{{Code: checks.APINotServed, Class: class}}, bundle)
	}
	var (
		sound       = engine.Report{Facts: resolved}
		catalogDown = engine.Report{Facts: &facts.Snapshot{}, Findings: []checks.Finding{{Code: checks.CatalogStarting, Class: checks.Waiting}}}
		noDiscovery = found(checks.CheckIncomplete, checks.Unverified, "")
		noRegistry  = found(checks.RegistryUnreachable, checks.Unverified, upgrade)
		badUpgrade  = found(checks.ImageNotFound, checks.Broken, upgrade)
		pass        = verdict.Of(nil, installed)
	)
	for name, c := range map[string]struct {
		stored verdict.Annotations
		edited bool
		report engine.Report
		want   string
	}{
		"a fault has gone":                          {stored(checks.Broken, upgrade), false, sound, "pass"},
		"a fault gives way to another":              {stored(checks.Broken, upgrade), false, badUpgrade, "broken"},
		"a fault leaves only an advisory":           {stored(checks.Broken, upgrade), false, found(checks.Deprecated, checks.Advisory, upgrade), "pass"},
		"a fault, and the catalog is down":          {stored(checks.Broken, upgrade), false, catalogDown, stands},
		"a fault, and discovery fails":              {stored(checks.Broken, upgrade), false, noDiscovery, stands},
		"a fault, and the registry is silent":       {stored(checks.Broken, upgrade), false, noRegistry, stands},
		"a doubt has gone":                          {stored(checks.Unverified, upgrade), false, sound, "pass"},
		"a doubt, and the catalog is down":          {stored(checks.Unverified, upgrade), false, catalogDown, stands},
		"a wait, and discovery fails":               {stored(checks.Waiting, upgrade), false, noDiscovery, stands},
		"a wait, and the registry is silent":        {stored(checks.Waiting, upgrade), false, noRegistry, "unverified"},
		"a doubt about what then installed":         {stored(checks.Unverified, installed), false, catalogDown, "pass"},
		"a wait from before any bundle was known":   {stored(checks.Waiting, ""), false, catalogDown, "pass"},
		"an edit, and the catalog is down":          {stored(checks.Unverified, installed), true, catalogDown, "waiting"},
		"an unseen edit is sound":                   {pass, true, sound, stands},
		"an unseen edit, and the catalog is down":   {pass, true, catalogDown, stands},
		"an unseen edit names no channel":           {pass, true, found(checks.ChannelNotFound, checks.Broken, ""), "broken"},
		"an unseen edit leads to a missing image":   {pass, true, badUpgrade, "broken"},
		"an unseen edit leads to a silent registry": {pass, true, noRegistry, "unverified"},
	} {
		sub := &operators.Subscription{Status: operators.SubscriptionStatus{InstalledCSV: installed}}
		if sub.Generation = 1; c.edited {
			sub.Generation++
		}
		got := stands
		if findings, rewrite := afterInstall(sub, c.stored, c.report.Findings, conclusive(c.report)); rewrite {
			got = checks.Verdict(findings)
		}
		assert.Equal(t, c.want, got, name)
	}
}
