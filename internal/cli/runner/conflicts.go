package runner

import (
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/pkg/checks"
)

// conflictsWithEarlier finds two installs to come, in namespaces whose groups overlap, that provide the same API.
// The engine judges one Subscription at a time against what is installed, so each of the two looks fine to it.
func conflictsWithEarlier(own engine.Report, earlier []engine.Report) []checks.Finding {
	wanted := newAPIs(own)
	if len(wanted) == 0 {
		return nil
	}
	for _, other := range earlier {
		theirs := newAPIs(other)
		if len(theirs) == 0 || other.Facts.Subscription.Namespace == own.Facts.Subscription.Namespace {
			continue
		}
		group := other.Facts.Group().DeepCopy()
		group.Status.Namespaces = other.Facts.Targets.Value
		if !facts.GroupsOverlap(own.Facts.Subscription.Namespace, own.Facts.Targets.Value, group) {
			continue
		}
		for _, a := range wanted {
			// With one bundle in both, OLM may take the copy of one CSV for the other, and then nothing stalls.
			if i := slices.IndexFunc(theirs, func(b providedAPI) bool { return a.api == b.api && a.bundle != b.bundle }); i >= 0 {
				return []checks.Finding{{
					Code: checks.APIConflict, Class: checks.Broken, Bundle: a.bundle, Culprit: a.api, Fix: "keep one of the two, or separate the groups' targets",
					Summary: fmt.Sprintf("bundle %s provides %s, and so does %s, which Subscription %s/%s installs for overlapping namespaces",
						a.bundle, a.api, theirs[i].bundle, group.Namespace, other.Facts.Subscription.Name),
				}}
			}
		}
	}
	return nil
}

type providedAPI struct{ api, bundle string }

// newAPIs lists what an install adds to its group. One that will not get that far, or may pick other bundles, adds nothing.
func newAPIs(outcome engine.Report) (apis []providedAPI) {
	group := outcome.Facts.Group()
	if group == nil || len(outcome.Facts.Doubts.UnreadCatalogs) > 0 || slices.ContainsFunc(outcome.Findings, func(f checks.Finding) bool { return f.Class.AtLeast(checks.Waiting) }) {
		return nil
	}
	for i := range outcome.Facts.Bundles {
		bundle := &outcome.Facts.Bundles[i]
		for _, api := range bundle.OwnedAPIs() {
			if !slices.Contains(facts.GroupAPIs(group), api) {
				apis = append(apis, providedAPI{api, bundle.Name})
			}
		}
	}
	return apis
}
