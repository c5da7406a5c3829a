package workload

import (
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
)

// Obstacle is why the nodes that match a pod cannot take enough of its kind. The zero value means that they can.
type Obstacle struct {
	// Taint is one that the pod does not tolerate.
	Taint *corev1.Taint
	// Resource is one of which the pod asks for more than Most, which is the most that a node has.
	Resource    corev1.ResourceName
	Asked, Most resource.Quantity
	// TopologyKey is a label that the pod must spread over and no node has.
	TopologyKey string
	// Apart names the field that keeps the pods from one another, which leaves room for only Places of them.
	Apart  string
	Places int
}

// stage is how far the pod got on a node.
func (o *Obstacle) stage() int {
	return slices.Index([]bool{o.Taint != nil, o.TopologyKey != "", o.Resource != ""}, true)
}

// Schedule looks for places for a number of Defaulted pods, as if the nodes ran nothing else.
func Schedule(pod *corev1.Pod, count int, nodes []*corev1.Node) Obstacle {
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	apart, domainOf := separation(pod)
	domains := sets.New[string]()
	var nearest Obstacle
	for _, node := range nodes {
		switch obstacle := obstacleOn(node, pod, requests); {
		case obstacle == Obstacle{}:
			if domain, limited := domainOf(node); !limited || domains.Insert(domain).Len() >= count {
				return Obstacle{}
			}
		// A node that the pod may use tells more than one that is set aside for others.
		case obstacle.stage() > nearest.stage() || (obstacle.Resource != "" && obstacle.Resource == nearest.Resource && obstacle.Most.Cmp(nearest.Most) > 0):
			nearest = obstacle
		}
	}
	if domains.Len() > 0 {
		return Obstacle{Apart: apart, Places: domains.Len()}
	}
	return nearest
}

func obstacleOn(node *corev1.Node, pod *corev1.Pod, requests corev1.ResourceList) Obstacle {
	taints := node.Spec.Taints
	if node.Spec.Unschedulable {
		taints = append(slices.Clip(taints), corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	// A pod that names its node never meets the scheduler.
	binding := func(t *corev1.Taint) bool {
		return t.Effect == corev1.TaintEffectNoExecute || (t.Effect == corev1.TaintEffectNoSchedule && pod.Spec.NodeName == "")
	}
	if taint, found := scheduling.FindMatchingUntoleratedTaint(logr.Discard(), taints, pod.Spec.Tolerations, binding, true); found {
		return Obstacle{Taint: &taint}
	}
	for _, spread := range pod.Spec.TopologySpreadConstraints {
		if _, labelled := node.Labels[spread.TopologyKey]; !labelled && spread.WhenUnsatisfiable == corev1.DoNotSchedule {
			return Obstacle{TopologyKey: spread.TopologyKey}
		}
	}
	for _, name := range resourceNames(requests) {
		if asked, has := requests[name], node.Status.Allocatable[name]; asked.Cmp(has) > 0 {
			return Obstacle{Resource: name, Asked: asked, Most: has}
		}
	}
	return Obstacle{}
}

// separation returns the field that keeps a pod from its own kind, and the domain of a node that can hold only one.
func separation(pod *corev1.Pod) (name string, domainOf func(*corev1.Node) (domain string, limited bool)) {
	if affinity := pod.Spec.Affinity; affinity != nil && affinity.PodAntiAffinity != nil {
		for _, term := range affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
			here := (len(term.Namespaces) == 0 && term.NamespaceSelector == nil) || slices.Contains(term.Namespaces, pod.Namespace)
			if err == nil && here && len(term.MatchLabelKeys)+len(term.MismatchLabelKeys) == 0 && selector.Matches(labels.Set(pod.Labels)) {
				return "affinity.podAntiAffinity", func(node *corev1.Node) (string, bool) {
					domain, labelled := node.Labels[term.TopologyKey]
					return domain, labelled
				}
			}
		}
	}
	onHost := slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool {
		return slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort != 0 || pod.Spec.HostNetwork })
	})
	return "hostPort", func(node *corev1.Node) (string, bool) { return node.Name, onHost }
}
