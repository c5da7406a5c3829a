package workload

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// Placed reports whether the pod rules out any node by its labels or name.
func Placed(pod *corev1.PodSpec) bool {
	return len(pod.NodeSelector) > 0 || RequiresAffinity(pod) || pod.NodeName != ""
}

// RequiresAffinity reports whether the pod has a node affinity that must be met.
func RequiresAffinity(pod *corev1.PodSpec) bool {
	return pod.Affinity != nil && pod.Affinity.NodeAffinity != nil && pod.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil
}

// Matcher returns a test for the nodes that the pod's selector, required affinity and node name allow.
func Matcher(pod *corev1.PodSpec) func(*corev1.Node) bool {
	required := nodeaffinity.NewRequiredNodeAffinity(pod.NodeSelector, pod.Affinity)
	return func(node *corev1.Node) bool {
		// A term that does not parse matches no node, for the scheduler too.
		matches, _ := required.Match(node)
		return matches && (pod.NodeName == "" || pod.NodeName == node.Name)
	}
}

// MatchingNodes returns the nodes that Matcher allows.
func MatchingNodes(nodes []corev1.Node, pod *corev1.PodSpec) (matching []*corev1.Node) {
	matches := Matcher(pod)
	for i := range nodes {
		if matches(&nodes[i]) {
			matching = append(matching, &nodes[i])
		}
	}
	return matching
}
