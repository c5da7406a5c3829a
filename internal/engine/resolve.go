package engine

import (
	"context"
	"fmt"
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/cataloghealth"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/resolver"
)

// resolve asks OLM's resolver, unless a missing fact would make its answer a guess. That fact has a finding of its own.
func (g *gathering) resolve(ctx context.Context) {
	s := g.snapshot
	if s.Catalogs.State != facts.Present || s.Groups.Why != "" || s.Neighbours.Why != "" || s.CSVs.Why != "" {
		return
	}
	input := resolver.Input{Subscription: s.Subscription, Neighbours: s.Neighbours.Value, CSVs: s.CSVs.Value, Group: s.Group()}
	anySource := s.Source() == types.NamespacedName{}
	sourceUsable := anySource
	for i := range s.Catalogs.Value {
		c := &s.Catalogs.Value[i]
		if !cataloghealth.Assess(c, s.Now, s.GracePeriod).Usable() {
			s.Partial = true
			continue
		}
		sourceUsable = sourceUsable || c.Key() == s.Source()
		input.Catalogs = append(input.Catalogs, resolver.Catalog{Index: g.served[c.Key()].index, Priority: c.Source.Spec.Priority})
	}
	if !sourceUsable || anySource && s.Partial {
		return
	}

	resolution, err := g.resolver.Resolve(ctx, input)
	if unfinished := unfinishedCSV(s); err == nil && resolution.Refusal == nil && unfinished != nil && !failsForward(s, resolution) {
		next := resolution.Picks
		resolution, err = g.replay(ctx, input, unfinished)
		// An upgrade that OLM will take on top of the unfinished CSV is checked too, with what it brings.
		resolution.Picks = slices.Concat(resolution.Picks, slices.DeleteFunc(slices.Clone(next), func(p facts.Pick) bool {
			return slices.ContainsFunc(resolution.Picks, func(replayed facts.Pick) bool { return replayed.Name == p.Name })
		}))
	}
	s.Resolution = learn(g, "resolution", resolution, err)
}

// unfinishedCSV returns the Subscription's CSV if OLM has created it and it has not succeeded.
func unfinishedCSV(s *facts.Snapshot) *operators.ClusterServiceVersion {
	for _, name := range []string{s.Subscription.Status.CurrentCSV, s.Subscription.Status.InstalledCSV} {
		if csv := findCSV(s.CSVs.Value, name); csv != nil {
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

func findCSV(csvs []operators.ClusterServiceVersion, name string) *operators.ClusterServiceVersion {
	for i := range csvs {
		if csvs[i].Name == name {
			return &csvs[i]
		}
	}
	return nil
}

// replay resolves as if the unfinished CSV were still to be installed. To OLM's resolver a CSV counts as installed
// once it exists, so the plain answer would say nothing of the bundle that is stuck.
func (g *gathering) replay(ctx context.Context, input resolver.Input, unfinished *operators.ClusterServiceVersion) (facts.Resolution, error) {
	sub := input.Subscription.DeepCopy()
	sub.Status = operators.SubscriptionStatus{}
	sub.Spec.StartingCSV, sub.Spec.Channel = unfinished.Name, ""
	all := input.CSVs
	input.Subscription, input.CSVs = sub, slices.Clone(all)
	for csv := unfinished; csv != nil && findCSV(input.CSVs, csv.Name) != nil; csv = findCSV(all, csv.Spec.Replaces) {
		input.CSVs = slices.DeleteFunc(input.CSVs, func(other operators.ClusterServiceVersion) bool { return other.Name == csv.Name })
	}
	resolution, err := g.resolver.Resolve(ctx, input)
	if err == nil && resolution.Refusal != nil {
		err = fmt.Errorf("%s has not finished installing, and the catalog no longer offers it", unfinished.Name)
	}
	return resolution, err
}
