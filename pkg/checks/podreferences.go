package checks

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// podReferences finds an object that a pod needs, and that neither exists nor comes with the plan.
func podReferences(s *facts.Install, b *facts.Bundle, w *facts.Workload) (findings []Finding) {
	reported := sets.New[facts.ObjectName]()
	for _, reference := range workload.References(w.Pod()) {
		problem, fix := lack(b, reference)
		// What comes with the plan may have been looked up for another check.
		comes := b.Found(reference.ObjectName).State == facts.Absent && (workload.Provided(s, reference.ObjectName) || workload.MadeByOperator(s, b, w, reference))
		if problem == "" || comes || reported.Has(reference.ObjectName) {
			continue
		}
		reported.Insert(reference.ObjectName)
		f := Finding{
			Code: PodReferenceMissing, Class: Waiting, Culprit: reference.String(), Fix: fix,
			Summary: fmt.Sprintf("deployment %q of %s needs %s for %s, which %s", w.Name, b.Describe(), reference.ObjectName, reference.Field, problem),
		}
		if doubt := mayNotStall(s, b, w, reference); doubt != "" {
			f.Class, f.Detail = Advisory, doubt
		}
		findings = append(findings, f)
	}
	return findings
}

func lack(b *facts.Bundle, reference workload.Reference) (problem, fix string) {
	found := b.Found(reference.ObjectName)
	if found.State == facts.Absent {
		return "does not exist", "create it"
	}
	keys, known := b.Content.Value.ConfigMapKeys[reference.Name]
	if !known || reference.Kind != "ConfigMap" {
		keys, known = found.Value.Keys, found.State == facts.Present
	}
	if at := slices.IndexFunc(reference.Keys, func(key string) bool { return !slices.Contains(keys, key) }); known && at >= 0 {
		return fmt.Sprintf("has no key %q", reference.Keys[at]), "add that key"
	}
	return "", ""
}

// mayNotStall says why the install may finish with no one's help, if it may.
func mayNotStall(s *facts.Install, b *facts.Bundle, w *facts.Workload, reference workload.Reference) string {
	others := len(s.NeighbourBundles) - 1
	for i := range s.Bundles {
		others += max(len(s.Bundles[i].Workloads), 1)
	}
	switch {
	case b.EnvFromInDoubt && reference.FromEnvFrom:
		return "OLM before v0.28 ignores spec.config.envFrom."
	case workload.Needed(w) == 0:
		return "OLM does not wait for this pod, since the Deployment allows all of its pods to be unavailable."
	case others > 0:
		return "Another operator of the same InstallPlan may create it."
	case reference.AtStart && len(w.Pod().InitContainers) > 0:
		return "An init container may create it."
	}
	return ""
}

// unboundClaims finds a claim for which nothing will make a volume. It is advice, since someone may make one by hand.
func unboundClaims(_ *facts.Install, b *facts.Bundle, w *facts.Workload) (findings []Finding) {
	for _, claim := range workload.UnboundClaims(b, w.Pod()) {
		class := facts.ObjectName{Kind: "StorageClass", Name: claim.StorageClass}
		f := Finding{
			Code: ClaimUnbound, Class: Advisory, Culprit: claim.Volume, Fix: "create that class, or a PersistentVolume for the claim",
			Summary: fmt.Sprintf("volume %q of deployment %q waits for a claim on %s, which does not exist", claim.Volume, w.Name, class),
		}
		if claim.StorageClass == "" {
			f.Summary = fmt.Sprintf("volume %q of deployment %q waits for a claim that has no volume, and no class to make one", claim.Volume, w.Name)
			f.Fix = "create a PersistentVolume for it, or the claim anew with a class"
		}
		if b.Found(class).State == facts.Absent {
			findings = append(findings, f)
		}
	}
	return findings
}
