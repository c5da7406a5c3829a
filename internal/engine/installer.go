package engine

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
	"github.com/subgate/subgate/pkg/policy"
)

// installer returns the OLM that was found, with what the policy says of it. A policy that gives the version stands without a cluster.
func (e *Engine) installer(ctx context.Context, p *policy.Policy, since time.Time) (facts.Installer, error) {
	found, err := e.installers.Get(ctx, since)
	if p.Spec().OLM.Version != "" {
		err = nil
	}
	return found.Overridden(p.Spec().OLM), err
}

// gatherInstaller is called only when something depends on which OLM this is.
func (g *gathering) gatherInstaller(ctx context.Context) {
	if s := g.snapshot; s.Installer.Kind == facts.GapNotNeeded {
		installer, err := g.installer(ctx, g.request.Policy, g.reads.Since)
		s.Installer = toFact(g, "what depends on OLM's version", installer, err)
	}
}

func dependsOnInstaller(s *facts.Snapshot) bool {
	return slices.ContainsFunc(slices.Concat(s.Bundles, s.LaterBundles), func(b facts.Bundle) bool {
		content, known := b.Content.Get()
		return workload.UnpacksUnderRestriction(s, &b) ||
			slices.ContainsFunc(b.Resources, func(r facts.Resources) bool { return r.Fail() && (r.Converted || !r.AlwaysValidated()) }) ||
			known && slices.ContainsFunc(content.Objects, func(o facts.Object) bool { _, late := facts.LateKinds[o.Kind]; return late })
	})
}

// appliedConfig leaves out what this OLM is known to ignore.
func (g *gathering) appliedConfig(ctx context.Context, config *operators.SubscriptionConfig) *operators.SubscriptionConfig {
	if config == nil || len(config.EnvFrom) == 0 {
		return config
	}
	g.gatherInstaller(ctx)
	if applies, known := g.snapshot.Installer.Value.Does(facts.AppliesEnvFrom); known && !applies {
		config = config.DeepCopy()
		config.EnvFrom = nil
	}
	return config
}

// isHosted recognises a default catalog of a hosted control plane, whose address is a bare name in the management cluster.
func (g *gathering) isHosted(ctx context.Context, source *operators.CatalogSource) bool {
	host, _, err := net.SplitHostPort(source.Spec.Address)
	if err != nil || strings.ContainsAny(host, ".:") || source.Namespace != g.snapshot.GlobalNamespace.Value {
		return false
	}
	installer, _ := g.installer(ctx, g.request.Policy, time.Time{})
	return installer.Hosted
}

func (g *gathering) gatherListing(ctx context.Context) {
	s := g.snapshot
	if s.Listing.Gap = facts.NotNeeded(); s.Catalog(s.Source()) != nil && s.Catalog(s.Source()).Hosted {
		listing, err := g.packages.Listing(ctx, s.Source(), s.Subscription.Spec.Package, g.reads.Since)
		s.Listing = toFact(g, "PackageManifests", listing, err)
	}
}
