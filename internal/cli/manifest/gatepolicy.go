package manifest

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	crvalidation "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	kyaml "sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/text"
)

//go:generate cp ../../../config/webhook/crd.yaml gatepolicy.crd.yaml
//go:embed gatepolicy.crd.yaml
var policyCRD []byte

// policyFaults validates a GatePolicy with the API server's own code.
func policyFaults(v value) (faults []Remark) {
	var crd apiextensionsv1.CustomResourceDefinition
	var props apiextensions.JSONSchemaProps
	utilruntime.Must(kyaml.Unmarshal(policyCRD, &crd))
	utilruntime.Must(apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil))
	validator, _, err := crvalidation.NewSchemaValidator(&props)
	utilruntime.Must(err)
	shape, err := structural.NewStructural(&props)
	utilruntime.Must(err)

	object := runtime.DeepCopyJSON(v.fields())
	defaulting.PruneNonNullableNullsWithoutDefaults(object, shape)
	errs := append(crvalidation.ValidateCustomResource(nil, object, validator), listtype.ValidateListSetsAndMaps(nil, shape, object)...)
	rules, _ := cel.NewValidator(shape, true, celconfig.PerCallLimit).Validate(context.Background(), nil, shape, object, nil, celconfig.RuntimeCELCostBudget)
	// The rule for these does not say which key is wrong.
	for code, action := range v.get("spec", "actions").entries() {
		if codes.Of(code).Code == "" {
			return []Remark{{action.at, fmt.Sprintf("spec.actions: %q is not a finding code", text.Truncate(code, 80))}}
		}
	}
	for _, err := range append(errs, rules...) {
		at, message := v.get("metadata", "name").at, err.Detail
		if path, _, _ := strings.Cut(err.Field, "["); strings.HasPrefix(path, "spec") {
			at, message = v.get(strings.Split(path, ".")...).at, err.Error()
		}
		faults = append(faults, Remark{at, "the API server would refuse this GatePolicy: " + text.Truncate(message, 200)})
	}
	return faults
}
