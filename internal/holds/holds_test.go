package holds

import (
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/gatepolicy"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// brokenUpgrade is the judgement of a plan that upgrades app.v1 to a release whose image is missing.
func brokenUpgrade() engine.Report {
	sub := operators.Subscription{ObjectMeta: metav1.ObjectMeta{Name: "app"}, Spec: &operators.SubscriptionSpec{Package: "app"}}
	step := facts.Step{Pick: facts.Pick{Name: "app.v2", Replaces: "app.v1", Reason: facts.Subscribed}, Subscription: "app", Installed: &operators.ClusterServiceVersion{}}
	return engine.Report{
		Findings: []checks.Finding{{Code: checks.ImageNotFound, Class: checks.Broken, Bundle: "app.v2", Culprit: "image", Summary: "today's words"}},
		Facts: &facts.Snapshot{
			Install: facts.Install{Subject: facts.Subject{Kind: facts.InstallPlanSubject}, Bundles: []facts.Bundle{{Step: step}}},
			V0:      facts.V0{OtherSubscriptions: facts.Known([]operators.Subscription{sub})},
		},
	}
}

func TestWhatIsHeld(t *testing.T) {
	type state struct {
		engine.Report
		v1alpha1.GatePolicySpec
	}
	for name, test := range map[string]struct {
		change func(*state)
		held   bool
	}{
		"by default":            {func(*state) {}, true},
		"with an empty list":    {func(s *state) { s.AlsoEnforce = []v1alpha1.EnforcedKind{} }, false},
		"with another list":     {func(s *state) { s.AlsoEnforce = []v1alpha1.EnforcedKind{v1alpha1.CatalogSources} }, false},
		"below enforce":         {func(s *state) { s.Mode = v1alpha1.ModeWarn }, false},
		"a doubt":               {func(s *state) { s.Mode, s.Findings[0].Class = v1alpha1.ModeStrict, checks.Waiting }, false},
		"a first install":       {func(s *state) { s.Facts.Bundles[0].Installed = nil }, false},
		"another bundle's":      {func(s *state) { s.Findings[0].Bundle = "other.v2" }, false},
		"an exempt package":     {func(s *state) { s.Exemptions.Packages = []string{"a*"} }, false},
		"a code that is warned": {func(s *state) { s.Actions = map[string]v1alpha1.Action{"ImageNotFound": v1alpha1.ActionWarn} }, false},
		"a bypass": {func(s *state) {
			s.Facts.OtherSubscriptions.Value[0].Annotations = map[string]string{v1alpha1.BypassAnnotation: "now"}
		}, false},
	} {
		s := state{brokenUpgrade(), v1alpha1.GatePolicySpec{Mode: v1alpha1.ModeEnforce}}
		test.change(&s)
		p, problems := gatepolicy.Compile(s.GatePolicySpec)
		require.Empty(t, problems)
		held, _ := Decide(p, policy.Request{Mode: s.Mode}, s.Report)
		assert.Equal(t, test.held, len(held) == 1, name)
	}
}

func TestAHoldKeepsItsFirstWords(t *testing.T) {
	report := brokenUpgrade()
	report.Facts.Holds = facts.Known([]facts.Hold{{Subscription: "app", Bundle: "app.v2", Faults: []facts.Fault{{Code: "ImageNotFound", Culprit: "image", Summary: "the first words"}}}})
	held, _ := Decide(policy.Default(), policy.Request{Mode: v1alpha1.ModeEnforce}, report)
	assert.Equal(t, "the upgrade from app.v1 to app.v2 is held: ImageNotFound: the first words", Message(held))
}

func TestOnlyHoldsArePublished(t *testing.T) {
	stored := func(name, content string) corev1.ConfigMap {
		return corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{dataKey: content}}
	}
	const hold = `[{"bundle": "app.v2", "faults": [{"code": "ImageNotFound"}]}]`
	others := []corev1.ConfigMap{stored("settings", hold), stored("holds.spoilt", "["), stored("holds.unproven", `[{"bundle": "app.v2"}]`)}
	assert.Empty(t, rulesFor(others))
	assert.Equal(t, []string{"team/*", "team/app.v2"}, rulesFor(append(others, stored("holds.team", hold)))[0].ResourceNames)
}
