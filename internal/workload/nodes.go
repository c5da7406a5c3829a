package workload

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
func Matcher(pod *corev1.PodSpec) func(name string, labels map[string]string) bool {
	required := nodeaffinity.NewRequiredNodeAffinity(pod.NodeSelector, pod.Affinity)
	return func(name string, labels map[string]string) bool {
		// A term that does not parse matches no node, for the scheduler too.
		matches, _ := required.Match(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}})
		return matches && (pod.NodeName == "" || pod.NodeName == name)
	}
}

// MatchingNodes returns the nodes that Matcher allows.
func MatchingNodes(nodes []corev1.Node, pod *corev1.PodSpec) (matching []*corev1.Node) {
	placed, matches := Placed(pod), Matcher(pod)
	for i := range nodes {
		if !placed || matches(nodes[i].Name, nodes[i].Labels) {
			matching = append(matching, &nodes[i])
		}
	}
	return matching
}
