package cluster

import (
	"context"
	"errors"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/extensions"
)

// Extensions lists the ClusterExtensions. A cluster without OLM v1 has none.
func Extensions(ctx context.Context, r client.Reader) ([]extensions.ClusterExtension, error) {
	var list extensions.ClusterExtensionList
	if err := r.List(ctx, &list); !meta.IsNoMatchError(err) {
		return Sorted(list.Items), err
	}
	return nil, nil
}

// ExtensionCatalogs lists the ClusterCatalogs.
func ExtensionCatalogs(ctx context.Context, r client.Reader) ([]extensions.ClusterCatalog, error) {
	var list extensions.ClusterCatalogList
	err := r.List(ctx, &list)
	return Sorted(list.Items), err
}

// InstalledFor lists the metadata of the objects of one kind that OLM v1 has installed for an extension.
func InstalledFor(ctx context.Context, r client.Reader, extension string, kind *metav1.PartialObjectMetadata, namespace string) ([]metav1.PartialObjectMetadata, error) {
	// OLM v1 cannot label anything with a name that is no label value, and so installs nothing.
	if len(validation.IsValidLabelValue(extension)) > 0 {
		return nil, nil
	}
	list := metadataListOf(kind)
	err := r.List(ctx, list, client.InNamespace(namespace), client.MatchingLabels{extensions.OwnerLabel: extension})
	return Sorted(list.Items), err
}

func metadataListOf(kind *metav1.PartialObjectMetadata) *metav1.PartialObjectMetadataList {
	return &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: kind.APIVersion, Kind: kind.Kind + "List"}}
}

// keepOwningExtension drops all other labels, and the annotations and owners.
func keepOwningExtension(object *metav1.PartialObjectMetadata) {
	owner := object.Labels[extensions.OwnerLabel]
	object.Annotations, object.Labels, object.OwnerReferences = nil, nil, nil
	if owner != "" {
		object.Labels = map[string]string{extensions.OwnerLabel: owner}
	}
}

// CountResources says how many resources a CRD has, in all namespaces.
func CountResources(ctx context.Context, live client.Reader, name string) (int, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := live.Get(ctx, client.ObjectKey{Name: name}, &crd); err != nil {
		return 0, err
	}
	at := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served })
	if at < 0 {
		return 0, errors.New("the CRD serves no version")
	}
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(schema.GroupVersionKind{Group: crd.Spec.Group, Version: crd.Spec.Versions[at].Name, Kind: crd.Spec.Names.Kind + "List"})
	err := live.List(ctx, &list, client.Limit(1))
	return len(list.Items) + int(ptr.Deref(list.GetRemainingItemCount(), 0)), err
}
