package checks

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// podFindings follows each Deployment's pods through admission, scheduling and start.
func podFindings(s *facts.Install) []Finding {
	ofEachPod := func(check func(*facts.Install, *facts.Bundle, *facts.Workload) []Finding) []Finding {
		return ofEachBundle(s, func(b *facts.Bundle) []Finding {
			return ofEachWorkload(b, func(w *facts.Workload) []Finding { return check(s, b, w) })
		})
	}
	return slices.Concat(
		ofEachPod(podReferences), ofEachPod(limitRanges), ofEachPod(podSecurity), ofEachPod(unspecifiedResources), quotaRoom(s),
		ofEachBundle(s, func(b *facts.Bundle) []Finding { return matchingNodes(s, b) }), ofEachPod(schedulable),
	)
}

// ofEachWorkload runs a check on each Deployment that has pods to run.
func ofEachWorkload(b *facts.Bundle, check func(*facts.Workload) []Finding) (findings []Finding) {
	for i := range b.Workloads {
		if w := &b.Workloads[i]; runsPods(b, w) {
			for _, f := range check(w) {
				f.Culprit = w.Name + "/" + f.Culprit
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// runsPods is false for a bundle whose manifests are unknown, since a catalog's copy of a CSV may be cut down.
func runsPods(b *facts.Bundle, w *facts.Workload) bool {
	return b.Content.State == facts.Present && !w.ScaledDown() && len(w.Pod().Containers) > 0
}

func existingDeployment(b *facts.Bundle, w *facts.Workload) facts.Fact[facts.Existing] {
	return b.Found(facts.ObjectName{Kind: "Deployment", Name: w.Name})
}

// admittedPod returns one of the Deployment's pods as the API server would store it.
func admittedPod(s *facts.Install, b *facts.Bundle, w *facts.Workload) *corev1.Pod {
	pod := workload.Defaulted(w.Pod(), s.PodRules.LimitRanges.Value)
	pod.Namespace, pod.Labels = s.Subject.Namespace, w.Template.Labels
	class := b.Found(facts.ObjectName{Kind: "RuntimeClass", Name: ptr.Deref(pod.Spec.RuntimeClassName, "")}).Value
	if class.Overhead != nil {
		pod.Spec.Overhead = class.Overhead.PodFixed
	}
	if class.Scheduling != nil {
		pod.Spec.NodeSelector = labels.Merge(pod.Spec.NodeSelector, class.Scheduling.NodeSelector)
		pod.Spec.Tolerations = slices.Concat(pod.Spec.Tolerations, class.Scheduling.Tolerations)
	}
	return pod
}

// asYAML writes a value on one line, ready to paste. JSON is YAML.
func asYAML(value any) string {
	// Only Kubernetes' own types come here, and those always encode.
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// setConfig words a fix in the subject's config. A dependency has no Subscription until OLM makes one.
func setConfig(s *facts.Install, b *facts.Bundle, name string, value any) string {
	fix := fmt.Sprintf("set %s.%s: %s", s.Subject.Installer.ConfigField, name, asYAML(value))
	if b.Reason == facts.Dependency {
		return fmt.Sprintf("subscribe to %s yourself and %s", b.Package, fix)
	}
	return fix
}
