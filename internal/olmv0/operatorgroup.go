package olmv0

import (
	"context"
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
)

// OperatorGroup plans for a group, which installs nothing and may break what is installed.
func (i *Installer) OperatorGroup(group *operatorsv1.OperatorGroup) engine.Planner {
	return func(ctx context.Context, shared *engine.Gathering) engine.Planned {
		g, s := i.extend(shared), shared.Snapshot
		s.GlobalNamespace.Gap, s.Catalogs.Gap = facts.NotNeeded(), facts.NotNeeded()
		groups, err := cluster.Groups(ctx, g.Reads, group.Namespace)
		groups = slices.DeleteFunc(groups, func(other operatorsv1.OperatorGroup) bool { return other.Name == group.Name })
		if !g.Request.Deleted {
			groups = cluster.Sorted(append(groups, *group))
		}
		g.useGroups(ctx, groups, err)
		g.gatherOperators(ctx, group.Namespace)
		for at := range s.CSVs.Value {
			s.RunningBundles = append(s.RunningBundles, runningBundle(&s.CSVs.Value[at]))
		}
		g.gatherOtherGroups(ctx, s.RunningBundles)
		return nothingToInstall
	}
}
