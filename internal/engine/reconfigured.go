package engine

import (
	"context"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// gatherReconfigured learns what the pod checks need about an installed operator whose pods do not run with its spec.config yet.
// While there is a bundle to install, spec.config is checked with that one instead.
func (g *gathering) gatherReconfigured(ctx context.Context) {
	s := g.snapshot
	if s.Subject.Kind != facts.SubscriptionSubject || len(s.Bundles) > 0 || len(s.RunningBundles) == 0 || s.Offline {
		return
	}
	installed, config := s.RunningBundles[0].CSV(), g.appliedConfig(ctx, s.Subscription.Spec.Config)
	if !g.configChanged && (config == nil || g.runsWith(ctx, installed, config)) {
		return
	}
	b := &facts.Bundle{Step: facts.Step{Pick: facts.Pick{Name: installed.Name, Reason: facts.Running}, Config: config, Installed: installed}}
	s.Reconfigured = b
	csv, err := g.installed.WithDeployments(ctx, installed)
	b.Content, b.Workloads = toFact(g, "spec.config", &facts.Content{CSV: csv}, err), workload.Build(csv, config)

	apis, err := g.discovery.APIs(ctx, g.reads.Since)
	s.APIs = toFact(g, apisAndCRDs, apis, err)
	g.gatherNodes(ctx, []facts.Bundle{*b})
	s.PodRules = g.podRules(ctx, s.Namespace)
	g.addLookups(ctx, b, podObjects(s.Installing(*b), b))
}

// runsWith reports whether each of the CSV's Deployments has the config, and has replaced its pods since.
func (g *gathering) runsWith(ctx context.Context, csv *operators.ClusterServiceVersion, config *operators.SubscriptionConfig) bool {
	return !slices.ContainsFunc(csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs, func(d operators.StrategyDeploymentSpec) bool {
		existing, err := g.objects.Get(ctx, csv.Namespace, facts.ObjectName{Kind: "Deployment", Name: d.Name}, g.reads.Since)
		return err != nil || existing.OldPods || existing.Refused || !workload.HasConfig(existing.Pod, config)
	})
}
