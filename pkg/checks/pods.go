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

// A podCheck reads one Deployment that has pods to run.
type podCheck func(*facts.Snapshot, *facts.Bundle, *facts.Workload) []Finding

// ofEachPod passes over a bundle whose manifests are unknown, since a catalog's copy of a CSV may be cut down.
func ofEachPod(inner podCheck) check {
	return ofEachBundle(func(s *facts.Snapshot, b *facts.Bundle) (findings []Finding) {
		for i := range b.Workloads {
			if w := &b.Workloads[i]; runsPods(b, w) {
				for _, f := range inner(s, b, w) {
					f.Culprit = w.Name + "/" + f.Culprit
					findings = append(findings, f)
				}
			}
		}
		return findings
	})
}

func runsPods(b *facts.Bundle, w *facts.Workload) bool {
	return b.Content.State == facts.Present && !w.ScaledDown() && len(w.Pod().Containers) > 0
}

func existingDeployment(b *facts.Bundle, w *facts.Workload) facts.Fact[facts.Existing] {
	return b.Found(facts.ObjectName{Kind: "Deployment", Name: w.Name})
}

// begun reports whether the Deployments on the cluster may be the bundle's new ones: OLM has created its CSV, or applied its new spec.config.
func begun(s *facts.Snapshot, b *facts.Bundle) bool {
	if b.Reason == facts.Running {
		return slices.ContainsFunc(b.Lookups, func(l facts.Lookup) bool { return l.Found.Value.OldPods || l.Found.Value.Refused })
	}
	return facts.FindCSV(s.CSVs.Value, b.Name) != nil
}

// admittedPod returns one of the Deployment's pods as the API server would store it.
func admittedPod(s *facts.Snapshot, b *facts.Bundle, w *facts.Workload) *corev1.Pod {
	pod := workload.Defaulted(w.Pod(), s.PodRules.LimitRanges.Value)
	pod.Namespace, pod.Labels = s.Namespace, w.Template.Labels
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

// setConfig words a fix in spec.config. A dependency has no Subscription until OLM makes one.
func setConfig(b *facts.Bundle, name string, value any) string {
	fix := fmt.Sprintf("set spec.config.%s: %s", name, asYAML(value))
	if b.Reason == facts.Dependency {
		return fmt.Sprintf("subscribe to %s yourself and %s", b.Package, fix)
	}
	return fix
}
