package workload

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/facts"
)

// RunsPods is false for a bundle whose manifests are unknown, since a catalog's copy of a CSV may be cut down, and for one that is only passed through.
func RunsPods(b *facts.Bundle, w *facts.Workload) bool {
	return b.Content.State == facts.Present && !b.Passing && !w.ScaledDown() && len(w.Pod().Containers) > 0
}

// Existing returns the cluster's Deployment of that name.
func Existing(b *facts.Bundle, w *facts.Workload) facts.Fact[facts.Existing] {
	return b.Found(facts.ObjectName{Kind: "Deployment", Name: w.Name})
}

// Admitted returns one of the Deployment's pods as the API server would store it.
func Admitted(s *facts.Install, b *facts.Bundle, w *facts.Workload) *corev1.Pod {
	pod := Defaulted(w.Pod(), s.PodRules.LimitRanges.Value)
	pod.Namespace, pod.Labels = s.Subject.Namespace, w.Template.Labels
	class := b.Found(facts.ObjectName{Kind: "RuntimeClass", Name: ptr.Deref(pod.Spec.RuntimeClassName, "")}).Value
	if class.Overhead != nil {
		pod.Spec.Overhead = class.Overhead.PodFixed
	}
	if class.Scheduling != nil {
		pod.Spec.NodeSelector = labels.Merge(pod.Spec.NodeSelector, class.Scheduling.NodeSelector)
		pod.Spec.Tolerations = slices.Concat(pod.Spec.Tolerations, class.Scheduling.Tolerations)
	}
	pod.Spec = *Place(&pod.Spec, &s.PodRules.Placement.Value)
	return pod
}

// NonRoot reports whether the kubelet refuses to run the container as root, and gives the user that its spec sets, if any.
func NonRoot(pod *corev1.PodSpec, c *corev1.Container) (required bool, user *int64) {
	ofPod, own := ptr.Deref(pod.SecurityContext, corev1.PodSecurityContext{}), ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
	return ptr.Deref(cmp.Or(own.RunAsNonRoot, ofPod.RunAsNonRoot), false), cmp.Or(own.RunAsUser, ofPod.RunAsUser)
}
