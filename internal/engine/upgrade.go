package engine

import (
	"cmp"
	"context"

	operatorsv2 "github.com/operator-framework/api/pkg/operators/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/facts"
)

func (g *gathering) gatherCondition(ctx context.Context, b *facts.Bundle) {
	if b.Installed == nil {
		b.NotUpgradeable.Gap = facts.NotNeeded()
		return
	}
	var condition operatorsv2.OperatorCondition
	err := g.reads.Get(ctx, types.NamespacedName{Namespace: g.snapshot.Namespace, Name: b.Installed.Name}, &condition)
	if err != nil && !meta.IsNoMatchError(err) {
		b.NotUpgradeable = lookUp(g, "OperatorConditions", "", err)
		return
	}
	// The operator writes the spec, and OLM copies that to the status, which it goes by.
	var upgradeable *metav1.Condition
	for _, conditions := range [][]metav1.Condition{condition.Spec.Overrides, condition.Spec.Conditions, condition.Status.Conditions} {
		upgradeable = cmp.Or(upgradeable, meta.FindStatusCondition(conditions, operatorsv2.Upgradeable))
	}
	overridden := meta.FindStatusCondition(condition.Spec.Overrides, operatorsv2.Upgradeable) != nil
	if b.NotUpgradeable = facts.Missing[string](); upgradeable != nil && (upgradeable.Status == metav1.ConditionFalse || overridden && upgradeable.Status != metav1.ConditionTrue) {
		b.NotUpgradeable = facts.Known(cmp.Or(upgradeable.Message, upgradeable.Reason))
	}
}

// gatherLaterBundles has a share of the time to itself. Running out of that leaves the rest of the judgement as it is.
func (g *gathering) gatherLaterBundles(ctx context.Context) {
	s := g.snapshot
	if s.Bundles[0].Reason != facts.Subscribed || len(s.Path.Hops) == 0 {
		return
	}
	maxHops := 32
	if g.options.Workstation {
		maxHops = 512
	}
	s.LaterBundles = make([]facts.Bundle, min(len(s.Path.Hops), maxHops))
	ctx, cancel := context.WithTimeout(ctx, timeLeft(ctx, 0.5))
	defer cancel()
	g.each(len(s.LaterBundles), func(i int) {
		hop := s.Path.Hops[i]
		hop.Reason = facts.Later
		s.LaterBundles[i] = facts.Bundle{Step: facts.Step{Pick: hop.Pick, Config: s.Bundles[0].Config}, MaxOpenShift: hop.MaxOpenShift}
		if g.request.AllImages {
			// Of a later upgrade only the images that OLM waits for are looked up.
			s.LaterBundles[i].Reason = facts.Subscribed
		}
		g.inspect(ctx, &s.LaterBundles[i])
		s.LaterBundles[i].Reason = facts.Later
	})
	for i, before := 0, &s.Bundles[0]; i < len(s.LaterBundles); i, before = i+1, &s.LaterBundles[i] {
		if content, known := before.Content.Get(); known && before.Name == s.LaterBundles[i].Replaces {
			s.LaterBundles[i].Installed = content.CSV
		}
	}
}
