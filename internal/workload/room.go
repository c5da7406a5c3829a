package workload

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/subgate/subgate/internal/facts"
)

// Demand is the room that a Deployment's new pods need on nodes that run other pods.
type Demand struct {
	// Nodes are those that would take such a pod if they were empty.
	Nodes []*corev1.Node

	requests corev1.ResourceList
	pods     int
}

// DemandOf returns nil if other pods cannot be in the way: the pods request nothing, may preempt others, or take the place of their own.
func DemandOf(s *facts.Install, b *facts.Bundle, w *facts.Workload) *Demand {
	if !RunsPods(b, w) || b.Begun || w.Pod().PriorityClassName != "" {
		return nil
	}
	pod := Admitted(s, b, w)
	d := &Demand{requests: quota.RemoveZeros(Requests(pod))}
	switch existing := Existing(b, w); {
	case existing.State == facts.Absent:
		d.pods = Needed(w)
	case existing.State == facts.Present && Surges(w):
		d.pods = 1
	}
	if d.pods == 0 || len(d.requests) == 0 {
		return nil
	}
	d.Nodes = slices.DeleteFunc(MatchingNodes(s.Nodes.Value, &pod.Spec), func(node *corev1.Node) bool { return obstacleOn(node, pod, d.requests) != Obstacle{} })
	return d
}

// Requests returns what the scheduler counts a pod for.
func Requests(pod *corev1.Pod) corev1.ResourceList {
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

// Unmet names a resource that has run out before all the pods have a place, or is empty. It counts only the nodes whose use is given.
func (d *Demand) Unmet(use map[string]corev1.ResourceList) corev1.ResourceName {
	placed, short := 0, corev1.ResourceName("")
	for _, node := range d.Nodes {
		for used, known := use[node.Name]; known && placed < d.pods; placed++ {
			used = quota.Add(used, d.requests)
			if fits, exceeded := quota.LessThanOrEqual(quota.Mask(used, resourceNames(d.requests)), node.Status.Allocatable); !fits {
				short = slices.Min(exceeded)
				break
			}
		}
	}
	if placed == d.pods {
		return ""
	}
	return short
}
