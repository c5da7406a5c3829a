package validity

import (
	"context"
	"encoding/json"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
)

// ofCSV takes the steps that the API server takes with a new CSV. OLM sends it as its own Go type encodes it, whatever the manifest held.
func ofCSV(ctx context.Context, csv *operators.ClusterServiceVersion, crd facts.ExistingCRD) ([]facts.Objection, error) {
	packed, served := crd.Schemas[operators.GroupVersion]
	if csv == nil || !served {
		return nil, nil
	}
	release, err := memo.Reserve(ctx, copies*packed.DecodedBytes())
	if err != nil {
		return nil, err
	}
	defer release()
	props, err := packed.InternalProps()
	if err != nil {
		return nil, err
	}
	structural, err := schema.NewStructural(props)
	if err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(props)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(csv)
	if err != nil {
		return nil, err
	}
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(encoded); err != nil {
		return nil, err
	}
	unstructured.RemoveNestedField(object.Object, "status")
	pruning.Prune(object.Object, structural, true)
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, structural)
	defaulting.Default(object.Object, structural)
	metadata := field.NewPath("metadata")
	return objections("", slices.Concat(
		validation.ValidateCustomResource(nil, object.Object, validator), listtype.ValidateListSetsAndMaps(nil, structural, object.Object),
		metavalidation.ValidateLabels(csv.Labels, metadata.Child("labels")), apivalidation.ValidateAnnotations(csv.Annotations, metadata.Child("annotations")),
	), true), nil
}
