package engine

import (
	"cmp"
	"context"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
)

func (g *gathering) gatherOtherGroups(ctx context.Context, bundles []facts.Bundle) {
	s := g.snapshot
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
	candidates, err := cluster.GroupsProviding(ctx, g.options.Cached, apis)
	var groups []operatorsv1.OperatorGroup
	for _, group := range candidates {
		if err != nil || group.Namespace == s.Namespace || !facts.GroupsOverlap(s.Namespace, s.Targets.Value, &group) {
			continue
		}
		var current operatorsv1.OperatorGroup
		if err = g.reads.Get(ctx, client.ObjectKeyFromObject(&group), &current); err == nil {
			groups = append(groups, current)
		}
		err = client.IgnoreNotFound(err)
	}
	s.OtherGroups = toFact(g, "overlapping OperatorGroups", groups, err)
}

// gatherCopies runs only when confirming: copies are too many to cache, and they can only clear a finding.
func (g *gathering) gatherCopies(ctx context.Context) {
	s, copies := g.snapshot, map[string]string{}
	if !g.reads.Live() {
		s.Copies.Gap = facts.NotNeeded()
		return
	}
	var err error
	for i := 0; i < len(s.Bundles) && err == nil; i++ {
		var csv operators.ClusterServiceVersion
		key := types.NamespacedName{Namespace: s.Namespace, Name: s.Bundles[i].Name}
		if err = client.IgnoreNotFound(g.reads.Get(ctx, key, &csv)); err == nil && csv.IsCopied() {
			copies[key.Name] = cmp.Or(csv.Labels[operators.CopiedLabelKey], csv.Annotations[operators.OperatorGroupNamespaceAnnotationKey])
		}
	}
	s.Copies = toFact(g, "copied CSVs", copies, err)
}
