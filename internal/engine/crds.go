package engine

import (
	"cmp"
	"context"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
)

const (
	apisAndCRDs = "served APIs and existing CRDs"
	// crdReaders bounds the requests that one judgement has open for CRDs, of which a bundle can ship hundreds.
	crdReaders = 8
)

// gatherExistingCRDs asks for every CRD that a bundle ships, or takes a name from. Discovery would miss one that is new or not served.
func (g *Gathering) gatherExistingCRDs(ctx context.Context) {
	var shipped []*apiextensionsv1.CustomResourceDefinition
	for _, b := range slices.Concat(g.Snapshot.Bundles, g.Snapshot.NeighbourBundles) {
		for i := 0; b.Content.State == facts.Present && i < len(b.Content.Value.CRDs); i++ {
			crd := &b.Content.Value.CRDs[i]
			shipped = append(shipped, crd)
			if rival, _ := g.Snapshot.APIs.Value.Rival(crd); rival != "" {
				shipped = append(shipped, &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: rival}})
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

// gatherObjections validates a bundle's manifests. That goes on in the background, and running out of time spoils no other fact.
func (g *Gathering) gatherObjections(ctx context.Context, b *facts.Bundle) {
	content, known := b.Content.Get()
	if !known {
		b.Objections.Gap = facts.NotNeeded()
		return
	}
	var csvCRD facts.ExistingCRD
	var found []facts.Objection
	var err error
	// Only OLM v0 stores the CSV, and only a cluster says by which schema.
	if g.Snapshot.Subject.Installer == facts.OLMv0 && !g.Request.Offline {
		csvCRD, err = g.crds.Existing(ctx, g.Cached, "clusterserviceversions."+operators.GroupName)
	}
	if err == nil {
		found, err = g.validity.Objections(ctx, content, csvCRD)
	}
	b.Objections = ToFact(g, apisAndCRDs, found, err)
}
