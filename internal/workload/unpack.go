package workload

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	psapi "k8s.io/pod-security-admission/api"

	"github.com/subgate/subgate/internal/facts"
)

// UnpackPod returns what admission looks at in the pod with which OLM unpacks a bundle image.
func UnpackPod(setsUser bool) *corev1.PodTemplateSpec {
	container := func(name string) corev1.Container {
		return corev1.Container{
			Name: name,
			Resources: corev1.ResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("50Mi")},
			},
			SecurityContext: &corev1.SecurityContext{AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}}},
		}
	}
	return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		InitContainers:  []corev1.Container{container("util"), container("pull")},
		Containers:      []corev1.Container{container("extract")},
		SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: &setsUser, SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}},
	}}
}

// UnpacksUnderRestriction reports whether the unpack pod's admission depends on OLM's flags.
// OLM is installed with flags that suit the global namespace, and on OpenShift an SCC gives the pod its user.
func UnpacksUnderRestriction(s *facts.Snapshot, b *facts.Bundle) bool {
	return b.Catalog.Namespace != s.GlobalNamespace.Value && EnforcedLevel(b.UnpackRules.Labels.Value).Level == psapi.LevelRestricted && !s.OnOpenShift()
}
