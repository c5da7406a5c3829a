package olmv0

import (
	"context"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// gatherReconfigured has the engine look at an installed operator whose pods do not run with its spec.config yet.
// While there is a bundle to install, spec.config is checked with that one instead.
func (g *gathering) gatherReconfigured(ctx context.Context, changed bool) {
	s := g.Snapshot
	if len(s.Bundles) > 0 || len(s.RunningBundles) == 0 || s.Offline {
		return
	}
	installed := s.RunningBundles[0].CSV()
	b := facts.Bundle{Step: facts.Step{Pick: s.RunningBundles[0].Pick, Render: workload.Build, Config: s.Subscription.Spec.Config, Installed: installed}}
	g.applyConfig(ctx, &b.Step)
	if !changed && (b.Config == nil || g.runsWith(ctx, installed, b.Config)) {
		return
	}
	csv, err := g.installed.WithDeployments(ctx, installed)
	b.Content, b.Workloads = engine.ToFact(g, "spec.config", &facts.Content{CSV: csv}, err), b.Render(csv, b.Config)
	g.GatherReconfigured(ctx, b)
}

// runsWith reports whether each of the CSV's Deployments has the config, and has replaced its pods since.
func (g *gathering) runsWith(ctx context.Context, csv *operators.ClusterServiceVersion, config *operators.SubscriptionConfig) bool {
	return !slices.ContainsFunc(csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs, func(d operators.StrategyDeploymentSpec) bool {
		existing, err := g.Objects.Get(ctx, csv.Namespace, facts.ObjectName{Kind: "Deployment", Name: d.Name}, g.Reads.Since)
		return err != nil || existing.OldPods || existing.Refused || !workload.HasConfig(existing.Pod, config)
	})
}
