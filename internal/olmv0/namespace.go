package olmv0

import (
	"context"
	"slices"
	"strings"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/pkg/checks"
)

func (g *gathering) gatherGroup(ctx context.Context, namespace string) {
	groups, err := cluster.Groups(ctx, g.Reads, namespace)
	g.useGroups(ctx, groups, err)
}

// useGroups takes the outcome of listing a namespace's OperatorGroups, and reads what the only one refers to.
func (g *gathering) useGroups(ctx context.Context, groups []operatorsv1.OperatorGroup, err error) {
	s := g.Snapshot
	s.Groups = engine.ToFact(g, "OperatorGroups and install modes", groups, err)
	s.GroupAccount.Gap = facts.NotNeeded()
	group := s.Group()
	if s.Groups.State != facts.Present {
		s.Targets.Gap = facts.After(s.Groups.Gap)
		return
	}
	s.Targets.Gap = facts.BlockedBy("the namespace has no usable OperatorGroup",
		string(checks.OperatorGroupMissing), string(checks.OperatorGroupAmbiguous), string(checks.OperatorGroupInvalid))
	if group == nil {
		return
	}
	if targets, valid, err := cluster.Targets(ctx, g.Reads, group); valid {
		s.Targets = engine.ToFact(g, "install modes against the group's selector", targets, err)
	}
	if name := group.Spec.ServiceAccountName; name != "" {
		var account corev1.ServiceAccount
		err := g.Reads.Get(ctx, types.NamespacedName{Namespace: group.Namespace, Name: name}, &account)
		// OpenShift lists a pull secret there.
		token := slices.ContainsFunc(account.Secrets, func(secret corev1.ObjectReference) bool { return !strings.Contains(secret.Name, "-dockercfg-") })
		s.GroupAccount = engine.LookUp(g, "the OperatorGroup's service account", facts.Account{ListsToken: token}, err)
	}
}

// gatherOperators reads the namespace's CSVs and all of its Subscriptions.
func (g *gathering) gatherOperators(ctx context.Context, namespace string) {
	// OLM creates a CSV after it has named it on the Subscription, so this order never shows a CSV without its owner.
	csvs, err := cluster.CSVs(ctx, g.Reads, namespace)
	g.Snapshot.CSVs = engine.ToFact(g, "installed operators", csvs, err)
	subs, err := cluster.Subscriptions(ctx, g.Reads, namespace)
	g.Snapshot.OtherSubscriptions = engine.ToFact(g, "other Subscriptions", slices.DeleteFunc(subs, func(sub operators.Subscription) bool { return sub.Spec == nil }), err)
}
