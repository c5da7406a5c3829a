package checks

import (
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/facts"
)

// groupOverlap finds an API that OLM will not let this OperatorGroup provide: another group that covers one of the
// same namespaces already does, or this group's list is fixed. The resolver sees one namespace, so it misses both.
func groupOverlap(s *facts.Snapshot, b *facts.Bundle) []Finding {
	group := s.Group()
	if group == nil {
		return nil
	}
	if from, copied := s.Copies.Value[b.Name]; copied {
		return []Finding{{
			Code: APIConflict, Class: Advisory, Culprit: from,
			Summary: fmt.Sprintf("%s already serves this namespace from namespace %q, so OLM will adopt its copy and start no second operator", b.Describe(), from),
			Fix:     "use that operator, and do without this Subscription",
		}}
	}
	// A group that has all of the APIs already keeps them. If it lacks even one, any of them can conflict.
	owned, provided := b.OwnedAPIs(), facts.GroupAPIs(group)
	lacking := slices.IndexFunc(owned, func(api string) bool { return !slices.Contains(provided, api) })
	if lacking < 0 || !mayGetOwnCSV(s, b) {
		return nil
	}
	if findings := rivalGroup(s, b); findings != nil {
		return findings
	}
	if !group.Spec.StaticProvidedAPIs {
		return nil
	}
	return []Finding{{
		Code: APIConflict, Class: Broken, Culprit: owned[lacking], Fix: "add it to the group's olm.providedAPIs annotation",
		Summary: fmt.Sprintf("%s provides %s, which is not among the static APIs of OperatorGroup %q", b.Describe(), owned[lacking], group.Name),
	}}
}

// rivalGroup finds another group that provides one of the bundle's APIs to one of the same namespaces.
func rivalGroup(s *facts.Snapshot, b *facts.Bundle) []Finding {
	for _, api := range b.OwnedAPIs() {
		for i := range s.OtherGroups.Value {
			if other := &s.OtherGroups.Value[i]; slices.Contains(facts.GroupAPIs(other), api) && facts.GroupsOverlap(s.Subject.Namespace, s.Targets.Value, other) {
				return []Finding{{
					Code: APIConflict, Class: Broken, Culprit: api, Fix: "use that operator, or separate the groups' targets",
					Summary: fmt.Sprintf("%s provides %s, and so does an operator of OperatorGroup %s/%s, whose namespaces overlap this group's",
						b.Describe(), api, other.Namespace, other.Name),
				}}
			}
		}
	}
	return nil
}

// mayGetOwnCSV is false when OLM will, or may, find a copied CSV of the bundle's name here. It then counts the copy as
// installed, and never holds it against this namespace's OperatorGroup.
func mayGetOwnCSV(s *facts.Snapshot, b *facts.Bundle) bool {
	_, copied := s.Copies.Value[b.Name]
	return !copied && !s.Copies.Unreadable()
}
