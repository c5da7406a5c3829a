package checks

import (
	"fmt"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/install"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/workload"
)

// Scaled to zero, a Deployment is available, so that OLM looks at its hash. With none, OLM writes it anew, replicas included.
const rewriteDeployment = `{"metadata":{"labels":{"` + install.DeploymentSpecHashLabelKey + `":null}},"spec":{"replicas":0}}`

// unappliedConfig finds a Deployment that is stuck on a fault which spec.config removes. OLM compares only an available one with what it
// should be. It made this one before spec.config was changed, or, in a race, before the Subscription named the CSV.
func unappliedConfig(s *facts.Snapshot, b *facts.Bundle, w *facts.Workload) []Finding {
	existing, csv := existingDeployment(b, w).Value, facts.FindCSV(s.CSVs.Value, b.Name)
	if b.Reason != facts.Subscribed || existing.Pod == nil || existing.Available || csv == nil || !hasMadeDeployments(csv) {
		return nil
	}
	stuck := *w
	stuck.Template.Spec = *existing.Pod
	if existing.OldPods && b.Installed == nil {
		// After its timeout OLM does update the Deployment, but the anti-affinity of the first pods still keeps the new ones out.
		for _, bare := range workload.Build(b.CSV(), nil) {
			if bare.Name == w.Name {
				stuck.Pod().Affinity = bare.Pod().Affinity
			}
		}
	}
	remaining := podFaults(s, b, w)
	for _, fault := range podFaults(s, b, &stuck) {
		if !slices.ContainsFunc(remaining, fault.SameFault) {
			return []Finding{{
				Code: ConfigNotApplied, Class: Advisory, Detail: fault.Summary + ".",
				Summary: "OLM has not applied spec.config to a stuck deployment",
				Fix:     fmt.Sprintf("run: kubectl -n %s patch deploy %s -p '%s'", text.Quote(s.Namespace), text.Quote(w.Name), rewriteDeployment),
			}}
		}
	}
	return nil
}

// hasMadeDeployments tells a CSV's own Deployments from those that it is still to take over.
func hasMadeDeployments(csv *operators.ClusterServiceVersion) bool {
	return csv.Status.Phase == operators.CSVPhaseInstalling || csv.Status.Phase == operators.CSVPhaseFailed && csv.Status.Reason == operators.CSVReasonInstallCheckFailed
}

// podFaults returns what would keep the pods from running if the bundle had only this Deployment.
func podFaults(s *facts.Snapshot, b *facts.Bundle, w *facts.Workload) (findings []Finding) {
	alone := s.Installing(*b)
	alone.Bundles[0].Workloads = []facts.Workload{*w}
	for _, check := range podChecks {
		findings = append(findings, check(alone)...)
	}
	return findings
}
