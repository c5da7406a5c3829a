package repair

import (
	"context"
	"fmt"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/workload"
)

// refuseConversion refuses to delete a CSV that converts existing resources. OLM would take the webhook off their CRD,
// and the API server would then prune each resource to the other version's schema.
func (p *planner) refuseConversion(ctx context.Context, failed *operators.ClusterServiceVersion) error {
	for _, webhook := range ptr.Deref(failed, operators.ClusterServiceVersion{}).Spec.WebhookDefinitions {
		for _, name := range webhook.ConversionCRDs {
			var crd apiextensionsv1.CustomResourceDefinition
			if err := p.api.Get(ctx, client.ObjectKey{Name: name}, &crd); err != nil {
				return fmt.Errorf("reading CRD %s: %w", name, err)
			}
			// A list that fails may well do so because there is something to convert.
			if resources, err := cluster.ResourcesOf(ctx, p.api, &crd); err != nil || len(resources) > 0 {
				return refuse("%s converts the resources of CRD %s, which could lose fields if it were deleted; wait for a release that replaces it", failed.Name, name)
			}
		}
	}
	return nil
}

// refuseNewCRDs refuses a roll-back to a version that cannot work with the CRDs as they are now. shipped are that version's own, if they could be read.
func (p *planner) refuseNewCRDs(ctx context.Context, old *operators.ClusterServiceVersion, shipped []apiextensionsv1.CustomResourceDefinition) error {
	known := map[string][]string{}
	for _, owned := range old.Spec.CustomResourceDefinitions.Owned {
		known[owned.Name] = append(known[owned.Name], owned.Version)
	}
	for _, crd := range shipped {
		for _, version := range crd.Spec.Versions {
			known[crd.Name] = append(known[crd.Name], version.Name)
		}
	}
	for _, owned := range old.Spec.CustomResourceDefinitions.Owned {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := p.api.Get(ctx, client.ObjectKey{Name: owned.Name}, &crd); err != nil {
			return fmt.Errorf("reading CRD %s: %w", owned.Name, err)
		}
		if !apihelpers.HasServedCRDVersion(&crd, owned.Version) {
			return refuse("a roll-back is not safe: CRD %s no longer serves version %s, which %s needs", crd.Name, owned.Version, old.Name)
		}
		for _, stored := range crd.Status.StoredVersions {
			if !slices.Contains(known[crd.Name], stored) {
				return refuse("a roll-back is not safe: CRD %s now stores its resources as %s, which %s does not know", crd.Name, stored, old.Name)
			}
		}
	}
	return nil
}

// refuseMissingImages refuses a roll-back to a version whose pods could not be started again.
func (p *planner) refuseMissingImages(ctx context.Context, old, failed *operators.ClusterServiceVersion) error {
	catalog := &operators.CatalogSource{ObjectMeta: metav1.ObjectMeta{Namespace: p.sub.Namespace}}
	if c := p.facts.Catalog(p.facts.Source()); c != nil {
		catalog = c.Source
	}
	firstMissing := func(csv *operators.ClusterServiceVersion) string {
		for _, w := range workload.Build(csv, p.sub.Spec.Config) {
			for _, container := range workload.Containers(w.Pod(), nil) {
				if p.judge.Missing(ctx, catalog, container.Image) {
					return container.Image
				}
			}
		}
		return ""
	}
	missing := firstMissing(old)
	// An image that crashes has been pulled. If the registry lacks that one too, the nodes have another source.
	if missing == "" || (failed != nil && p.crashes(failed.Name) && firstMissing(failed) != "") {
		return nil
	}
	return refuse("a roll-back is not safe: %s needs the image %s, which is no longer in the registry; mirror it first", old.Name, missing)
}
