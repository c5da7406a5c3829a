package olmv0

import (
	"cmp"
	"context"

	operatorsv2 "github.com/operator-framework/api/pkg/operators/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
)

// gatherCondition reads whether the installed operator refuses to be upgraded.
func (g *gathering) gatherCondition(ctx context.Context, b *facts.Bundle) {
	if b.Installed == nil {
		b.NotUpgradeable.Gap = facts.NotNeeded()
		return
	}
	var condition operatorsv2.OperatorCondition
	err := g.Reads.Get(ctx, types.NamespacedName{Namespace: g.Snapshot.Subject.Namespace, Name: b.Installed.Name}, &condition)
	if err != nil && !meta.IsNoMatchError(err) {
		b.NotUpgradeable = engine.LookUp(g, "OperatorConditions", "", err)
		return
	}
	// The operator writes the spec, and OLM copies that to the status, which it goes by.
	var upgradeable *metav1.Condition
	for _, conditions := range [][]metav1.Condition{condition.Spec.Overrides, condition.Spec.Conditions, condition.Status.Conditions} {
		upgradeable = cmp.Or(upgradeable, meta.FindStatusCondition(conditions, operatorsv2.Upgradeable))
	}
	overridden := meta.FindStatusCondition(condition.Spec.Overrides, operatorsv2.Upgradeable) != nil
	b.NotUpgradeable = facts.ProvenAbsent[string]()
	if upgradeable != nil && (upgradeable.Status == metav1.ConditionFalse || (overridden && upgradeable.Status != metav1.ConditionTrue)) {
		b.NotUpgradeable = facts.Known(cmp.Or(upgradeable.Message, upgradeable.Reason))
	}
}
