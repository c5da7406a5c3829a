package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
)

// SomeResources lists the metadata of the first resources of a CRD, in all namespaces.
func SomeResources(ctx context.Context, live client.Reader, group string, crd facts.ExistingCRD) ([]metav1.PartialObjectMetadata, error) {
	if len(crd.Schemas) == 0 {
		return nil, errors.New("the CRD serves no version")
	}
	var list metav1.PartialObjectMetadataList
	list.SetGroupVersionKind(schema.GroupVersionKind{Group: group, Version: slices.Min(slices.Collect(maps.Keys(crd.Schemas))), Kind: crd.Kind + "List"})
	err := live.List(ctx, &list, client.Limit(100))
	return list.Items, err
}

// ResourcesOf is SomeResources for a CRD that has been read whole.
func ResourcesOf(ctx context.Context, live client.Reader, crd *apiextensionsv1.CustomResourceDefinition) ([]metav1.PartialObjectMetadata, error) {
	existing, _, err := summariseCRD(crd)
	if err != nil {
		return nil, err
	}
	return SomeResources(ctx, live, crd.Spec.Group, existing)
}

// HoldersAmong picks the resources that have finalizers.
func HoldersAmong(resources []metav1.PartialObjectMetadata) (holders facts.Holders) {
	for i := range resources {
		if r := &resources[i]; len(r.Finalizers) > 0 {
			holders.Resources, holders.Finalizers = append(holders.Resources, client.ObjectKeyFromObject(r)), append(holders.Finalizers, r.Finalizers...)
		}
	}
	slices.Sort(holders.Finalizers)
	holders.Finalizers = slices.Compact(holders.Finalizers)
	return holders
}
