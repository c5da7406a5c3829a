package olmv0

import (
	"context"
	"net"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
)

// isHosted recognises a default catalog of a hosted control plane, whose address is a bare name in the management cluster.
func (g *gathering) isHosted(ctx context.Context, source *operators.CatalogSource) bool {
	host, _, err := net.SplitHostPort(source.Spec.Address)
	if err != nil || strings.ContainsAny(host, ".:") || source.Namespace != g.Snapshot.GlobalNamespace.Value {
		return false
	}
	release, _ := g.release(ctx, g.Request.Policy, time.Time{})
	return release.Hosted
}

// gatherListing asks OLM's package server about the subscribed package, if its catalog is a hosted one.
func (g *gathering) gatherListing(ctx context.Context) {
	s := g.Snapshot
	s.Listing.Gap = facts.NotNeeded()
	if s.Catalog(s.Source()) != nil && s.Catalog(s.Source()).Hosted {
		listing, err := g.packages.Listing(ctx, s.Source(), s.Subscription.Spec.Package, g.Reads.Since)
		s.Listing = engine.ToFact(g, "PackageManifests", listing, err)
	}
}
