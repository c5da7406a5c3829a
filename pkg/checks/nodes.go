package checks

import (
	"fmt"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/subgate/subgate/internal/facts"
)

// matchingNodes finds an operator pod that no node can run. It is only advice, since an autoscaler may add the node.
func matchingNodes(s *facts.Snapshot) []Finding {
	var findings []Finding
	for i := range s.Bundles {
		b := &s.Bundles[i]
		csv := b.CSV()
		if csv == nil {
			continue
		}
		var config *operators.SubscriptionConfig
		if b.Reason == facts.Subscribed {
			config = s.Subscription.Spec.Config
		}
		for _, deployment := range csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
			if eligible, counted := b.EligibleNodes[deployment.Name]; !counted || eligible > 0 {
				continue
			}
			if rule := placementRule(&deployment.Spec.Template.Spec, config); rule != "" {
				findings = append(findings, Finding{
					Code: NoMatchingNode, Class: Advisory, Bundle: b.Name,
					Summary: fmt.Sprintf("no node matches the %s of deployment %q in %s", rule, deployment.Name, describeBundle(b)),
					Fix:     "label a node, or change spec.config",
				})
			}
		}
	}
	return findings
}

func placementRule(pod *corev1.PodSpec, config *operators.SubscriptionConfig) string {
	selector, affinity := pod.NodeSelector, pod.Affinity
	if config != nil && config.NodeSelector != nil {
		selector = config.NodeSelector
	}
	if config != nil && config.Affinity != nil && config.Affinity.NodeAffinity != nil {
		affinity = config.Affinity
	}
	required := affinity != nil && affinity.NodeAffinity != nil && affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil
	switch {
	case len(selector) > 0 && required:
		return fmt.Sprintf("node selector (%s) and node affinity", labels.Set(selector))
	case len(selector) > 0:
		return fmt.Sprintf("node selector (%s)", labels.Set(selector))
	case required:
		return "node affinity"
	}
	return ""
}
