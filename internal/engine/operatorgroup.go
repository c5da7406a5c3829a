package engine

import (
	"context"
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
)

// OperatorGroup is the subject that installs nothing, and may break what is installed. With deleted set, the group is about to go.
func OperatorGroup(group *operatorsv1.OperatorGroup, deleted bool) Planner {
	return groupPlanner{group, deleted}
}

type groupPlanner struct {
	group   *operatorsv1.OperatorGroup
	deleted bool
}

func (p groupPlanner) subject() facts.Subject {
	return facts.Subject{Kind: facts.OperatorGroupSubject, Namespace: p.group.Namespace, Name: p.group.Name}
}

func (p groupPlanner) plan(ctx context.Context, g *gathering) facts.Plan {
	s, namespace := g.snapshot, p.group.Namespace
	s.Namespace, s.GlobalNamespace.Gap, s.Catalogs.Gap = namespace, facts.NotNeeded(), facts.NotNeeded()
	groups, err := cluster.Groups(ctx, g.reads, namespace)
	groups = slices.DeleteFunc(groups, func(group operatorsv1.OperatorGroup) bool { return group.Name == p.group.Name })
	if !p.deleted {
		groups = cluster.Sorted(append(groups, *p.group))
	}
	g.useGroups(ctx, groups, err)
	g.gatherOperators(ctx, namespace)
	for i := range s.CSVs.Value {
		s.RunningBundles = append(s.RunningBundles, runningBundle(&s.CSVs.Value[i]))
	}
	g.gatherOtherGroups(ctx, s.RunningBundles)
	return facts.Plan{Namespace: namespace, Steps: facts.Known[[]facts.Step](nil)}
}
