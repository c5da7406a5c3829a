package validity

import (
	"context"
	"regexp"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
)

// varying matches the errors of rules that differ between versions of Kubernetes, or that are about what OLM itself fills in.
var varying = regexp.MustCompile(`x-kubernetes-validations|[sS]electableFields|\.default\b|^spec\.conversion`)

func ofCRD(ctx context.Context, outline *apiextensionsv1.CustomResourceDefinition, schemas map[facts.SchemaKey]facts.Schema) ([]facts.Objection, error) {
	crd, size := outline.DeepCopy(), 0
	schemaOf := func(i int) facts.Schema {
		return schemas[facts.SchemaKey{CRD: crd.Name, Version: crd.Spec.Versions[i].Name}]
	}
	for i := range crd.Spec.Versions {
		size += schemaOf(i).DecodedBytes()
	}
	release, err := memo.Reserve(ctx, copies*size)
	if err != nil {
		return nil, err
	}
	defer release()
	for i := range crd.Spec.Versions {
		if schemaOf(i).DecodedBytes() == 0 {
			continue
		}
		props, err := schemaOf(i).Props()
		if err != nil {
			return objections(crd.Name, field.ErrorList{field.Invalid(field.NewPath("spec", "versions").Index(i).Child("schema"), nil, err.Error())}, false), nil
		}
		crd.Spec.Versions[i].Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: props}
	}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(crd)
	var internal apiextensions.CustomResourceDefinition
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(crd, &internal, nil); err != nil {
		return nil, err
	}
	var sure, unsure field.ErrorList
	for _, err := range validation.ValidateCustomResourceDefinition(ctx, &internal) {
		if varying.MatchString(err.Field) || varying.MatchString(err.Detail) {
			unsure = append(unsure, err)
		} else {
			sure = append(sure, err)
		}
	}
	return append(objections(crd.Name, sure, true), objections(crd.Name, unsure, false)...), ctx.Err()
}

// copies is how many forms of a schema are in memory at once: the decoded, the internal and the structural one.
const copies = 3
