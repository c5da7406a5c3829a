package checks

import (
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/facts"
)

// groupOverlap finds an API that OLM will not let this OperatorGroup provide: another group that covers one of the
// same namespaces already does, or this group's list is fixed. The resolver sees one namespace, so it misses both.
func groupOverlap(s *facts.Snapshot) []Finding {
	group := s.Group()
	if group == nil {
		return nil
	}
	provided := facts.GroupAPIs(group)
	var findings []Finding
	for i := range s.Bundles {
		b := &s.Bundles[i]
		if from, copied := s.Copies.Value[b.Name]; copied {
			findings = append(findings, Finding{
				Code: APIConflict, Class: Advisory, Bundle: b.Name,
				Summary: fmt.Sprintf("%s already serves this namespace from namespace %q, so OLM will adopt its copy and start no second operator", describeBundle(b), from),
				Fix:     "drop this Subscription",
			})
		}
		if !mayGetOwnCSV(s, b) {
			continue
		}
		for _, api := range b.OwnedAPIs() {
			if slices.Contains(provided, api) {
				continue
			}
			if f, found := apiRefusal(s, b, api); found {
				findings = append(findings, f)
				break
			}
		}
	}
	return findings
}

// mayGetOwnCSV is false when OLM will, or may, find a copied CSV of the bundle's name here. It then counts the copy as
// installed, and never holds it against this namespace's OperatorGroup.
func mayGetOwnCSV(s *facts.Snapshot, b *facts.Bundle) bool {
	_, copied := s.Copies.Value[b.Name]
	return !copied && s.Copies.Why == ""
}

func apiRefusal(s *facts.Snapshot, b *facts.Bundle, api string) (Finding, bool) {
	f := Finding{Code: APIConflict, Class: Broken, Bundle: b.Name}
	group := s.Group()
	for i := range s.OtherGroups.Value {
		other := &s.OtherGroups.Value[i]
		if slices.Contains(facts.GroupAPIs(other), api) && facts.GroupsOverlap(group.Namespace, s.Targets.Value, other) {
			f.Summary = fmt.Sprintf("%s provides %s, and so does an operator of OperatorGroup %s/%s, whose namespaces overlap this group's",
				describeBundle(b), api, other.Namespace, other.Name)
			f.Fix = "use that operator, or separate the groups' targets"
			return f, true
		}
	}
	if group.Spec.StaticProvidedAPIs {
		f.Summary = fmt.Sprintf("%s provides %s, which is not among the static APIs of OperatorGroup %q", describeBundle(b), api, group.Name)
		f.Fix = "add it to the group's olm.providedAPIs annotation"
		return f, true
	}
	return Finding{}, false
}
