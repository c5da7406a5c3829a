package checks

import (
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// hostedCatalogs says once what goes unchecked because catalogs run beside a hosted control plane, and checks the names that OLM's package server knows.
func hostedCatalogs(s *facts.Snapshot) []Finding {
	var hosted []string
	for i := range s.Catalogs.Value {
		if c := &s.Catalogs.Value[i]; c.Hosted && c.Ready() {
			hosted = append(hosted, c.Source.Name)
		}
	}
	// No other catalog can change a first choice.
	settled := s.Resolved() && !slices.ContainsFunc(s.Bundles, func(b facts.Bundle) bool { return !b.FirstChoice })
	if len(hosted) == 0 || settled {
		return nil
	}
	unchecked := "dependencies in them were not checked"
	if s.Listing.State == facts.Present {
		unchecked = "only the package and the channel were checked"
	} else if s.Listing.Kind != facts.GapNotNeeded {
		unchecked = "its bundle was not checked"
	}
	return append(unlistedName(s), Finding{
		Code: CatalogUnreachable, Class: Unverified, Culprit: hosted[0], Fix: "watch the install yourself",
		Summary: fmt.Sprintf("only OLM can reach the catalogs of a hosted control plane (%s), so %s", text.List(hosted, 2), unchecked),
	})
}

// unlistedName is only Waiting: the package server is a cache that can lag, and leaves out what it cannot convert.
func unlistedName(s *facts.Snapshot) []Finding {
	listing, known := s.Listing.Get()
	refusal, channel := &facts.Refusal{Cause: facts.NoPackage, Existing: listing.Others}, s.Subscription.Spec.Channel
	switch {
	case !known || (len(listing.Channels) > 0 && (channel == "" || slices.Contains(listing.Channels, channel))):
		return nil
	case len(listing.Channels) > 0:
		refusal = &facts.Refusal{Cause: facts.NoChannel, Existing: listing.Channels}
	}
	f := ownRefusal(s, refusal)
	f.Class, f.Culprit, f.Detail = Waiting, culpritOf(s, refusal), "This is what the PackageManifests say, which can lag behind the catalog."
	return []Finding{f}
}
