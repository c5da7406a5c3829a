package checks

import (
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// unappliedConfig finds a Deployment that is stuck on a fault which spec.config removes. OLM compares only an available one with what it
// should be. It made this one before spec.config was changed, or, in a race, before the Subscription named the CSV.
func unappliedConfig(s *facts.Snapshot, b *facts.Bundle) []Finding {
	if csv := facts.FindCSV(s.CSVs.Value, b.Name); b.Reason != facts.Subscribed || csv == nil || !hasMadeDeployments(csv) {
		return nil
	}
	return ofEachWorkload(b, func(w *facts.Workload) []Finding { return stuckWithoutConfig(&s.Install, b, w) })
}

func stuckWithoutConfig(s *facts.Install, b *facts.Bundle, w *facts.Workload) []Finding {
	existing := workload.Existing(b, w).Value
	if existing.Pod == nil || existing.Available {
		return nil
	}
	stuck := *w
	stuck.Template.Spec = *existing.Pod
	if existing.OldPods && b.Installed == nil {
		// After its timeout OLM does update the Deployment, but the anti-affinity of the first pods still keeps the new ones out.
		for _, bare := range b.Render(b.CSV(), nil) {
			if bare.Name == w.Name {
				stuck.Pod().Affinity = bare.Pod().Affinity
			}
		}
	}
	remaining := podFaults(s, b, w)
	for _, fault := range podFaults(s, b, &stuck) {
		if !slices.ContainsFunc(remaining, fault.SameFault) {
			return []Finding{configNotApplied(s, fault.Summary)}
		}
	}
	return nil
}

func configNotApplied(s *facts.Install, fault string) Finding {
	return Finding{Code: ConfigNotApplied, Class: Advisory, Summary: "OLM has not applied spec.config to a stuck deployment", Detail: fault + ".", Fix: command("repair", s)}
}

// hasMadeDeployments tells a CSV's own Deployments from those that it is still to take over.
func hasMadeDeployments(csv *operators.ClusterServiceVersion) bool {
	return csv.Status.Phase == operators.CSVPhaseInstalling || (csv.Status.Phase == operators.CSVPhaseFailed && csv.Status.Reason == operators.CSVReasonInstallCheckFailed)
}

// podFaults returns what would keep the pods from running if the bundle had only this Deployment.
func podFaults(s *facts.Install, b *facts.Bundle, w *facts.Workload) []Finding {
	s = s.Only(*b)
	s.Bundles[0].Workloads = []facts.Workload{*w}
	return podFindings(s)
}
