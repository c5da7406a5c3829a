package workload

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quota "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"
)

// resourceNames returns the names in any of the lists, in order.
func resourceNames(lists ...corev1.ResourceList) (names []corev1.ResourceName) {
	for _, list := range lists {
		names = slices.AppendSeq(names, maps.Keys(list))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// fill returns a new list with what the first lacks taken from the others, in turn.
func fill(lists ...corev1.ResourceList) corev1.ResourceList {
	filled := corev1.ResourceList{}
	for _, list := range slices.Backward(lists) {
		maps.Copy(filled, list)
	}
	return filled
}

// Defaulted returns the pod with the requests and limits that the API server and the LimitRanges give it. It shares all else with spec.
func Defaulted(spec *corev1.PodSpec, ranges []corev1.LimitRange) *corev1.Pod {
	pod := &corev1.Pod{Spec: *spec}
	pod.Spec.Containers, pod.Spec.InitContainers = slices.Clone(spec.Containers), slices.Clone(spec.InitContainers)
	for _, c := range Containers(&pod.Spec, nil) {
		resources := &c.Resources
		resources.Requests = fill(resources.Requests, resources.Limits)
		for i := range ranges {
			for _, item := range ranges[i].Spec.Limits {
				if item.Type == corev1.LimitTypeContainer {
					// A stored LimitRange has these fallbacks written out, but a manifest does not.
					resources.Limits = fill(resources.Limits, item.Default, item.Max)
					resources.Requests = fill(resources.Requests, item.DefaultRequest, item.Default, item.Max, item.Min)
				}
			}
		}
	}
	return pod
}

// Breach is one way in which a pod is outside a LimitRange.
type Breach struct {
	// Container is empty when it is the pod's total that is outside.
	Container string
	// Problem is worded like "limits.cpu 4 is above the maximum of 2".
	Problem string
}

// Breaches compares a Defaulted pod with one LimitRange.
func Breaches(pod *corev1.Pod, limits *corev1.LimitRange) (breaches []Breach) {
	for i := range limits.Spec.Limits {
		switch item := &limits.Spec.Limits[i]; item.Type {
		case corev1.LimitTypeContainer:
			for _, c := range Containers(&pod.Spec, nil) {
				if problem := outside(item, c.Resources.Requests, c.Resources.Limits); problem != "" {
					breaches = append(breaches, Breach{c.Name, problem})
				}
			}
		case corev1.LimitTypePod:
			options := resourcehelper.PodResourcesOptions{ExcludeOverhead: true}
			if problem := outside(item, resourcehelper.PodRequests(pod, options), resourcehelper.PodLimits(pod, options)); problem != "" {
				breaches = append(breaches, Breach{Problem: problem})
			}
		}
	}
	return breaches
}

func outside(item *corev1.LimitRangeItem, requests, limits corev1.ResourceList) string {
	for _, name := range resourceNames(item.Min, item.Max, item.MaxLimitRequestRatio, item.Default) {
		request, requested := requests[name]
		limit, limited := limits[name]
		least, hasLeast := item.Min[name]
		most, hasMost := item.Max[name]
		ratio, hasRatio := item.MaxLimitRequestRatio[name]
		switch {
		case (hasLeast || hasRatio) && !requested:
			return fmt.Sprintf("requests.%s is not set", name)
		case (hasMost || hasRatio) && !limited:
			return fmt.Sprintf("limits.%s is not set", name)
		case hasLeast && request.Cmp(least) < 0:
			return fmt.Sprintf("requests.%s %s is below the minimum of %s", name, &request, &least)
		case hasMost && limit.Cmp(most) > 0:
			return fmt.Sprintf("limits.%s %s is above the maximum of %s", name, &limit, &most)
		case hasMost && request.Cmp(most) > 0:
			return fmt.Sprintf("requests.%s %s is above the maximum of %s", name, &request, &most)
		case item.Type == corev1.LimitTypeContainer && limited && request.Cmp(limit) > 0:
			return fmt.Sprintf("requests.%s %s is above the default limit of %s", name, &request, &limit)
		case hasRatio && (request.IsZero() || float64(limit.MilliValue())/float64(request.MilliValue())*1000 > float64(ratio.MilliValue())):
			return fmt.Sprintf("limits.%s %s is more than %s times the request of %s", name, &limit, &ratio, &request)
		}
	}
	return ""
}

// Fitting returns resources for every container of a Defaulted pod, as spec.config gives them: those of its first one,
// moved inside the LimitRanges, and with a modest value for each of the unset ones that a quota insists on.
func Fitting(pod *corev1.Pod, ranges []corev1.LimitRange, unset []corev1.ResourceName) corev1.ResourceRequirements {
	first := pod.Spec.Containers[0].Resources
	requests, limits := fill(first.Requests), fill(first.Limits)
	modest := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("256Mi")}
	for _, required := range unset {
		name, isLimit := containerResource(required)
		requests = fill(requests, quota.Mask(modest, []corev1.ResourceName{name}))
		if isLimit {
			limits = fill(limits, quota.Mask(quota.Max(requests, modest), []corev1.ResourceName{name}))
		}
	}
	for i := range ranges {
		for _, item := range ranges[i].Spec.Limits {
			if item.Type != corev1.LimitTypeContainer {
				continue
			}
			requests = quota.Max(requests, item.Min)
			limits = quota.Max(limits, quota.Mask(requests, resourceNames(limits)))
			for name, most := range item.Max {
				for _, list := range []corev1.ResourceList{requests, limits} {
					if value := list[name]; value.Cmp(most) > 0 {
						list[name] = most
					}
				}
			}
			requests = fill(quota.Mask(limits, resourceNames(item.MaxLimitRequestRatio)), requests)
		}
	}
	return corev1.ResourceRequirements{Requests: requests, Limits: limits}
}
