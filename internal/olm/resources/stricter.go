package resources

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
)

type props = apiextensionsv1.JSONSchemaProps

// Stricter says where a new schema may refuse a value that the old one accepts, or returns "" if it cannot.
// It errs towards "stricter". CEL rules are left out, since OLM does not evaluate them.
func Stricter(old, updated *props) string { return stricterAt("", old, updated) }

func stricterAt(path string, old, updated *props) string {
	if rule := tightenedRule(old, updated); rule != "" {
		return cmp.Or(strings.TrimPrefix(path, "."), "the object") + ": " + rule
	}
	undescribed := undescribedBy(old)
	for _, name := range slices.Sorted(maps.Keys(updated.Properties)) {
		before := undescribed
		if described, known := old.Properties[name]; known {
			before = &described
		}
		if before == nil || (path == "" && fixedByServer(name, updated)) {
			continue
		}
		if where := stricterAt(path+"."+name, before, new(updated.Properties[name])); where != "" {
			return where
		}
	}
	if values := updated.AdditionalProperties; values != nil && values.Schema != nil {
		for _, name := range slices.Sorted(maps.Keys(old.Properties)) {
			if where := stricterAt(path+"."+name, new(old.Properties[name]), values.Schema); where != "" {
				return where
			}
		}
		if undescribed != nil {
			return stricterAt(path+".*", undescribed, values.Schema)
		}
	}
	if updated.Items != nil && updated.Items.Schema != nil {
		before := ptr.Deref(old.Items, apiextensionsv1.JSONSchemaPropsOrArray{}).Schema
		return stricterAt(path+"[]", cmp.Or(before, &props{}), updated.Items.Schema)
	}
	return ""
}

// undescribedBy returns the schema of the fields that a schema does not name, or nil if those were pruned.
func undescribedBy(schema *props) *props {
	switch {
	case schema.AdditionalProperties != nil:
		return cmp.Or(schema.AdditionalProperties.Schema, &props{})
	case ptr.Deref(schema.XPreserveUnknownFields, false), schema.Type == "":
		return &props{}
	}
	return nil
}

// fixedByServer reports whether the API server itself decides the form of a top-level field.
func fixedByServer(name string, root *props) bool {
	return name == "apiVersion" || name == "kind" || (name == "metadata" && len(root.Properties[name].Properties) == 0)
}

func tightenedRule(old, updated *props) string {
	for _, name := range updated.Required {
		if !slices.Contains(old.Required, name) && old.Properties[name].Default == nil {
			return name + " is now required"
		}
	}
	changed := func(before, after []props) bool { return len(after) > 0 && !equality.Semantic.DeepEqual(before, after) }
	lostValue := slices.ContainsFunc(old.Enum, func(value apiextensionsv1.JSON) bool {
		return !slices.ContainsFunc(updated.Enum, func(kept apiextensionsv1.JSON) bool { return bytes.Equal(kept.Raw, value.Raw) })
	})
	switch {
	case updated.Type != "" && updated.Type != old.Type && (old.Type != "integer" || updated.Type != "number"):
		return "its type is now " + updated.Type
	case updated.XIntOrString && !old.XIntOrString && old.Type != "integer" && old.Type != "string":
		return "it must now be an integer or a string"
	case old.Nullable && !updated.Nullable:
		return "it may no longer be null"
	case len(updated.Enum) > 0 && (len(old.Enum) == 0 || lostValue):
		return "it allows fewer values"
	case updated.Pattern != "" && updated.Pattern != old.Pattern, updated.Format != "" && updated.Format != old.Format:
		return "it has a new pattern or format"
	case raised(old.Minimum, updated.Minimum), raised(old.MinLength, updated.MinLength), raised(old.MinItems, updated.MinItems),
		raised(old.MinProperties, updated.MinProperties), updated.ExclusiveMinimum && !old.ExclusiveMinimum:
		return "its minimum is higher"
	case lowered(old.Maximum, updated.Maximum), lowered(old.MaxLength, updated.MaxLength), lowered(old.MaxItems, updated.MaxItems),
		lowered(old.MaxProperties, updated.MaxProperties), updated.ExclusiveMaximum && !old.ExclusiveMaximum:
		return "its maximum is lower"
	case updated.MultipleOf != nil && !ptr.Equal(old.MultipleOf, updated.MultipleOf), updated.UniqueItems && !old.UniqueItems,
		changed(old.AllOf, updated.AllOf), changed(old.AnyOf, updated.AnyOf), changed(old.OneOf, updated.OneOf),
		updated.Not != nil && !equality.Semantic.DeepEqual(old.Not, updated.Not),
		updated.AdditionalProperties != nil && !updated.AdditionalProperties.Allows && !equality.Semantic.DeepEqual(old.AdditionalProperties, updated.AdditionalProperties):
		return "it has a new constraint"
	}
	return ""
}

func raised[T cmp.Ordered](old, updated *T) bool {
	return updated != nil && (old == nil || *updated > *old)
}
func lowered[T cmp.Ordered](old, updated *T) bool {
	return updated != nil && (old == nil || *updated < *old)
}
