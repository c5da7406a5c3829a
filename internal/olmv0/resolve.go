package olmv0

import (
	"context"
	"fmt"
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/resolver"
)

// resolve asks OLM's resolver, unless a missing fact would make its answer a guess.
func (g *gathering) resolve(ctx context.Context) facts.Plan {
	s := g.Snapshot
	var plan facts.Plan
	for _, gap := range []facts.Gap{s.Catalogs.Gap, s.Groups.Gap, s.OtherSubscriptions.Gap, s.CSVs.Gap} {
		if gap.Unreadable() {
			plan.Steps.Gap = facts.After(gap)
			return plan
		}
	}
	input := resolver.Input{Subscription: s.Subscription, Neighbours: s.OtherSubscriptions.Value, CSVs: s.CSVs.Value, Group: s.Group()}
	input.Catalogs, plan.Doubts = g.usableCatalogs()
	unread, anySource := len(plan.Doubts.UnreadCatalogs) > 0, s.Source() == types.NamespacedName{}
	sourceUsable := slices.ContainsFunc(input.Catalogs, func(c resolver.Catalog) bool { return c.Index.Key() == s.Source() })
	if (anySource && unread) || (!anySource && !sourceUsable) {
		plan.Steps.Gap = facts.CatalogUnread()
		return plan
	}

	resolution, err := g.resolveUnfinished(ctx, input)
	switch {
	case err != nil:
		plan.Steps.Gap = cluster.GapOf(err)
	case resolution.Refusal == nil:
		plan.Steps = facts.Known(stepsOf(s, resolution.Picks))
		plan.Path = g.pathAfter(plan.Steps.Value)
	case unread && !resolution.Refusal.IsTypo():
		// That catalog may hold the solution.
		plan.Steps.Gap = facts.CatalogUnread()
	default:
		plan.Refusal, plan.Steps.Gap = resolution.Refusal, facts.BlockedBy("OLM's resolver finds no solution", codes.With(codes.Refusal)...)
	}
	return plan
}

func stepsOf(s *facts.Snapshot, picks []facts.Pick) []facts.Step {
	steps := make([]facts.Step, len(picks))
	for i, pick := range picks {
		steps[i] = facts.Step{Pick: pick, Installed: facts.FindCSV(s.CSVs.Value, pick.Replaces)}
		// OLM makes a plan only once every bundle is unpacked.
		steps[i].Unpacked = (pick.Name == s.Subscription.Status.CurrentCSV && s.InstallPlan.State == facts.Present) || facts.FindCSV(s.CSVs.Value, pick.Name) != nil
		if pick.Reason == facts.Subscribed {
			steps[i].Subscription, steps[i].Config = s.Subscription.Name, s.Subscription.Spec.Config
		}
	}
	return steps
}

// resolveUnfinished also finds the bundle of an install that has begun and not succeeded.
func (g *gathering) resolveUnfinished(ctx context.Context, input resolver.Input) (facts.Resolution, error) {
	resolution, err := g.resolver.Resolve(ctx, input)
	unfinished := unfinishedCSV(g.Snapshot)
	// Once its replacement has failed, the old CSV is left over in the resolver's eyes. The cause lies in the replacement.
	if refusal := resolution.Refusal; refusal != nil && unfinished != nil && refusal.Cause == facts.Leftover && facts.Replacement(input.CSVs, refusal.Other) == unfinished {
		resolution.Refusal = nil
	}
	if err != nil || resolution.Refusal != nil || unfinished == nil || failsForward(g.Snapshot, resolution) {
		return resolution, err
	}
	next := resolution.Picks
	resolution, err = g.replay(ctx, input, unfinished)
	resolution.Picks = slices.Clone(resolution.Picks)
	if at := slices.IndexFunc(resolution.Picks, func(p facts.Pick) bool { return p.Name == unfinished.Name }); at >= 0 {
		resolution.Picks[at].Replaces = unfinished.Spec.Replaces
	}
	// An upgrade that OLM will take on top of the unfinished CSV is checked too, with what it brings.
	resolution.Picks = slices.Concat(resolution.Picks, slices.DeleteFunc(slices.Clone(next), func(p facts.Pick) bool {
		return slices.ContainsFunc(resolution.Picks, func(replayed facts.Pick) bool { return replayed.Name == p.Name })
	}))
	return resolution, err
}

// unfinishedCSV returns the Subscription's CSV if OLM has created it and it has not succeeded.
func unfinishedCSV(s *facts.Snapshot) *operators.ClusterServiceVersion {
	for _, name := range []string{s.Subscription.Status.CurrentCSV, s.Subscription.Status.InstalledCSV} {
		if csv := facts.FindCSV(s.CSVs.Value, name); csv != nil {
			if csv.Status.Phase == operators.CSVPhaseSucceeded {
				return nil
			}
			return csv
		}
	}
	return nil
}

// failsForward reports whether OLM will move on to an upgrade even if the current CSV fails. By default it never replaces one that has not succeeded.
func failsForward(s *facts.Snapshot, resolution facts.Resolution) bool {
	group := s.Group()
	return group != nil && group.UpgradeStrategy() == operatorsv1.UpgradeStrategyUnsafeFailForward &&
		slices.ContainsFunc(resolution.Picks, func(p facts.Pick) bool { return p.Reason == facts.Subscribed })
}

// replay resolves as if the unfinished CSV were still to be installed. To OLM's resolver a CSV counts as installed
// once it exists, so the plain answer would say nothing of the bundle that is stuck.
func (g *gathering) replay(ctx context.Context, input resolver.Input, unfinished *operators.ClusterServiceVersion) (facts.Resolution, error) {
	sub := input.Subscription.DeepCopy()
	sub.Status = operators.SubscriptionStatus{}
	sub.Spec.StartingCSV, sub.Spec.Channel = unfinished.Name, ""
	all := input.CSVs
	input.Subscription, input.CSVs = sub, slices.Clone(all)
	for csv := unfinished; csv != nil && facts.FindCSV(input.CSVs, csv.Name) != nil; csv = facts.FindCSV(all, csv.Spec.Replaces) {
		input.CSVs = slices.DeleteFunc(input.CSVs, func(other operators.ClusterServiceVersion) bool { return other.Name == csv.Name })
	}
	resolution, err := g.resolver.Resolve(ctx, input)
	if err == nil && resolution.Refusal != nil {
		err = fmt.Errorf("%s has not finished installing, and the catalog no longer offers it", unfinished.Name)
	}
	return resolution, err
}
