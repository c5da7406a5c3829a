package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/bundle"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// gatherBundles learns what the bundle checks need about each step of the plan.
func (g *gathering) gatherBundles(ctx context.Context) {
	s := g.snapshot
	for _, step := range s.Steps.Value {
		step.Config = g.appliedConfig(ctx, step.Config)
		if step.Reason == facts.ForNeighbour {
			s.NeighbourBundles = append(s.NeighbourBundles, facts.Bundle{Step: step})
		} else {
			s.Bundles = append(s.Bundles, facts.Bundle{Step: step, MaxOpenShift: g.maxOpenShift(step.Pick)})
		}
	}
	if len(s.Bundles) == 0 {
		s.NeighbourBundles = nil
		return
	}
	slices.SortStableFunc(s.Bundles, func(a, b facts.Bundle) int { return cmp.Compare(a.Reason, b.Reason) })

	// Read before the images, which may use up the time.
	version, err := g.discovery.Version(ctx, g.reads.Since)
	s.KubeVersion = toFact(g, "minKubeVersion", version, err)
	apis, err := g.discovery.APIs(ctx, g.reads.Since)
	s.APIs = toFact(g, apisAndCRDs, apis, err)

	g.within(ctx, 0.9, func(ctx context.Context) {
		g.each(len(s.Bundles)+len(s.NeighbourBundles), func(i int) {
			if i < len(s.Bundles) {
				g.inspect(ctx, &s.Bundles[i])
			} else {
				g.inspect(ctx, &s.NeighbourBundles[i-len(s.Bundles)])
			}
		})
	})
	g.gatherNodes(ctx, s.Bundles)
	g.gatherOtherGroups(ctx, s.Bundles)
	g.gatherCopies(ctx)
	g.gatherExistingCRDs(ctx)
	g.gatherPodRules(ctx)
	g.gatherRights(ctx)
	for i := range s.Bundles {
		g.gatherLookups(ctx, &s.Bundles[i])
		g.gatherCondition(ctx, &s.Bundles[i])
		g.gatherResources(ctx, &s.Bundles[i])
		g.gatherUnusedCRDs(ctx, &s.Bundles[i])
	}
	g.gatherLaterBundles(ctx)
	if dependsOnInstaller(s) {
		g.gatherInstaller(ctx)
	}
	// Last, since a pull may take all the time that is left.
	g.weighNotFound(ctx)
	g.askNodes(ctx)
}

func (g *gathering) inspect(ctx context.Context, b *facts.Bundle) {
	source := g.snapshot.Catalog(b.Catalog).Source
	b.Unpack = g.unpackJob(ctx, source, b)

	var inline []string
	// A plan that waits may be for a bundle that has left the catalog, and so has no channel.
	if b.Reason != facts.ForNeighbour && b.Channel != "" {
		listing, err := g.catalogs.Bundle(ctx, g.served[b.Catalog].source, b.Pick)
		switch {
		case err == nil:
			b.Listed, inline = listing.CSV, listing.Objects
		case b.Image == "":
			b.Content.Gap = cluster.GapOf(err)
			return
		default:
			b.Omissions = append(b.Omissions, fmt.Sprintf("could not read the catalog's entry for %s: %s", b.Name, cluster.GapOf(err).Why))
		}
	}
	if g.request.SkipImages {
		g.readWithoutImages(b, inline)
	} else {
		g.pulls.Inspect(ctx, g.snapshot.Namespace, source, b, inline)
	}

	if b.Unpack.Value.Complete && len(b.Images) > 0 && b.Images[0].Status != facts.ImagePullable {
		if b.Images[0].Unpacked = true; b.Content.Kind == facts.GapBlocked {
			b.Content.Gap = facts.Failed("only OLM's finished unpack still holds them")
		}
	}
	if csv := b.CSV(); csv != nil && len(csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs) > workload.MaxDeployments {
		b.Omissions = append(b.Omissions, fmt.Sprintf("bundle %s has more deployments than the limit of %d, so the rest were not checked", b.Name, workload.MaxDeployments))
	}
}

func (g *gathering) readWithoutImages(b *facts.Bundle, inline []string) {
	g.skip("images")
	if b.Image != "" {
		b.Content.Gap = g.skip("the manifests in bundle images")
	} else {
		files := make([][]byte, len(inline))
		for i, object := range inline {
			files[i] = []byte(object)
		}
		content, err := bundle.Parse(files)
		b.Content = toFact(g, "manifests", content, err)
	}
	b.Workloads = workload.Build(b.CSV(), b.Config)
}
