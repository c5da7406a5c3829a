package olmv0

import (
	"context"
	"slices"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
)

// followOLM stands in for the resolver where the Subscription's catalog is out of reach. It takes the bundle that OLM has planned or was denied.
// The Subscription's target must be the stored one, which its status is about. held is its stored annotation of that name.
func (g *gathering) followOLM(ctx context.Context, plan facts.Plan, held string) facts.Plan {
	s, sub := g.Snapshot, g.Snapshot.Subscription
	if plan.Resolved() || !g.outOfReach(s.Catalog(s.Source())) || s.CSVs.State != facts.Present {
		return plan
	}
	next := facts.HeldUpgrade(sub)
	if len(s.RunningBundles) == 0 || sub.Status.CurrentCSV != sub.Status.InstalledCSV {
		next = sub.Status.CurrentCSV
	}
	if next == "" && g.isAtRest(ctx, held != "") {
		plan.Steps = facts.Known[[]facts.Step](nil)
		return plan
	}
	if next == "" && held != "" && !g.showsDeniedPlans(ctx) && g.isUpgrade(ctx, held) {
		next = held
	}
	if next == "" {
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

// showsDeniedPlans reports whether OLM is known to write the denial of a plan into the Subscriptions' status.
func (g *gathering) showsDeniedPlans(ctx context.Context) bool {
	// Not knowing leaves nothing unchecked, so it is not reported.
	release, _ := g.release(ctx, g.Request.Policy, time.Time{})
	shows, _ := release.Does(facts.ShowsDeniedPlans)
	return shows
}

// isUpgrade reports whether OLM has unpacked that CSV, and it is a later version of the running operator. An annotation that names it may be stale or forged.
func (g *gathering) isUpgrade(ctx context.Context, csv string) bool {
	s := g.Snapshot
	pick, _, found := g.findUnpacked(ctx, csv, s.Subscription)
	if !found || pick.Package != s.Subscription.Spec.Package || len(s.RunningBundles) == 0 {
		return false
	}
	content, err := g.unpacked.Content(ctx, pick.Catalog.Namespace, pick.Image)
	return err == nil && content.CSV.Spec.Version.GT(s.RunningBundles[0].CSV().Spec.Version.Version)
}

// isAtRest reports whether OLM itself says that the operator has nothing to come. Outside a hosted control plane, that is asked only to end a hold.
func (g *gathering) isAtRest(ctx context.Context, isHeld bool) bool {
	s, sub := g.Snapshot, g.Snapshot.Subscription
	if sub.Status.State != operators.SubscriptionStateAtLatest || facts.IsBusy(sub) {
		return false
	}
	listing := s.Listing.Value
	hasChannel := len(listing.Channels) > 0 && (sub.Spec.Channel == "" || slices.Contains(listing.Channels, sub.Spec.Channel))
	if hasChannel && g.showsDeniedPlans(ctx) {
		return true
	}
	if isHeld {
		// An older listing may be from before the release that is held. One that cannot be read ends no hold.
		const recent = 2 * time.Second
		listing, _ = g.packages.Listing(ctx, s.Source(), sub.Spec.Package, s.Now.Add(-recent))
	}
	head := listing.Heads[sub.Spec.Channel]
	return head != "" && head == sub.Status.InstalledCSV
}
