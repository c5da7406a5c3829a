package workload

import (
	"encoding/json"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/facts"
)

// The annotations by which a namespace places its pods. The first is OpenShift's, and the others belong to the
// admission plugins PodNodeSelector and PodTolerationRestriction, which OpenShift turns on.
const (
	ProjectSelectorAnnotation    = "openshift.io/node-selector"
	NodeSelectorAnnotation       = "scheduler.alpha.kubernetes.io/node-selector"
	TolerationsAnnotation        = "scheduler.alpha.kubernetes.io/defaultTolerations"
	AllowedTolerationsAnnotation = "scheduler.alpha.kubernetes.io/tolerationsWhitelist"
)

// PlacementAnnotations lists them all.
var PlacementAnnotations = []string{ProjectSelectorAnnotation, NodeSelectorAnnotation, TolerationsAnnotation, AllowedTolerationsAnnotation}

// PlacementOf reads a namespace's annotations. clusterDefault is the defaultNodeSelector of OpenShift's Scheduler.
func PlacementOf(annotations map[string]string, openShift bool, clusterDefault string) facts.Placement {
	p := facts.Placement{OpenShift: openShift}
	// Even an empty selector overrides the ones below it.
	setting := NodeSelectorAnnotation
	selector, set := annotations[setting]
	if !set && openShift {
		setting = ProjectSelectorAnnotation
		selector, set = annotations[setting]
	}
	if set {
		p.Annotation = setting
	} else {
		setting, selector = "defaultNodeSelector", clusterDefault
	}
	var err error
	p.NodeSelector, err = labels.ConvertSelectorToLabelsMap(selector)
	if err != nil {
		p.NodeSelector, p.Malformed = nil, setting
	}
	parse := func(key string) (tolerations []corev1.Toleration) {
		if value := annotations[key]; value != "" && json.Unmarshal([]byte(value), &tolerations) != nil {
			p.Malformed = key
		}
		return tolerations
	}
	p.Tolerations, p.AllowedTolerations = parse(TolerationsAnnotation), parse(AllowedTolerationsAnnotation)
	return p
}

// Place returns the pod with the namespace's node selector and tolerations. It shares all else with pod.
func Place(pod *corev1.PodSpec, p *facts.Placement) *corev1.PodSpec {
	if len(p.NodeSelector)+len(p.Tolerations) == 0 {
		return pod
	}
	placed := *pod
	placed.NodeSelector, placed.Tolerations = labels.Merge(p.NodeSelector, pod.NodeSelector), slices.Concat(pod.Tolerations, p.Tolerations)
	return &placed
}

// ConflictingLabel returns a label of which the pod asks another value than its namespace does, or "".
func ConflictingLabel(pod *corev1.PodSpec, p *facts.Placement) string {
	for _, key := range slices.Sorted(maps.Keys(p.NodeSelector)) {
		if value, set := pod.NodeSelector[key]; set && value != p.NodeSelector[key] {
			return key
		}
	}
	return ""
}

// ForbiddenToleration returns a toleration of an Admitted pod that its namespace does not allow, or nil. It may be one that the API server adds.
func ForbiddenToleration(pod *corev1.Pod, p *facts.Placement) *corev1.Toleration {
	if len(p.AllowedTolerations) == 0 {
		return nil
	}
	all := slices.Clone(pod.Spec.Tolerations)
	// The namespace's tolerations come last, and only after these two.
	own := all[:len(all)-len(p.Tolerations)]
	for _, key := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		if !slices.ContainsFunc(own, func(t corev1.Toleration) bool {
			return (t.Key == key || t.Key == "") && (t.Effect == corev1.TaintEffectNoExecute || t.Effect == "")
		}) {
			all = append(all, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))})
		}
	}
	if !isBestEffort(pod) {
		all = append(all, corev1.Toleration{Key: corev1.TaintNodeMemoryPressure, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
	}
	for i := range all {
		if !slices.ContainsFunc(p.AllowedTolerations, func(allowed corev1.Toleration) bool { return covers(&allowed, &all[i]) }) {
			return &all[i]
		}
	}
	return nil
}

// covers reports whether one toleration tolerates all that another does, for as long.
func covers(wide, narrow *corev1.Toleration) bool {
	anyValue := wide.Operator == corev1.TolerationOpExists
	sameValue := narrow.Operator == corev1.TolerationOpEqual && narrow.Value == wide.Value
	longEnough := wide.Effect != corev1.TaintEffectNoExecute || ptr.Deref(narrow.TolerationSeconds, math.MaxInt64) <= ptr.Deref(wide.TolerationSeconds, math.MaxInt64)
	return equality.Semantic.DeepEqual(wide, narrow) ||
		((wide.Key == narrow.Key || (wide.Key == "" && anyValue)) && (wide.Effect == "" || wide.Effect == narrow.Effect) && longEnough && (anyValue || sameValue))
}
