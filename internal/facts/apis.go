package facts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// GroupAPIs returns the APIs that an OperatorGroup provides, as Kind.version.group.
func GroupAPIs(group *operatorsv1.OperatorGroup) []string {
	return strings.FieldsFunc(group.Annotations[operatorsv1.OperatorGroupProvidedAPIsAnnotationKey], func(r rune) bool { return r == ',' || r == ' ' })
}

// OwnedAPIs returns what the bundle's CSV will add to its OperatorGroup's APIs, in the form of GroupAPIs.
func (b *Bundle) OwnedAPIs() []string {
	csv := b.CSV()
	if csv == nil {
		return nil
	}
	var apis []string
	for _, owned := range csv.Spec.CustomResourceDefinitions.Owned {
		api := OwnedCRD(owned)
		apis = append(apis, api.Kind+"."+api.Version+"."+api.Group)
	}
	for _, api := range csv.Spec.APIServiceDefinitions.Owned {
		apis = append(apis, api.Kind+"."+api.Version+"."+api.Group)
	}
	return apis
}

// OwnedCRD returns the API that an entry of a CSV describes.
func OwnedCRD(owned operators.CRDDescription) schema.GroupVersionKind {
	_, group, _ := strings.Cut(owned.Name, ".")
	return schema.GroupVersionKind{Group: group, Version: owned.Version, Kind: owned.Kind}
}

// ExistingCRD is what decides whether OLM may replace a CRD. It is empty for one that does not exist.
type ExistingCRD struct {
	StoredVersions []string
	Deleting       bool
	// Legacy says that it predates the rules for v1 schemas, so that an update is not held to them either.
	Legacy bool
	// Scope and Kind can no longer change. They are empty until the CRD is established.
	Scope apiextensionsv1.ResourceScope
	Kind  string
	// Schemas are those of the served versions.
	Schemas map[string]Schema
	// Webhook is set when a webhook converts between the versions. Its name is empty if it has a URL.
	Webhook *types.NamespacedName
	// Extension is the ClusterExtension that has installed it, if one has.
	Extension string
	// Revision changes with the CRD.
	Revision string
}

// FixedField words the first change that the CRD would make to a field that cannot change, or returns "".
func (e *ExistingCRD) FixedField(crd *apiextensionsv1.CustomResourceDefinition) string {
	switch {
	case e.Kind == "":
	case e.Scope != crd.Spec.Scope:
		return fmt.Sprintf("spec.scope from %s to %s", e.Scope, crd.Spec.Scope)
	case e.Kind != crd.Spec.Names.Kind:
		return fmt.Sprintf("spec.names.kind from %s to %s", e.Kind, crd.Spec.Names.Kind)
	}
	return ""
}

// Obstructs reports whether the API server would refuse to replace this CRD with that one.
func (e *ExistingCRD) Obstructs(crd *apiextensionsv1.CustomResourceDefinition) bool {
	return len(VersionsNotIn(crd, e.StoredVersions)) > 0 || e.FixedField(crd) != ""
}

// VersionsNotIn returns those of the versions that the CRD does not define.
func VersionsNotIn(crd *apiextensionsv1.CustomResourceDefinition, versions []string) (lacking []string) {
	for _, version := range versions {
		if !slices.ContainsFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == version }) {
			lacking = append(lacking, version)
		}
	}
	return lacking
}

// GroupName is a name that only one resource of a group may have. Kinds are apart from the other names.
type GroupName struct {
	Group, Name string
	IsKind      bool
}

// NamesIn lists those of a resource, with the defaults that the API server gives a CRD.
func NamesIn(group string, names apiextensionsv1.CustomResourceDefinitionNames) []GroupName {
	all := []GroupName{{group, names.Kind, true}}
	for _, name := range append([]string{names.Plural, cmp.Or(names.Singular, strings.ToLower(names.Kind))}, names.ShortNames...) {
		all = append(all, GroupName{Group: group, Name: name})
	}
	return all
}

// Rival returns another CRD that has one of this one's names, and that name. The API server then does not accept the names.
func (a *APIs) Rival(crd *apiextensionsv1.CustomResourceDefinition) (rival, name string) {
	if a == nil {
		return "", ""
	}
	for _, wanted := range NamesIn(crd.Spec.Group, crd.Spec.Names) {
		if plural := a.Plurals[wanted]; plural != "" && plural != crd.Spec.Names.Plural {
			return plural + "." + crd.Spec.Group, wanted.Name
		}
	}
	return "", ""
}

// GroupsOverlap reports whether a group with that namespace and those targets covers a namespace that other covers.
// OLM counts a group's own namespace among its targets.
func GroupsOverlap(namespace string, targets []string, other *operatorsv1.OperatorGroup) bool {
	theirs := other.Status.Namespaces
	if len(targets) == 0 || len(theirs) == 0 {
		return false
	}
	covers := func(name string) bool { return name == other.Namespace || slices.Contains(theirs, name) }
	return targets[0] == "" || theirs[0] == "" || covers(namespace) || slices.ContainsFunc(targets, covers)
}
