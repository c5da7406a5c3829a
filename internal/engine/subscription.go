package engine

import (
	"context"
	"fmt"
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/resolver"
)

// Subscription is the subject whose plan is what OLM's resolver would do next. sub has the live status, if the object exists.
func Subscription(sub *operators.Subscription) Planner { return subscriptionPlanner{sub} }

type subscriptionPlanner struct{ sub *operators.Subscription }

func (p subscriptionPlanner) subject() facts.Subject {
	return facts.Subject{Kind: facts.SubscriptionSubject, Namespace: p.sub.Namespace, Name: p.sub.Name}
}

func (p subscriptionPlanner) plan(ctx context.Context, g *gathering) facts.Plan {
	s, namespace := g.snapshot, p.sub.Namespace
	s.Subscription = p.sub
	g.gatherGroup(ctx, namespace)
	g.gatherOperators(ctx, namespace)
	g.separateFromNeighbours()
	g.gatherOrphans(ctx)
	down, err := cluster.DownAPIServices(ctx, g.reads.Reader)
	s.DownAPIServices = toFact(g, "aggregated APIs", down, err)
	g.gatherCatalogs(ctx, namespace, s.Source())
	g.gatherListing(ctx)
	if g.request.Offline {
		if err := g.assumeInstalled(ctx); err != nil {
			s.CSVs = facts.Fact[[]operators.ClusterServiceVersion]{Gap: facts.Failed(err.Error())}
		}
	}
	g.gatherRunning()
	g.gatherInstallPlan(ctx)
	return g.resolve(ctx)
}

func (g *gathering) separateFromNeighbours() {
	s := g.snapshot
	at := slices.IndexFunc(s.Neighbours.Value, func(stored operators.Subscription) bool { return stored.Name == s.Subscription.Name })
	if at < 0 {
		return
	}
	stored := &s.Neighbours.Value[at]
	g.configChanged = !equality.Semantic.DeepEqual(stored.Spec.Config, s.Subscription.Spec.Config)
	// The API server reviews a patch against its own cached copy first, whose status may not name the CSV yet.
	if g.reads.Live() && stored.UID != "" && stored.UID == s.Subscription.UID {
		current := *s.Subscription
		current.Status = stored.Status
		s.Subscription = &current
	}
	s.Neighbours.Value = slices.Delete(s.Neighbours.Value, at, at+1)
}

func (g *gathering) gatherInstallPlan(ctx context.Context) {
	s := g.snapshot
	status := &s.Subscription.Status
	if status.InstallPlanRef == nil || len(s.RunningBundles) > 0 && status.CurrentCSV == status.InstalledCSV {
		s.InstallPlan.Gap = facts.NotNeeded()
		return
	}
	plan := &operators.InstallPlan{}
	s.InstallPlan = lookUp(g, "InstallPlans", plan, g.reads.Get(ctx, types.NamespacedName{Namespace: s.Subscription.Namespace, Name: status.InstallPlanRef.Name}, plan))
}

func (g *gathering) gatherOrphans(ctx context.Context) {
	s := g.snapshot
	s.Orphans = facts.Known[[]string](nil)
	for _, candidate := range append(slices.Clip(s.Neighbours.Value), *s.Subscription) {
		plan, generated := candidate.Annotations[facts.GeneratedByAnnotation]
		if !generated || candidate.Status.InstallPlanRef != nil || candidate.Status.Install != nil {
			continue
		}
		found := facts.Missing[struct{}]()
		if plan != "" {
			found = lookUp(g, "InstallPlans", struct{}{}, g.reads.Get(ctx, types.NamespacedName{Namespace: candidate.Namespace, Name: plan}, &operators.InstallPlan{}))
		}
		switch found.State {
		case facts.Absent:
			s.Orphans.Value = append(s.Orphans.Value, candidate.Name)
		case facts.Unknown:
			s.Orphans.State, s.Orphans.Gap = facts.Unknown, found.Gap
		}
	}
}

// resolve asks OLM's resolver, unless a missing fact would make its answer a guess.
func (g *gathering) resolve(ctx context.Context) facts.Plan {
	s := g.snapshot
	plan := facts.Plan{Namespace: s.Subscription.Namespace}
	for _, gap := range []facts.Gap{s.Catalogs.Gap, s.Groups.Gap, s.Neighbours.Gap, s.CSVs.Gap} {
		if gap.Unreadable() {
			plan.Steps.Gap = facts.After(gap)
			return plan
		}
	}
	input := resolver.Input{Subscription: s.Subscription, Neighbours: s.Neighbours.Value, CSVs: s.CSVs.Value, Group: s.Group()}
	input.Catalogs, plan.Doubts = g.usableCatalogs()
	unread, anySource := len(plan.Doubts.UnreadCatalogs) > 0, s.Source() == types.NamespacedName{}
	sourceUsable := slices.ContainsFunc(input.Catalogs, func(c resolver.Catalog) bool { return c.Index.Key() == s.Source() })
	if anySource && unread || !anySource && !sourceUsable {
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
		steps[i].Unpacked = pick.Name == s.Subscription.Status.CurrentCSV && s.InstallPlan.State == facts.Present || facts.FindCSV(s.CSVs.Value, pick.Name) != nil
		if pick.Reason == facts.Subscribed {
			steps[i].Subscription, steps[i].Config = s.Subscription.Name, s.Subscription.Spec.Config
		}
	}
	return steps
}

// resolveUnfinished also finds the bundle of an install that has begun and not succeeded.
func (g *gathering) resolveUnfinished(ctx context.Context, input resolver.Input) (facts.Resolution, error) {
	resolution, err := g.resolver.Resolve(ctx, input)
	unfinished := unfinishedCSV(g.snapshot)
	// Once its replacement has failed, the old CSV is left over in the resolver's eyes. The cause lies in the replacement.
	if refusal := resolution.Refusal; refusal != nil && unfinished != nil && refusal.Cause == facts.Leftover && facts.Replacement(input.CSVs, refusal.Other) == unfinished {
		resolution.Refusal = nil
	}
	if err != nil || resolution.Refusal != nil || unfinished == nil || failsForward(g.snapshot, resolution) {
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
