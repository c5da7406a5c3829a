package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/bundle"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
)

func (g *gathering) gatherBundles(ctx context.Context) {
	s := g.snapshot
	for _, pick := range s.Resolution.Value.Picks {
		if pick.Reason == facts.ForNeighbour {
			s.NeighbourBundles = append(s.NeighbourBundles, facts.Bundle{Pick: pick})
		} else {
			s.Bundles = append(s.Bundles, facts.Bundle{Pick: pick})
		}
	}
	if len(s.Bundles) == 0 {
		return
	}
	slices.SortStableFunc(s.Bundles, func(a, b facts.Bundle) int { return cmp.Compare(a.Reason, b.Reason) })

	// Read before the images, which may use up the time.
	version, err := g.discovery.Version(ctx, g.freshness.since)
	s.KubeVersion = learn(g, "minKubeVersion", version, err)
	apis, err := g.discovery.APIs(ctx, g.freshness.since)
	s.APIs = learn(g, apisAndCRDs, apis, err)

	g.within(ctx, 0.9, func(ctx context.Context) {
		g.each(len(s.Bundles)+len(s.NeighbourBundles), func(i int) {
			if i < len(s.Bundles) {
				g.inspect(ctx, &s.Bundles[i])
			} else {
				g.inspect(ctx, &s.NeighbourBundles[i-len(s.Bundles)])
			}
		})
	})
	g.gatherOtherGroups(ctx)
	g.gatherCopies(ctx)
	g.gatherExistingCRDs(ctx)
}

func (g *gathering) inspect(ctx context.Context, b *facts.Bundle) {
	var inline []string
	if b.Reason != facts.ForNeighbour {
		if listing, err := g.catalogs.Bundle(ctx, g.served[b.Catalog].source, b.Pick); err == nil {
			b.Listed, inline = listing.CSV, listing.Objects
		} else {
			b.Gaps = append(b.Gaps, fmt.Sprintf("could not read the catalog's entry for %s: %s", b.Name, explain(err)))
		}
	}
	switch {
	case b.Image == "" && len(inline) == 0 && (len(b.Gaps) > 0 || b.Reason == facts.ForNeighbour):
	case !g.request.SkipImages:
		g.pulls.Inspect(ctx, g.snapshot.Subscription, g.snapshot.Catalog(b.Catalog).Source, b, inline)
	case b.Image == "":
		g.skip("images")
		files := make([][]byte, len(inline))
		for i, object := range inline {
			files[i] = []byte(object)
		}
		content, err := bundle.Parse(files)
		b.Content = learn(g, "manifests", content, err)
	default:
		g.skip("images")
		g.skip("the manifests in bundle images")
	}
}

func (g *gathering) gatherOtherGroups(ctx context.Context) {
	s := g.snapshot
	var apis []string
	for i := range s.Bundles {
		apis = append(apis, s.Bundles[i].OwnedAPIs()...)
	}
	if s.Group() == nil || len(apis) == 0 {
		return
	}
	// The cache finds the candidates among all groups; only those are worth reading live.
	candidates, err := cluster.GroupsProviding(ctx, g.options.Cached, apis)
	var groups []operatorsv1.OperatorGroup
	for _, group := range candidates {
		if err != nil || group.Namespace == s.Subscription.Namespace || !facts.GroupsOverlap(s.Subscription.Namespace, s.Targets.Value, &group) {
			continue
		}
		var current operatorsv1.OperatorGroup
		if err = g.reader.Get(ctx, client.ObjectKeyFromObject(&group), &current); err == nil {
			groups = append(groups, current)
		}
		err = client.IgnoreNotFound(err)
	}
	s.OtherGroups = learn(g, "overlapping OperatorGroups", groups, err)
}

// gatherCopies runs only when confirming: copies are too many to cache, and they can only clear a finding.
func (g *gathering) gatherCopies(ctx context.Context) {
	if g.freshness.since.IsZero() {
		return
	}
	s, copies := g.snapshot, map[string]string{}
	var err error
	for i := 0; i < len(s.Bundles) && err == nil; i++ {
		var csv operators.ClusterServiceVersion
		key := types.NamespacedName{Namespace: s.Subscription.Namespace, Name: s.Bundles[i].Name}
		if err = client.IgnoreNotFound(g.reader.Get(ctx, key, &csv)); err == nil && csv.IsCopied() {
			copies[key.Name] = cmp.Or(csv.Labels[operators.CopiedLabelKey], csv.Annotations[operators.OperatorGroupNamespaceAnnotationKey])
		}
	}
	s.Copies = learn(g, "copied CSVs", copies, err)
}
