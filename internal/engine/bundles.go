package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/bundle"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// gatherBundles learns what the bundle checks need about each step of the plan.
func (g *Gathering) gatherBundles(ctx context.Context) {
	s := g.Snapshot
	for _, step := range s.Steps.Value {
		if step.Reason == facts.ForNeighbour {
			s.NeighbourBundles = append(s.NeighbourBundles, facts.Bundle{Step: step})
		} else {
			s.Bundles = append(s.Bundles, facts.Bundle{Step: step})
		}
	}
	if len(s.Bundles) == 0 {
		s.NeighbourBundles = nil
		return
	}
	slices.SortStableFunc(s.Bundles, func(a, b facts.Bundle) int { return cmp.Compare(a.Reason, b.Reason) })

	// Read before the images, which may use up the time.
	version, err := g.APIs.Version(ctx, g.Reads.Since)
	s.KubeVersion = ToFact(g, "minKubeVersion", version, err)
	g.gatherAPIs(ctx)
	s.PodRules = g.PodRules(ctx, s.Subject.Namespace)

	g.Within(ctx, ShareOfMain, func(ctx context.Context) {
		g.EachBundle(func(b *facts.Bundle) { g.Inspect(ctx, b) }, s.Bundles, s.NeighbourBundles)
	})
	g.gatherExistingCRDs(ctx)
	g.gatherPods(ctx, &s.Install)
	for i := range s.Bundles {
		g.gatherCRDUse(ctx, &s.Bundles[i])
	}
	ctx, cancel := context.WithTimeout(ctx, TimeLeft(ctx, ShareOfOptional))
	defer cancel()
	g.EachBundle(func(b *facts.Bundle) { g.gatherObjections(ctx, b) }, s.Bundles, s.NeighbourBundles)
}

func (g *Gathering) gatherAPIs(ctx context.Context) {
	apis, err := g.APIs.APIs(ctx, g.Reads.Since)
	g.Snapshot.APIs = ToFact(g, apisAndCRDs, apis, err)
}

// EachBundle runs do for the bundles of every list side by side.
func (g *Gathering) EachBundle(do func(*facts.Bundle), lists ...[]facts.Bundle) {
	var all []*facts.Bundle
	for _, bundles := range lists {
		for i := range bundles {
			all = append(all, &bundles[i])
		}
	}
	g.Each(len(all), func(i int) { do(all[i]) })
}

// Inspect reads a bundle's manifests, builds its pods and looks up its images.
func (g *Gathering) Inspect(ctx context.Context, b *facts.Bundle) {
	if b.Unlisted.Unreadable() {
		if b.Image == "" {
			b.Content.Gap = b.Unlisted
			return
		}
		b.Omissions = append(b.Omissions, fmt.Sprintf("could not read the catalog's entry for %s: %s", b.Name, b.Unlisted.Why))
	}
	b.Placement = g.Snapshot.PodRules.Placement.Value
	if g.Request.SkipImages {
		g.readWithoutImages(b)
	} else {
		g.Pulls.Inspect(ctx, g.Subscriber, b)
	}
	if csv := b.CSV(); csv != nil && len(csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs) > workload.MaxDeployments {
		b.Omissions = append(b.Omissions, fmt.Sprintf("bundle %s has more deployments than the limit of %d, so the rest were not checked", b.Name, workload.MaxDeployments))
	}
}

func (g *Gathering) readWithoutImages(b *facts.Bundle) {
	g.Skip("images")
	if b.Image != "" {
		b.Content.Gap = g.Skip("the manifests in bundle images")
	} else {
		files := make([][]byte, len(b.Inline))
		for i, object := range b.Inline {
			files[i] = []byte(object)
		}
		content, err := bundle.Parse(files)
		b.Content = ToFact(g, "manifests", content, err)
	}
	b.Workloads = b.Render(b.CSV(), b.Config)
}

// HopsToInspect returns how many of the path's upgrades are looked into.
func (g *Gathering) HopsToInspect() int {
	if g.Workstation {
		return min(len(g.Snapshot.Path.Hops), 512)
	}
	return min(len(g.Snapshot.Path.Hops), 32)
}
