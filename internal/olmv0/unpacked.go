package olmv0

import (
	"context"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/internal/facts"
)

// outOfReach reports whether a catalog serves OLM, and has not answered the gate.
func (g *gathering) outOfReach(c *facts.Catalog) bool {
	return c != nil && c.Ready() && g.served[c.Key()].index == nil
}

// findUnpacked looks for a CSV in what OLM has unpacked from the catalogs that are out of reach. owner is its Subscription, if that is known already.
func (g *gathering) findUnpacked(ctx context.Context, csv string, owner *operators.Subscription) (facts.Pick, *operators.Subscription, bool) {
	s := g.Snapshot
	var searched []string
	for i := range s.Catalogs.Value {
		c := &s.Catalogs.Value[i]
		if !g.outOfReach(c) || slices.Contains(searched, c.Source.Namespace) {
			continue
		}
		searched = append(searched, c.Source.Namespace)
		pick, found := g.unpacked.Find(ctx, c.Source.Namespace, csv)
		if at := slices.IndexFunc(s.OtherSubscriptions.Value, func(sub operators.Subscription) bool { return sub.Spec.Package == pick.Package }); owner == nil && found && at >= 0 {
			owner = &s.OtherSubscriptions.Value[at]
		}
		// Another catalog may have a CSV of the same name, with other content.
		source := facts.SourceOf(owner)
		if found && g.outOfReach(s.Catalog(pick.Catalog)) && (source.Name == "" || source == pick.Catalog) {
			return pick, owner, true
		}
	}
	return facts.Pick{}, owner, false
}

// followOLM stands in for the resolver where the Subscription's catalog is out of reach. It takes the bundle that the status says OLM has
// planned or was denied. The Subscription's target must be the stored one, which that status is about.
func (g *gathering) followOLM(ctx context.Context, plan facts.Plan) facts.Plan {
	s, sub := g.Snapshot, g.Snapshot.Subscription
	if plan.Resolved() || !g.outOfReach(s.Catalog(s.Source())) || s.CSVs.State != facts.Present {
		return plan
	}
	next := facts.HeldUpgrade(sub)
	if len(s.RunningBundles) == 0 || sub.Status.CurrentCSV != sub.Status.InstalledCSV {
		next = sub.Status.CurrentCSV
	}
	if next == "" {
		if g.isAtRest(ctx) {
			plan.Steps = facts.Known[[]facts.Step](nil)
		}
		return plan
	}
	if pick, _, found := g.findUnpacked(ctx, next, sub); found {
		pick.Reason, pick.FirstChoice, pick.Package = facts.Subscribed, true, sub.Spec.Package
		if csv := facts.FindCSV(s.CSVs.Value, next); csv != nil {
			pick.Replaces = csv.Spec.Replaces
		} else if next != sub.Status.InstalledCSV {
			pick.Replaces = sub.Status.InstalledCSV
		}
		plan.Steps = facts.Known(stepsOf(s, []facts.Pick{pick}))
	}
	return plan
}

// isAtRest reports whether OLM itself says that an operator from a hosted catalog has nothing to come.
func (g *gathering) isAtRest(ctx context.Context) bool {
	s, sub := g.Snapshot, g.Snapshot.Subscription
	channels := s.Listing.Value.Channels
	if sub.Status.State != operators.SubscriptionStateAtLatest || len(channels) == 0 || (sub.Spec.Channel != "" && !slices.Contains(channels, sub.Spec.Channel)) {
		return false
	}
	g.gatherRelease(ctx)
	shows, _ := s.Release.Value.Does(facts.ShowsDeniedPlans)
	return shows && !slices.ContainsFunc(facts.BusyConditions, func(kind operators.SubscriptionConditionType) bool {
		return sub.Status.GetCondition(kind).Status == corev1.ConditionTrue
	})
}
