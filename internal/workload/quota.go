package workload

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quota "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"
)

// The prefixes under which a quota names a container's resources.
const (
	requestsPrefix = "requests."
	limitsPrefix   = "limits."
)

// ComputeResources are those that every container must set once a quota has them.
var ComputeResources = []corev1.ResourceName{
	corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceRequestsCPU, corev1.ResourceRequestsMemory, corev1.ResourceLimitsCPU, corev1.ResourceLimitsMemory,
}

func containerResource(inQuota corev1.ResourceName) (name corev1.ResourceName, isLimit bool) {
	bare, isLimit := strings.CutPrefix(strings.TrimPrefix(string(inQuota), requestsPrefix), limitsPrefix)
	return corev1.ResourceName(bare), isLimit
}

// Unspecified returns what the quota insists on and a Defaulted pod leaves out, with the containers that do.
func Unspecified(pod *corev1.Pod, q *corev1.ResourceQuota) (names []corev1.ResourceName, containers []string) {
	if resourcehelper.IsPodLevelResourcesSet(pod) {
		return nil, nil
	}
	for _, required := range resourceNames(quota.Mask(q.Spec.Hard, ComputeResources)) {
		name, isLimit := containerResource(required)
		for _, c := range Containers(&pod.Spec, nil) {
			list := c.Resources.Requests
			if isLimit {
				list = c.Resources.Limits
			}
			if _, set := list[name]; !set {
				names, containers = append(names, required), append(containers, c.Name)
			}
		}
	}
	slices.Sort(containers)
	return slices.Compact(names), slices.Compact(containers)
}

// PodUsage returns what a number of such pods count against a quota.
func PodUsage(pod *corev1.Pod, count int) corev1.ResourceList {
	usage := ObjectUsage("pods", 1)
	for name, value := range resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}) {
		usage[name], usage[requestsPrefix+name] = value, value
	}
	for name, value := range resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{}) {
		usage[limitsPrefix+name] = value
	}
	for name, value := range usage {
		value = value.DeepCopy()
		value.Mul(int64(count))
		usage[name] = value
	}
	return usage
}

// ObjectUsage is that for objects of a resource, such as "jobs.batch". A quota may name a core one with or without "count/".
func ObjectUsage(name string, count int) corev1.ResourceList {
	quantity := *resource.NewQuantity(int64(count), resource.DecimalSI)
	return corev1.ResourceList{corev1.ResourceName(name): quantity, corev1.ResourceName("count/" + name): quantity}
}

// Exceeded returns the resources of which the quota has too little left.
func Exceeded(q *corev1.ResourceQuota, usage corev1.ResourceList) []corev1.ResourceName {
	usage = quota.RemoveZeros(usage)
	_, names := quota.LessThanOrEqual(quota.Mask(quota.Add(q.Status.Used, usage), resourceNames(usage)), q.Spec.Hard)
	slices.Sort(names)
	return names
}

// Scoped reports whether the quota counts only some pods, and no other objects.
func Scoped(q *corev1.ResourceQuota) bool { return len(scopes(q)) > 0 }

func scopes(q *corev1.ResourceQuota) []corev1.ScopedResourceSelectorRequirement {
	all := slices.Clone(ptr.Deref(q.Spec.ScopeSelector, corev1.ScopeSelector{}).MatchExpressions)
	for _, scope := range q.Spec.Scopes {
		all = append(all, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	return all
}

// Counts reports whether the quota applies to a Defaulted pod.
func Counts(q *corev1.ResourceQuota, pod *corev1.Pod) bool {
	return !slices.ContainsFunc(scopes(q), func(scope corev1.ScopedResourceSelectorRequirement) bool { return !inScope(pod, scope) })
}

func inScope(pod *corev1.Pod, scope corev1.ScopedResourceSelectorRequirement) bool {
	switch class := pod.Spec.PriorityClassName; scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating:
		return (pod.Spec.ActiveDeadlineSeconds != nil) == (scope.ScopeName == corev1.ResourceQuotaScopeTerminating)
	case corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort:
		return isBestEffort(pod) == (scope.ScopeName == corev1.ResourceQuotaScopeBestEffort)
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		return slices.ContainsFunc(affinityTerms(pod.Spec.Affinity), func(t corev1.PodAffinityTerm) bool { return len(t.Namespaces) > 0 || t.NamespaceSelector != nil })
	case corev1.ResourceQuotaScopePriorityClass:
		if scope.Operator == corev1.ScopeSelectorOpIn || scope.Operator == corev1.ScopeSelectorOpNotIn {
			return slices.Contains(scope.Values, class) == (scope.Operator == corev1.ScopeSelectorOpIn)
		}
		return (class != "") == (scope.Operator == corev1.ScopeSelectorOpExists)
	}
	return false
}

func isBestEffort(pod *corev1.Pod) bool {
	return quota.IsZero(quota.Mask(PodUsage(pod, 1), ComputeResources))
}

func affinityTerms(affinity *corev1.Affinity) []corev1.PodAffinityTerm {
	all := ptr.Deref(affinity, corev1.Affinity{})
	near, far := ptr.Deref(all.PodAffinity, corev1.PodAffinity{}), ptr.Deref(all.PodAntiAffinity, corev1.PodAntiAffinity{})
	terms := slices.Concat(near.RequiredDuringSchedulingIgnoredDuringExecution, far.RequiredDuringSchedulingIgnoredDuringExecution)
	for _, weighted := range slices.Concat(near.PreferredDuringSchedulingIgnoredDuringExecution, far.PreferredDuringSchedulingIgnoredDuringExecution) {
		terms = append(terms, weighted.PodAffinityTerm)
	}
	return terms
}
