package olmv0

import (
	"cmp"
	"context"
	"fmt"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
)

func (g *gathering) gatherOtherGroups(ctx context.Context, bundles []facts.Bundle) {
	s := g.Snapshot
	var apis []string
	for i := range bundles {
		apis = append(apis, bundles[i].OwnedAPIs()...)
	}
	// Without a group there are no targets either, which is a gap of its own.
	if s.Group() == nil || len(apis) == 0 {
		s.OtherGroups.Gap = facts.NotNeeded()
		return
	}
	// The cache finds the candidates among all groups; only those are worth reading live.
	candidates, err := cluster.GroupsProviding(ctx, g.Cached, apis)
	var groups []operatorsv1.OperatorGroup
	for _, group := range candidates {
		if err != nil || group.Namespace == s.Subject.Namespace || !facts.GroupsOverlap(s.Subject.Namespace, s.Targets.Value, &group) {
			continue
		}
		var current operatorsv1.OperatorGroup
		err = g.Reads.Get(ctx, client.ObjectKeyFromObject(&group), &current)
		if err == nil {
			groups = append(groups, current)
		}
		err = client.IgnoreNotFound(err)
	}
	s.OtherGroups = engine.ToFact(g, "overlapping OperatorGroups", groups, err)
}

// gatherCopies looks for a copied CSV of each bundle's name, but only when confirming: copies are too many to cache, and can only clear a finding.
func (g *gathering) gatherCopies(ctx context.Context) {
	s, copies := g.Snapshot, map[string]string{}
	if !g.Reads.Confirming() {
		s.Copies.Gap = facts.NotNeeded()
		return
	}
	var err error
	for i := 0; i < len(s.Bundles) && err == nil; i++ {
		var csv operators.ClusterServiceVersion
		key := types.NamespacedName{Namespace: s.Subject.Namespace, Name: s.Bundles[i].Name}
		err = client.IgnoreNotFound(g.Reads.Get(ctx, key, &csv))
		if err == nil && csv.IsCopied() {
			copies[key.Name] = cmp.Or(csv.Labels[operators.CopiedLabelKey], csv.Annotations[operators.OperatorGroupNamespaceAnnotationKey])
		}
	}
	s.Copies = engine.ToFact(g, "copied CSVs", copies, err)
}

// gatherRights reads what the OperatorGroup's service account may do.
func (g *gathering) gatherRights(ctx context.Context) {
	s := g.Snapshot
	s.GroupRights.Gap = facts.NotNeeded()
	if s.GroupAccount.State == facts.Present {
		held, err := g.accounts.Rights(ctx, types.NamespacedName{Namespace: s.Subject.Namespace, Name: s.Group().Spec.ServiceAccountName}, g.Reads.Since)
		s.GroupRights = engine.ToFact(g, "the rights of the OperatorGroup's service account", held, err)
		g.doubtToken(ctx)
	}
}

// doubtToken notes that an older OLM may lack a token for the account. It cannot be sure: OLM finds one by listing the namespace's Secrets, which the gate may not.
func (g *gathering) doubtToken(ctx context.Context) {
	s, first := g.Snapshot, &g.Snapshot.Bundles[0]
	if s.GroupAccount.Value.ListsToken || first.Unpacked {
		return
	}
	g.gatherRelease(ctx)
	if s.Release.State == facts.Present && !s.Release.Value.GetsTokens() {
		first.Omissions = append(first.Omissions, fmt.Sprintf(
			"%s may need a kubernetes.io/service-account-token Secret for service account %q, which lists none in its secrets", s.Release.Value, s.Group().Spec.ServiceAccountName))
	}
}
