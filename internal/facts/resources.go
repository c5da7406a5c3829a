package facts

import (
	"bytes"
	"encoding/json"

	"github.com/klauspost/compress/s2"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Schema is a CRD version's openAPIV3Schema as compressed JSON. Decoded, one can take megabytes.
type Schema []byte

// PackSchema compresses a schema's JSON.
func PackSchema(raw []byte) Schema { return bytes.Clone(s2.EncodeBetter(nil, raw)) }

// Props decodes the schema. A version that has none accepts anything.
func (s Schema) Props() (*apiextensionsv1.JSONSchemaProps, error) {
	props := &apiextensionsv1.JSONSchemaProps{}
	raw, err := s2.Decode(nil, s)
	if len(s) == 0 || (err == nil && len(raw) == 0) {
		return props, nil
	}
	if err == nil {
		err = json.Unmarshal(raw, props)
	}
	return props, err
}

// InternalProps decodes the schema into the form that the API server's validation takes.
func (s Schema) InternalProps() (*apiextensions.JSONSchemaProps, error) {
	external, err := s.Props()
	if err != nil {
		return nil, err
	}
	internal := &apiextensions.JSONSchemaProps{}
	return internal, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(external, internal, nil)
}

// SchemaKey names one version of one CRD.
type SchemaKey struct{ CRD, Version string }

// Resources is how the custom resources of one CRD version fare under a bundle's schema for it.
type Resources struct {
	SchemaKey
	// Stricter says where the new schema may refuse what the present one accepts, if anywhere.
	Stricter string
	// SharedSchema is set when every version of the new CRD has this schema.
	SharedSchema bool
	// Converted is set when the new CRD has a conversion webhook.
	Converted bool
	// Invalid is Absent when the API server could not list them, and its Why then has the error.
	Invalid Fact[InvalidResources]
	// Forbidden says that Invalid is unknown for want of the right to list them.
	Forbidden bool
	// WebhookGone names the present conversion webhook's Service, if that does not exist.
	WebhookGone string
}

// Fail reports whether OLM's validation, if it runs, fails on them.
func (r *Resources) Fail() bool { return r.Invalid.State == Absent || r.Invalid.Value.Count > 0 }

// AlwaysValidated reports whether an OLM without ValidatesEachVersion is sure to validate them too.
func (r *Resources) AlwaysValidated() bool { return r.SharedSchema && r.Stricter != "" }

// InvalidResources are the resources that fail a schema.
type InvalidResources struct {
	// Namespaces gives the first one in each namespace. The key of cluster-scoped ones is empty.
	Namespaces map[string]InvalidResource
	Count      int
}

// InvalidResource holds no value of the resource, which may be another tenant's.
type InvalidResource struct{ Name, Field, Problem string }

// DecodedBytes estimates the memory that Props takes.
func (s Schema) DecodedBytes() int {
	const growth = 12
	size, _ := s2.DecodedLen(s) // what does not decode takes none
	return growth * size
}
