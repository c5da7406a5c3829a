package olmv0

import (
	"context"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/resolver"
)

// InstallPlan plans for a plan that OLM has made already. A new one holds only the names of its CSVs, so its bundles are looked up by those.
// No other catalog can change the choice any more, so there are no doubts about it.
func (i *Installer) InstallPlan(p *operators.InstallPlan) engine.Planner {
	var holds rememberedHolds
	return func(ctx context.Context, shared *engine.Gathering) engine.Planned {
		g := i.extend(shared)
		g.gatherGroup(ctx, p.Namespace)
		g.gatherOperators(ctx, p.Namespace)
		g.gatherCatalogs(ctx, p.Namespace, types.NamespacedName{Namespace: p.Namespace})
		plan := facts.Plan{Steps: facts.Known[[]facts.Step](nil)}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(p.Spec.ClusterServiceVersionNames))) {
			step, found := g.stepOf(ctx, p, name)
			if !found {
				plan.Unmatched = append(plan.Unmatched, name)
				continue
			}
			plan.Steps.Value = append(plan.Steps.Value, step)
			if g.outOfReach(g.Snapshot.Catalog(step.Catalog)) && !g.showsDeniedPlans(ctx) {
				plan.Untraceable = append(plan.Untraceable, name)
			}
		}
		planned := g.complete(ctx, plan, &holds)
		if len(plan.Unmatched) == 0 {
			// It needs nothing more of a catalog.
			planned.Await = nil
		}
		return planned
	}
}

// stepOf finds the bundle of one of the plan's CSVs, and the Subscription that asks for it.
func (g *gathering) stepOf(ctx context.Context, p *operators.InstallPlan, name string) (step facts.Step, found bool) {
	s := g.Snapshot
	if s.OtherSubscriptions.State != facts.Present || s.CSVs.State != facts.Present {
		return step, false
	}
	var owner *operators.Subscription
	var hop facts.Hop
	for i := 0; i < len(s.OtherSubscriptions.Value) && !found; i++ {
		sub := &s.OtherSubscriptions.Value[i]
		if index := g.indexFor(sub); index != nil {
			hop, found = resolver.Find(index, sub.Spec.Package, sub.Spec.Channel, name)
		}
		if found || sub.Status.CurrentCSV == name {
			owner = sub
		}
	}
	if owner == nil {
		hop, found = g.findDependency(name)
	}
	step.Pick = hop.Pick
	if !found {
		step.Pick, owner, found = g.findUnpacked(ctx, name, owner)
	}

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

// findDependency looks in every catalog for a CSV that has no Subscription yet. A subscribed package comes only from its Subscription's catalog,
// so another's copy must not stand in while that one is unread.
func (g *gathering) findDependency(name string) (facts.Hop, bool) {
	s := g.Snapshot
	for i := range s.Catalogs.Value {
		index := g.served[s.Catalogs.Value[i].Key()].index
		if index == nil {
			continue
		}
		hop, found := resolver.Find(index, "", "", name)
		if found && !slices.ContainsFunc(s.OtherSubscriptions.Value, func(sub operators.Subscription) bool { return sub.Spec.Package == hop.Package }) {
			return hop, true
		}
	}
	return facts.Hop{}, false
}
