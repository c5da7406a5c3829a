package checks

import (
	"fmt"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// servedAPIs finds APIs that a bundle ships objects of, or requires, and that neither the cluster nor the plan provides.
// A shipped one fails the InstallPlan; a required one leaves the CSV Pending.
func servedAPIs(s *facts.Install, b *facts.Bundle) (findings []Finding) {
	cluster, known := s.APIs.Get()
	var removed, absent, undiscovered []string
	for _, api := range neededAPIs(s, b) {
		doomed := s.ClusterUpgrade != nil && removedBy(api, s.ClusterUpgrade.Kubernetes)
		if !doomed && (!known || slices.Contains(cluster.Versions[api.GroupKind()], api.Version) || planProvides(s, b, api)) {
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
		findings = append(findings, notChecked(string(facts.TopicAPIs), text.List(undiscovered, 3), facts.Failed("discovery of that API failed")))
	}
	return findings
}

// neededAPIs returns those of the bundle's manifests, and under OLM v0 those that it waits for.
func neededAPIs(s *facts.Install, b *facts.Bundle) (needed []schema.GroupVersionKind) {
	csv, waits := b.CSV(), s.Subject.Installer == facts.OLMv0
	if csv != nil && waits {
		for _, api := range csv.Spec.NativeAPIs {
			needed = append(needed, schema.GroupVersionKind(api))
		}
	}
	content, known := b.Content.Get()
	// What an installed operator shipped is stored by now, and the API server converts it.
	if csv == nil || !known || b.Reason == facts.Running {
		return needed
	}
	for _, object := range content.Objects {
		// OLM v1 takes every manifest at its own apiVersion.
		if slices.Contains(versionedKinds, object.Kind) || (!waits && object.Kind != operators.ClusterServiceVersionKind && shippable(object.Kind)) {
			needed = append(needed, object.GroupVersionKind)
		}
	}
	// OLM v0 also waits for each CRD that the CSV owns, at the version that it lists last, whether or not the bundle ships it.
	for _, owned := range csv.GetAllCRDDescriptions() {
		if waits && csv.OwnsCRD(owned.Name) && !content.Ships("CustomResourceDefinition", owned.Name) {
			needed = append(needed, facts.OwnedCRD(owned))
		}
	}
	return needed
}

func planProvides(s *facts.Install, needer *facts.Bundle, api schema.GroupVersionKind) bool {
	for _, b := range slices.Concat(s.Bundles, s.NeighbourBundles, []facts.Bundle{*needer}) {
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
