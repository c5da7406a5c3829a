package checks

import (
	"cmp"
	"fmt"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/workload"
)

// limitRanges finds a pod whose requests or limits a LimitRange refuses.
func limitRanges(s *facts.Install, b *facts.Bundle, w *facts.Workload) (findings []Finding) {
	ranges := s.PodRules.LimitRanges.Value
	for i := range ranges {
		pod := workload.Admitted(s, b, w)
		breaches := workload.Breaches(pod, &ranges[i])
		if len(breaches) == 0 {
			continue
		}
		where := fmt.Sprintf("the pod of deployment %q", w.Name)
		if breaches[0].Container != "" {
			where = fmt.Sprintf("container %q of deployment %q", breaches[0].Container, w.Name)
		}
		findings = append(findings, Finding{
			Code: LimitRangeViolated, Class: Advisory, Culprit: ranges[i].Name,
			Summary: fmt.Sprintf("LimitRange %q refuses %s: %s", ranges[i].Name, where, breaches[0].Problem),
			Fix:     cmp.Or(resourcesFix(s, b, w), "change the LimitRange"),
		})
	}
	return findings
}

// resourcesFix returns a spec.config.resources under which the pod passes every LimitRange and sets what the quotas ask for, or "".
func resourcesFix(s *facts.Install, b *facts.Bundle, w *facts.Workload) string {
	rules := &s.PodRules
	var required []corev1.ResourceName
	pod := workload.Admitted(s, b, w)
	for i := range rules.Quotas.Value {
		if q := &rules.Quotas.Value[i]; workload.Counts(q, pod) {
			names, _ := workload.Unspecified(&corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{}}}}, q)
			required = append(required, names...)
		}
	}
	resources := workload.Fitting(pod, rules.LimitRanges.Value, required)
	config := ptr.Deref(b.Config, operators.SubscriptionConfig{})
	config.Resources = &resources
	for _, changed := range b.Render(b.CSV(), &config) {
		if changed.Name == w.Name && objection(workload.Admitted(s, b, &changed), rules) != "" {
			return ""
		}
	}
	return setConfig(s, b, "resources", resources)
}

// objection words the first thing that the rules have against a Defaulted pod, however much room the quotas have. It is empty if there is none.
func objection(pod *corev1.Pod, rules *facts.PodRules) string {
	for i := range rules.LimitRanges.Value {
		limits := &rules.LimitRanges.Value[i]
		if breaches := workload.Breaches(pod, limits); len(breaches) > 0 {
			return fmt.Sprintf("LimitRange %q says that %s", limits.Name, breaches[0].Problem)
		}
	}
	for i := range rules.Quotas.Value {
		q := &rules.Quotas.Value[i]
		if names, _ := workload.Unspecified(pod, q); len(names) > 0 && workload.Counts(q, pod) && !rules.LimitRanges.Unreadable() {
			return fmt.Sprintf("%s requires %s", describeQuota(q), listResources(names))
		}
	}
	return ""
}

func describeQuota(q *corev1.ResourceQuota) string {
	return facts.ObjectName{Kind: cmp.Or(q.Kind, "ResourceQuota"), Name: q.Name}.String()
}

func listResources(names []corev1.ResourceName) string {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = string(name)
	}
	return text.List(words, 4)
}

// unspecifiedResources finds containers that leave out what a quota counts.
func unspecifiedResources(s *facts.Install, b *facts.Bundle, w *facts.Workload) (findings []Finding) {
	// A LimitRange that could not be read may fill them in.
	for i := 0; i < len(s.PodRules.Quotas.Value) && !s.PodRules.LimitRanges.Unreadable(); i++ {
		q, pod := &s.PodRules.Quotas.Value[i], workload.Admitted(s, b, w)
		if names, containers := workload.Unspecified(pod, q); len(names) > 0 && workload.Counts(q, pod) {
			findings = append(findings, Finding{
				Code: QuotaExceeded, Class: Advisory, Culprit: q.Name,
				Summary: fmt.Sprintf("%s requires %s, which container %s of deployment %q lacks", describeQuota(q), listResources(names), text.List(quoted(containers), 3), w.Name),
				Fix:     cmp.Or(resourcesFix(s, b, w), "add a LimitRange with defaults, which init containers get too"),
			})
		}
	}
	return findings
}

// quotaRoom finds a quota with too little left for all that the plan brings.
func quotaRoom(s *facts.Install) (findings []Finding) {
	for i := 0; i < len(s.PodRules.Quotas.Value) && len(s.Bundles) > 0; i++ {
		q := &s.PodRules.Quotas.Value[i]
		var usage corev1.ResourceList
		for j := range s.Bundles {
			usage = quota.Add(usage, bundleUsage(s, &s.Bundles[j], q))
		}
		if class, why := shortage(q, usage); why != "" {
			f := Finding{
				Code: QuotaExceeded, Class: class, Culprit: q.Name, Bundle: s.Bundles[0].Name, restsOn: pickedBundle, Fix: "raise its spec.hard, or free some",
				Summary: fmt.Sprintf("%s has no room for %s: %s", describeQuota(q), s.Bundles[0].Describe(), why),
			}
			if class == Advisory && len(quota.Intersection(workload.Exceeded(q, usage), workload.ComputeResources)) > 0 {
				f.Fix = "raise its spec.hard, or ask for less in " + s.Subject.Installer.ConfigField + ".resources"
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// shortage words what the quota has too little of. Only the number of pods is beyond a mutating webhook, and sure to be all new.
func shortage(q *corev1.ResourceQuota, usage corev1.ResourceList) (Class, string) {
	class := Advisory
	var lines []string
	for _, name := range workload.Exceeded(q, usage) {
		if name == corev1.ResourcePods || name == "count/pods" {
			class = Waiting
		}
		needed, used, hard := usage[name], q.Status.Used[name], q.Spec.Hard[name]
		lines = append(lines, fmt.Sprintf("%s needs %s more with %s of %s used", name, &needed, &used, &hard))
	}
	return class, text.List(lines, 2)
}

// bundleUsage returns the least that the bundle has yet to add to a quota's count.
func bundleUsage(s *facts.Install, b *facts.Bundle, q *corev1.ResourceQuota) (usage corev1.ResourceList) {
	if b.Passing {
		return nil
	}
	objects := map[string]int{}
	for i := range b.Workloads {
		w := &b.Workloads[i]
		existing, pods := workload.Existing(b, w), 0
		switch {
		case existing.State == facts.Absent:
			pods = workload.Needed(w)
			objects["deployments.apps"]++
			objects["replicasets.apps"]++
		case existing.State == facts.Unknown:
		case b.Begun && existing.Value.Refused, !b.Begun && workload.Surges(w):
			pods = 1
		}
		if pod := workload.Admitted(s, b, w); workload.RunsPods(b, w) && workload.Counts(q, pod) {
			usage = quota.Add(usage, workload.PodUsage(pod, pods))
		}
	}
	if workload.Scoped(q) {
		return usage
	}
	// After an earlier version, or once the plan runs, most of the manifests exist already.
	if content, known := b.Content.Get(); known && b.Installed == nil && !b.Begun {
		for _, object := range content.Objects {
			plural, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind)
			objects[plural.GroupResource().String()]++
		}
	}
	for name, count := range objects {
		usage = quota.Add(usage, workload.ObjectUsage(name, count))
	}
	return usage
}
