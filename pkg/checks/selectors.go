package checks

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/facts"
)

// deploymentSelectors finds an upgrade that changes the one field of a Deployment that cannot change.
// OLM updates a Deployment of the same name in place, and the API server refuses.
func deploymentSelectors(b *facts.Bundle) (findings []Finding) {
	if b.Installed == nil || b.Content.State != facts.Present {
		return nil
	}
	for _, old := range b.Installed.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
		at := slices.IndexFunc(b.Workloads, func(w facts.Workload) bool { return w.Name == old.Name })
		if at >= 0 && !equality.Semantic.DeepEqual(old.Spec.Selector, b.Workloads[at].Selector) {
			findings = append(findings, Finding{
				Code: DeploymentSelectorChanged, Class: Broken, Culprit: old.Name,
				Summary: fmt.Sprintf("%s changes the selector of deployment %q from %s to %s, which Kubernetes refuses",
					b.Describe(), old.Name, metav1.FormatLabelSelector(old.Spec.Selector), metav1.FormatLabelSelector(b.Workloads[at].Selector)),
				Fix: "wait for a release that keeps the selector or renames the deployment",
			})
		}
	}
	return findings
}
