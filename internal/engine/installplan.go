package engine

import (
	"context"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/resolver"
)

// InstallPlan is the subject whose plan OLM has made already. A new one holds only the names of its CSVs, so its
// bundles are looked up by those. No other catalog can change the choice any more, so there are no doubts about it.
func InstallPlan(plan *operators.InstallPlan) Planner { return installPlanPlanner{plan} }

type installPlanPlanner struct{ *operators.InstallPlan }

func (p installPlanPlanner) subject() facts.Subject {
	return facts.Subject{Kind: facts.InstallPlanSubject, Namespace: p.Namespace, Name: p.Name}
}

func (p installPlanPlanner) plan(ctx context.Context, g *gathering) facts.Plan {
	g.gatherGroup(ctx, p.Namespace)
	g.gatherOperators(ctx, p.Namespace)
	g.gatherCatalogs(ctx, p.Namespace, types.NamespacedName{Namespace: p.Namespace})
	plan := facts.Plan{Namespace: p.Namespace, Steps: facts.Known[[]facts.Step](nil)}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(p.Spec.ClusterServiceVersionNames))) {
		if step, found := p.step(g, name); found {
			plan.Steps.Value = append(plan.Steps.Value, step)
		} else {
			plan.Unmatched = append(plan.Unmatched, name)
		}
	}
	return plan
}

func (p installPlanPlanner) step(g *gathering, name string) (step facts.Step, found bool) {
	s := g.snapshot
	if s.Neighbours.State != facts.Present || s.CSVs.State != facts.Present {
		return step, false
	}
	var owner *operators.Subscription
	var hop facts.Hop
	for i := 0; i < len(s.Neighbours.Value) && !found; i++ {
		sub := &s.Neighbours.Value[i]
		if index := g.indexFor(sub); index != nil {
			hop, found = resolver.Find(index, sub.Spec.Package, sub.Spec.Channel, name)
		}
		if found || sub.Status.CurrentCSV == name {
			owner = sub
		}
	}
	// A dependency has no Subscription yet.
	for i := 0; i < len(s.Catalogs.Value) && !found && owner == nil; i++ {
		if index := g.served[s.Catalogs.Value[i].Key()].index; index != nil {
			hop, found = resolver.Find(index, "", "", name)
		}
	}
	step.Pick = hop.Pick

	// A plan that has been waiting says which image it came from, whatever the catalog offers by now.
	for _, lookup := range p.Status.BundleLookups {
		if ref := lookup.CatalogSourceRef; lookup.Identifier == name && lookup.Path != step.Image && ref != nil {
			step.Pick = facts.Pick{Name: name, Image: lookup.Path, Catalog: types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}}
			found = s.Catalog(step.Catalog) != nil
		}
	}

	step.Reason, step.FirstChoice, step.Unpacked = facts.Dependency, true, true
	if owner != nil {
		step.Reason, step.Package, step.Subscription, step.Config = facts.Subscribed, owner.Spec.Package, owner.Name, owner.Spec.Config
		if installed := owner.Status.InstalledCSV; installed != name {
			step.Replaces, step.Installed = installed, facts.FindCSV(s.CSVs.Value, installed)
		}
	}
	return step, found
}
