package scenario_test

import (
	"testing"

	"github.com/operator-framework/operator-registry/alpha/declcfg"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/scenario"
)

var env = scenario.Env{
	GlobalNamespace: "olm",
	Site:            fixture.Site{Public: "public.test", Private: "private.test", Mirrored: "mirrored.test", Unreachable: "down.test"},
}

func load(t *testing.T) scenario.Set {
	t.Helper()
	all, err := scenario.Load(env)
	require.NoError(t, err)
	return all
}

func TestEveryCatalogIsValid(t *testing.T) {
	all := load(t)
	catalogs := []*scenario.Catalog{all.Shared(env)}
	for _, s := range all {
		catalogs = append(catalogs, s.Catalogs()...)
	}
	for _, c := range catalogs {
		content, err := env.Site.Build(c.Packages...)
		require.NoError(t, err, "%s/%s", c.Namespace, c.Name)
		config, err := content.Config(fixture.CSVMetadata)
		require.NoError(t, err)
		_, err = declcfg.ConvertToModel(*config)
		assert.NoError(t, err, "%s/%s", c.Namespace, c.Name)
	}
}

func TestEveryExpectedCSVExists(t *testing.T) {
	for _, s := range load(t) {
		csvs := s.OLM.Installs
		for _, step := range s.Before {
			csvs = append(csvs, step.CSVs...)
		}
		_, err := s.Built(csvs...)
		assert.NoError(t, err, s.Name)
	}
}

func TestDefaults(t *testing.T) {
	set, err := scenario.Parse(env, []byte("name: plain\nabout: x\nbundles: [{}, {}, {channels: [beta]}]"))
	require.NoError(t, err)
	s := set[0]

	spec := s.Subscription.Object().Spec
	assert.Equal(t, []string{"plain", "stable", "shared", "olm"}, []string{spec.Package, spec.Channel, spec.CatalogSource, spec.CatalogSourceNamespace})
	require.Len(t, s.Groups, 1)
	assert.Equal(t, []string{"plain"}, s.Groups[0].TargetNamespaces)
	assert.Equal(t, []string{"plain.v1.1.0"}, s.OLM.Installs)
	assert.Equal(t, "plain.v1.1.0", s.Gate.Bundle)
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"subscripton: {}":                            "subscripton",
		"gate: {findings: [ImageNotFound]}":          "Code=Class",
		"gate: {findings: [ImageNotFound=Broken]}":   "false rejection",
		"olm: {stalls: [x]}":                         "missed stall",
		"olm: {stalls: [x], awaitsApproval: y}":      "exactly one",
		"before: [{install: {}, subscribe: {}}]":     "step 1",
		"catalog: {state: asleep}":                   "asleep",
		"subscription: {package: nowhere}\nonly: ci": "unknown place",
	} {
		_, err := scenario.Parse(env, []byte("name: bad\nabout: x\n"+text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestCheck(t *testing.T) {
	broken := []scenario.Finding{"ImageNotFound=Broken"}
	expected := scenario.Expectation{Findings: broken, Mentions: []string{"proxy"}, Omits: []string{"manager"}, Bundle: "a.v1"}
	right := scenario.Answer{Findings: broken, Text: "proxy is missing", Denied: true, Bundle: "a.v1"}
	require.NoError(t, expected.Check(right))

	for want, spoil := range map[string]func(*scenario.Answer){
		"the findings are":       func(a *scenario.Answer) { a.Findings = []scenario.Finding{"ImageNotFound=Advisory"} },
		"denied is false":        func(a *scenario.Answer) { a.Denied = false },
		"the bundle is":          func(a *scenario.Answer) { a.Bundle = "a.v2" },
		"nothing mentions":       func(a *scenario.Answer) { a.Text = "" },
		`"manager" is mentioned`: func(a *scenario.Answer) { a.Text += " manager" },
	} {
		answer := right
		spoil(&answer)
		assert.ErrorContains(t, expected.Check(answer), want)
	}

	assert.Error(t, expected.Check(scenario.Answer{Bundle: "a.v1"}))
	expected.OrPass = true
	assert.NoError(t, expected.Check(scenario.Answer{Bundle: "a.v1"}))
}
