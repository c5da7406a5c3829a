package checks

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// matchingNodes finds an operator pod that no node can run. It is only advice, since an autoscaler may add the node.
func matchingNodes(s *facts.Install, b *facts.Bundle) (findings []Finding) {
	nodes, known := s.Nodes.Get()
	for i := range b.Workloads {
		w := &b.Workloads[i]
		unplaced := func(pod *corev1.PodSpec) bool {
			return workload.Placed(pod) && len(workload.MatchingNodes(nodes, pod)) == 0
		}
		f, p := Finding{Code: NoMatchingNode, Class: Advisory, Culprit: w.Name}, &s.PodRules.Placement.Value
		switch {
		case !known || b.Passing || w.ScaledDown() || !unplaced(workload.Place(w.Pod(), p)):
			continue
		case unplaced(w.Pod()):
			f.Summary = fmt.Sprintf("no node matches the %s of deployment %q in %s", placementRule(w.Pod()), w.Name, b.Describe())
			f.Fix = "label a node, or change " + s.Subject.Installer.ConfigField
		default:
			f.Summary, f.Fix = fmt.Sprintf("no node that suits deployment %q matches %s", w.Name, describeSelector(p)), "label a node, or "+liftSelector(s)
		}
		findings = append(findings, f)
	}
	return findings
}

func placementRule(pod *corev1.PodSpec) string {
	var rules []string
	if len(pod.NodeSelector) > 0 {
		rules = append(rules, fmt.Sprintf("node selector (%s)", labels.Set(pod.NodeSelector)))
	}
	if workload.RequiresAffinity(pod) {
		rules = append(rules, "node affinity")
	}
	if pod.NodeName != "" {
		rules = append(rules, "nodeName")
	}
	return strings.Join(rules, " and ")
}

// schedulable finds a pod for which the matching nodes have no place. An autoscaler may add one that has.
func schedulable(s *facts.Install, b *facts.Bundle, w *facts.Workload) []Finding {
	report := func(why, fix string) []Finding {
		return []Finding{{Code: PodUnschedulable, Class: Advisory, Fix: fix, Summary: fmt.Sprintf("deployment %q of %s cannot be scheduled: %s", w.Name, b.Describe(), why)}}
	}
	if gates := w.Pod().SchedulingGates; len(gates) > 0 {
		return report(fmt.Sprintf("schedulingGates holds it until something removes %q", gates[0].Name), "install what removes that gate")
	}
	pod, count := workload.Admitted(s, b, w), max(workload.Needed(w), 1)
	if workload.Existing(b, w).State == facts.Present && workload.Surges(w) && (b.Installed != nil || !b.Begun) {
		count++
	}
	nodes := workload.MatchingNodes(s.Nodes.Value, &pod.Spec)
	if len(nodes) == 0 && len(workload.MatchingNodes(s.Nodes.Value, workload.Place(w.Pod(), &s.PodRules.Placement.Value))) > 0 {
		return report("no node matches the node selector of its runtimeClassName", "label a node")
	}
	switch o := workload.Schedule(pod, count, nodes); {
	case o.Taint != nil && strings.HasPrefix(o.Taint.Key, "node.kubernetes.io/"):
		return report("its nodes are out of service, with the taint "+o.Taint.Key, "repair or uncordon one")
	case o.Taint != nil:
		toleration := corev1.Toleration{Key: o.Taint.Key, Operator: corev1.TolerationOpExists, Effect: o.Taint.Effect}
		return report("it does not tolerate the taint "+o.Taint.ToString(), setConfig(s, b, "tolerations", []corev1.Toleration{toleration}))
	case o.Resource != "" && o.Most.IsZero():
		return report(fmt.Sprintf("it requests %s, which no node has", o.Resource), "add such a node, or replace "+s.Subject.Installer.ConfigField+".resources")
	case o.Resource != "":
		return report(fmt.Sprintf("it requests %s %s, and no node has more than %s", &o.Asked, o.Resource, &o.Most),
			fmt.Sprintf("lower %s.resources.requests.%s, which defaults to the limit", s.Subject.Installer.ConfigField, o.Resource))
	case o.TopologyKey != "":
		return report(fmt.Sprintf("topologySpreadConstraints needs the label %s, which no node has", o.TopologyKey), "label the nodes")
	case o.Apart == "hostPort":
		return report(fmt.Sprintf("it needs %d pods at once, and its hostPort leaves room for %d", count, o.Places), "add a node")
	case o.Apart != "":
		return report(fmt.Sprintf("it needs %d pods at once, and its %s leaves room for %d", count, o.Apart, o.Places),
			"add a node, or "+setConfig(s, b, "affinity", corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{}}))
	}
	if short := fullNodes(s, b, w); short != "" {
		return report(fmt.Sprintf("other pods have requested too much of its nodes' %s", short), fmt.Sprintf("add a node, or lower %s.resources.requests.%s", s.Subject.Installer.ConfigField, short))
	}
	return nil
}

// fullNodes names a resource of which none of the pod's nodes has enough left, or is empty. It takes a look at every one of them.
func fullNodes(s *facts.Install, b *facts.Bundle, w *facts.Workload) corev1.ResourceName {
	demand := workload.DemandOf(s, b, w)
	if demand == nil || slices.ContainsFunc(demand.Nodes, func(node *corev1.Node) bool { return s.NodeUse.Value[node.Name] == nil }) {
		return ""
	}
	return demand.Unmet(s.NodeUse.Value)
}
