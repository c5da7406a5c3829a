package workload

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	psapi "k8s.io/pod-security-admission/api"
	pspolicy "k8s.io/pod-security-admission/policy"
)

var podSecurity = sync.OnceValue(func() pspolicy.Evaluator {
	evaluator, err := pspolicy.NewEvaluator(pspolicy.DefaultChecks(), nil)
	utilruntime.Must(err)
	return evaluator
})

// EnforcedLevel returns the Pod Security level that a namespace's labels enforce. Without a label the API server's
// own default holds, which cannot be read, and which is privileged unless someone has changed it.
func EnforcedLevel(namespaceLabels map[string]string) psapi.LevelVersion {
	// A label that does not parse gives the strictest level, as it does in the API server.
	policy, _ := psapi.PolicyToEvaluate(namespaceLabels, psapi.Policy{Enforce: psapi.LevelVersion{Level: psapi.LevelPrivileged, Version: psapi.LatestVersion()}})
	return policy.Enforce
}

// Violations evaluates a pod with the API server's own checks.
func Violations(template *corev1.PodTemplateSpec, level psapi.LevelVersion) pspolicy.AggregateCheckResult {
	if level.Level == psapi.LevelPrivileged {
		return pspolicy.AggregateCheckResult{Allowed: true}
	}
	// The checks know a volume with no source as an emptyDir only once it has been defaulted.
	spec := template.Spec
	spec.Volumes = slices.DeleteFunc(slices.Clone(spec.Volumes), func(v corev1.Volume) bool { return v.VolumeSource == corev1.VolumeSource{} })
	return pspolicy.AggregateCheckResults(podSecurity().EvaluatePod(level, &template.ObjectMeta, &spec))
}
