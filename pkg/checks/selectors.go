package checks

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// deploymentSelectors finds an upgrade that changes the one field of a Deployment that cannot change.
// OLM updates a Deployment of the same name in place, and the API server refuses.
func deploymentSelectors(b *facts.Bundle) (findings []Finding) {
	if b.Installed == nil || b.Content.State != facts.Present {
		return nil
	}
	for _, old := range b.Installed.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
		at := slices.IndexFunc(b.Workloads, func(w facts.Workload) bool { return w.Name == old.Name })
		if at < 0 {
			continue
		}
		selector, wanted := old.Spec.Selector, b.Workloads[at].Selector
		switch existing := workload.Existing(b, &b.Workloads[at]); {
		case existing.State == facts.Present:
			selector = existing.Value.Selector
		case existing.State == facts.Absent && b.Begun:
			// Only until the new CSV exists does OLM bring the old Deployment back.
			continue
		}
		if !equality.Semantic.DeepEqual(selector, wanted) {
			findings = append(findings, Finding{
				Code: DeploymentSelectorChanged, Class: Broken, Culprit: old.Name,
				Summary: fmt.Sprintf("%s changes the selector of deployment %q from %s to %s, which Kubernetes refuses",
					b.Describe(), old.Name, metav1.FormatLabelSelector(selector), metav1.FormatLabelSelector(wanted)),
				Fix: "wait for another release, or let this one in and then delete that Deployment, whose pods stop",
			})
		}
	}
	return findings
}
