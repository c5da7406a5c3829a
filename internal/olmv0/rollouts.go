package olmv0

import (
	"context"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// gatherRollouts learns how the Subscription's own Deployments run, and those of any upgrade that is under way beside it.
func (g *gathering) gatherRollouts(ctx context.Context, configChanged bool) {
	s, status := g.Snapshot, &g.Snapshot.Subscription.Status
	s.Rollouts.Gap = facts.NotNeeded()
	isOwn := func(csv string) bool { return csv == status.CurrentCSV || csv == status.InstalledCSV }
	var csvs []string
	for i := range s.CSVs.Value {
		if csv := &s.CSVs.Value[i]; isOwn(csv.Name) || facts.FindCSV(s.CSVs.Value, csv.Spec.Replaces) != nil {
			csvs = append(csvs, csv.Name)
		}
	}
	if len(csvs) == 0 || s.Offline || (!s.Outages && !configChanged) {
		return
	}
	// A pod that crashes can be available in between. The annotation proves nothing, but says where to look.
	suspect := g.Workstation || s.Subscription.Annotations[v1alpha1.DownAnnotation] != ""
	deployments, err := cluster.OperatorDeployments(ctx, g.Reads, s.Subject.Namespace)
	var rollouts []facts.Rollout
	for i := range deployments {
		if d := &deployments[i]; err == nil && slices.Contains(csvs, d.Labels[cluster.OwnerLabel]) {
			var r facts.Rollout
			r, err = g.Rollout(ctx, d, suspect)
			r.Stopped = ptr.Deref(d.Spec.Replicas, 1) == 0 && wantsPods(facts.FindCSV(s.CSVs.Value, r.Bundle), d.Name)
			r.LacksConfig = isOwn(r.Bundle) && workload.TroubleOf(&r, s.Now).What != "" && g.lacksConfig(ctx, r.Name)
			rollouts = append(rollouts, r)
		}
	}
	s.Rollouts = engine.ToFact(g, "whether operators run", rollouts, err)
}

func wantsPods(csv *operators.ClusterServiceVersion, deployment string) bool {
	return slices.ContainsFunc(csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs, func(d operators.StrategyDeploymentSpec) bool {
		return d.Name == deployment && ptr.Deref(d.Spec.Replicas, 1) > 0
	})
}

func (g *gathering) lacksConfig(ctx context.Context, deployment string) bool {
	step := facts.Step{Config: g.Snapshot.Subscription.Spec.Config}
	if step.Config == nil {
		return false
	}
	g.applyConfig(ctx, &step)
	existing, err := g.Objects.Get(ctx, g.Snapshot.Subject.Namespace, facts.ObjectName{Kind: "Deployment", Name: deployment}, g.Reads.Since)
	return err == nil && !workload.HasConfig(existing.Pod, step.Config)
}
