package checks

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// removedAPIs will not come back. A version with a list of kinds is still in use for other kinds.
var removedAPIs = map[string][]string{
	"admissionregistration.k8s.io/v1beta1": {"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"},
	"apiextensions.k8s.io/v1beta1":         nil,
	"apiregistration.k8s.io/v1beta1":       nil,
	"apps/v1beta1":                         nil,
	"apps/v1beta2":                         nil,
	"autoscaling/v2beta1":                  nil,
	"autoscaling/v2beta2":                  nil,
	"batch/v1beta1":                        nil,
	"certificates.k8s.io/v1beta1":          {"CertificateSigningRequest"},
	"coordination.k8s.io/v1beta1":          {"Lease"},
	"discovery.k8s.io/v1beta1":             nil,
	"events.k8s.io/v1beta1":                nil,
	"extensions/v1beta1":                   nil,
	"flowcontrol.apiserver.k8s.io/v1beta1": nil,
	"flowcontrol.apiserver.k8s.io/v1beta2": nil,
	"flowcontrol.apiserver.k8s.io/v1beta3": nil,
	"networking.k8s.io/v1beta1":            {"Ingress", "IngressClass"},
	"node.k8s.io/v1beta1":                  nil,
	"policy/v1beta1":                       nil,
	"rbac.authorization.k8s.io/v1beta1":    nil,
	"scheduling.k8s.io/v1beta1":            {"PriorityClass"},
	"storage.k8s.io/v1beta1":               {"CSIDriver", "CSINode", "CSIStorageCapacity", "StorageClass", "VolumeAttachment"},
}

func isRemoved(api schema.GroupVersionKind) bool {
	kinds, listed := removedAPIs[api.GroupVersion().String()]
	return listed && (kinds == nil || slices.Contains(kinds, api.Kind))
}

// servedAPIs finds APIs that a bundle ships objects of, or requires, and that neither the cluster nor the plan provides.
// A shipped one fails the InstallPlan; a required one leaves the CSV Pending.
func servedAPIs(s *facts.Snapshot, b *facts.Bundle) (findings []Finding) {
	cluster, known := s.APIs.Get()
	if !known {
		return nil
	}
	var removed, absent, undiscovered []string
	for _, api := range neededAPIs(b) {
		if slices.Contains(cluster.Versions[api.GroupKind()], api.Version) || planProvides(s, b, api) {
			continue
		}
		list := &absent
		if isRemoved(api) {
			list = &removed
		} else if cluster.Failed[api.GroupVersion()] {
			list = &undiscovered
		}
		if name := fmt.Sprintf("%s (%s)", api.Kind, api.GroupVersion()); !slices.Contains(*list, name) {
			*list = append(*list, name)
		}
	}
	report := func(apis []string, class Class, because, fix string) {
		if len(apis) > 0 {
			summary := fmt.Sprintf("%s needs %s, which %s", b.Describe(), text.List(apis, 3), because)
			findings = append(findings, Finding{Code: APINotServed, Class: class, Culprit: strings.Join(apis, ","), Summary: summary, Fix: fix})
		}
	}
	report(removed, Broken, "Kubernetes has removed", "pick a newer bundle")
	report(absent, Waiting, "this cluster does not serve", "install what provides it first")
	if len(undiscovered) > 0 {
		findings = append(findings, notChecked(text.List(undiscovered, 3), facts.Failed("discovery of that API failed")))
	}
	return findings
}

func neededAPIs(b *facts.Bundle) []schema.GroupVersionKind {
	var needed []schema.GroupVersionKind
	csv := b.CSV()
	if csv == nil {
		return nil
	}
	for _, api := range csv.Spec.NativeAPIs {
		needed = append(needed, schema.GroupVersionKind(api))
	}
	content, known := b.Content.Get()
	if !known {
		return needed
	}
	for _, object := range content.Objects {
		if slices.Contains(versionedKinds, object.Kind) {
			needed = append(needed, object.GroupVersionKind)
		}
	}
	// OLM also waits for each CRD that the CSV owns, whether or not the bundle ships it.
	for _, owned := range csv.Spec.CustomResourceDefinitions.Owned {
		shipped := slices.ContainsFunc(content.Objects, func(o facts.Object) bool { return o.Kind == "CustomResourceDefinition" && o.Name == owned.Name })
		if !shipped {
			needed = append(needed, facts.OwnedCRD(owned))
		}
	}
	return needed
}

func planProvides(s *facts.Snapshot, needer *facts.Bundle, api schema.GroupVersionKind) bool {
	for _, b := range slices.Concat(s.Bundles, s.NeighbourBundles) {
		content, known := b.Content.Get()
		// A bundle's own claim to an API counts only until its manifests show otherwise.
		if (!known || b.Name != needer.Name) && slices.Contains(b.Provides, api) {
			return true
		}
		if !known {
			continue
		}
		for i := range content.CRDs {
			spec := &content.CRDs[i].Spec
			for _, version := range spec.Versions {
				if version.Served && api == (schema.GroupVersionKind{Group: spec.Group, Version: version.Name, Kind: spec.Names.Kind}) {
					return true
				}
			}
		}
	}
	return false
}
