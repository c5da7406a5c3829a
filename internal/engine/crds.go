package engine

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
)

const (
	apisAndCRDs = "served APIs and existing CRDs"
	// crdReaders bounds the requests that one judgement has open for CRDs, of which a bundle can ship hundreds.
	crdReaders = 8
)

// gatherExistingCRDs asks for every CRD that a bundle ships. Discovery would miss one that is new or not served.
func (g *Gathering) gatherExistingCRDs(ctx context.Context) {
	var shipped []*apiextensionsv1.CustomResourceDefinition
	for i := range g.Snapshot.Bundles {
		if content, known := g.Snapshot.Bundles[i].Content.Get(); known {
			for j := range content.CRDs {
				shipped = append(shipped, &content.CRDs[j])
			}
		}
	}
	existing := make([]facts.ExistingCRD, len(shipped))
	readers, ctx := errgroup.WithContext(ctx)
	readers.SetLimit(crdReaders)
	for i, crd := range shipped {
		readers.Go(func() (err error) {
			panicked := g.Work.Protect(func() { existing[i], err = g.existingCRD(ctx, crd) })
			return cmp.Or(panicked, err)
		})
	}
	err := readers.Wait()
	byName := map[string]facts.ExistingCRD{}
	for i, crd := range shipped {
		byName[crd.Name] = existing[i]
	}
	g.Snapshot.ExistingCRDs = ToFact(g, apisAndCRDs, byName, err)
}

// existingCRD reads a CRD from the cache, and again from the API server only to confirm that it is in the way.
func (g *Gathering) existingCRD(ctx context.Context, shipped *apiextensionsv1.CustomResourceDefinition) (facts.ExistingCRD, error) {
	existing, err := g.crds.Existing(ctx, g.Cached, shipped.Name)
	if err != nil || !g.Reads.Confirming() || !existing.Obstructs(shipped) {
		return existing, err
	}
	return g.crds.Existing(ctx, g.Reads, shipped.Name)
}

// gatherCRDUse looks into each existing CRD that is being deleted, or stands in the way of a first install. Only one without resources may be deleted.
func (g *Gathering) gatherCRDUse(ctx context.Context, b *facts.Bundle) {
	content, known := b.Content.Get()
	if !known {
		return
	}
	b.HeldCRDs = map[string]facts.Holders{}
	for i := range content.CRDs {
		crd := &content.CRDs[i]
		existing := g.Snapshot.ExistingCRDs.Value[crd.Name]
		if !existing.Deleting && (b.Installed != nil || !existing.Obstructs(crd)) {
			continue
		}
		resources, err := cluster.SomeResources(ctx, g.Live, crd.Spec.Group, existing)
		if existing.Deleting {
			b.HeldCRDs[crd.Name] = cluster.HoldersAmong(resources)
		} else if err == nil && len(resources) == 0 {
			b.UnusedCRDs = append(b.UnusedCRDs, crd.Name)
		}
	}
}
