package checks

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// matchingNodes finds an operator pod that no node can run. It is only advice, since an autoscaler may add the node.
func matchingNodes(s *facts.Snapshot, b *facts.Bundle) (findings []Finding) {
	nodes, known := s.Nodes.Get()
	for i := range b.Workloads {
		w := &b.Workloads[i]
		if known && !w.ScaledDown() && workload.Placed(w.Pod()) && len(workload.MatchingNodes(nodes, w.Pod())) == 0 {
			findings = append(findings, Finding{
				Code: NoMatchingNode, Class: Advisory, Culprit: w.Name,
				Summary: fmt.Sprintf("no node matches the %s of deployment %q in %s", placementRule(w.Pod()), w.Name, b.Describe()),
				Fix:     "label a node, or change spec.config",
			})
		}
	}
	return findings
}

func placementRule(pod *corev1.PodSpec) string {
	var rules []string
	if len(pod.NodeSelector) > 0 {
		rules = append(rules, fmt.Sprintf("node selector (%s)", labels.Set(pod.NodeSelector)))
	}
	if workload.RequiresAffinity(pod) {
		rules = append(rules, "node affinity")
	}
	if pod.NodeName != "" {
		rules = append(rules, "nodeName")
	}
	return strings.Join(rules, " and ")
}
