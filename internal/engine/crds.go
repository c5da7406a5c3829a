package engine

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/subgate/subgate/internal/facts"
)

const (
	apisAndCRDs = "served APIs and existing CRDs"
	// crdReaders bounds the requests that one judgement has open for CRDs, of which a bundle can ship hundreds.
	crdReaders = 8
)

// gatherExistingCRDs asks for every CRD that a bundle ships. Discovery would miss one that is new or not served.
func (g *gathering) gatherExistingCRDs(ctx context.Context) {
	var shipped []*apiextensionsv1.CustomResourceDefinition
	for i := range g.snapshot.Bundles {
		if content, known := g.snapshot.Bundles[i].Content.Get(); known {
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
			panicked := g.work.Protect(func() { existing[i], err = g.existingCRD(ctx, crd) })
			return cmp.Or(panicked, err)
		})
	}
	err := readers.Wait()
	byName := map[string]facts.ExistingCRD{}
	for i, crd := range shipped {
		byName[crd.Name] = existing[i]
	}
	g.snapshot.ExistingCRDs = toFact(g, apisAndCRDs, byName, err)
}

// existingCRD confirms only a CRD that the cache shows at fault.
func (g *gathering) existingCRD(ctx context.Context, shipped *apiextensionsv1.CustomResourceDefinition) (facts.ExistingCRD, error) {
	existing, err := g.crds.Existing(ctx, g.options.Cached, shipped.Name)
	if err != nil || !g.reads.Live() || !existing.Obstructs(shipped) {
		return existing, err
	}
	return g.crds.Existing(ctx, g.reads, shipped.Name)
}
