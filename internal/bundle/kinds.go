package bundle

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/facts"
)

// keep decodes the kinds that the checks look into.
func keep(content *facts.Content, object facts.Object, document []byte) error {
	switch {
	case object.Kind == operators.ClusterServiceVersionKind:
		csv := &operators.ClusterServiceVersion{}
		if err := json.Unmarshal(document, csv); err != nil {
			return err
		}
		// These are most of a CSV's bytes, and only consoles read them.
		csv.Spec.Icon, csv.Spec.Description = nil, ""
		delete(csv.Annotations, "alm-examples")
		for _, described := range [][]operators.CRDDescription{csv.Spec.CustomResourceDefinitions.Owned, csv.Spec.CustomResourceDefinitions.Required} {
			for i := range described {
				// A descriptor's value is its one field that the API server can refuse.
				d := &described[i]
				d.SpecDescriptors = slices.Clone(slices.DeleteFunc(d.SpecDescriptors, func(s operators.SpecDescriptor) bool { return s.Value == nil }))
				d.StatusDescriptors = slices.Clone(slices.DeleteFunc(d.StatusDescriptors, func(s operators.StatusDescriptor) bool { return s.Value == nil }))
			}
		}
		content.CSV = csv
	case object.GroupVersionKind == apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"):
		return keepCRD(content, object, document)
	case object.Kind == "ServiceAccount":
		var account corev1.ServiceAccount
		if err := json.Unmarshal(document, &account); err != nil {
			return err
		}
		content.ServiceAccounts = append(content.ServiceAccounts, account)
	case object.Kind == "ConfigMap":
		return keepConfigMap(content, document)
	case object.Kind == "Service":
		var service metav1.PartialObjectMetadata
		if err := json.Unmarshal(document, &service); err != nil {
			return err
		}
		const key = ".openshift.io/serving-cert-secret-name"
		if name := cmp.Or(service.Annotations["service.beta"+key], service.Annotations["service.alpha"+key]); name != "" {
			content.ServingSecrets = append(content.ServingSecrets, name)
		}
	case object.Kind == "Role", object.Kind == "ClusterRole":
		var role rbacv1.ClusterRole
		if err := json.Unmarshal(document, &role); err != nil {
			return err
		}
		name := facts.ObjectName{Kind: object.Kind, Name: object.Name}
		content.Roles = append(content.Roles, facts.RBACRole{ObjectName: name, Rules: role.Rules, Aggregates: role.AggregationRule != nil})
	case object.Kind == "RoleBinding", object.Kind == "ClusterRoleBinding":
		return keepBinding(content, object, document)
	}
	return nil
}

func keepBinding(content *facts.Content, object facts.Object, document []byte) error {
	var binding rbacv1.RoleBinding
	if err := json.Unmarshal(document, &binding); err != nil {
		return err
	}
	kept := facts.Binding{ObjectName: facts.ObjectName{Kind: object.Kind, Name: object.Name}, RoleRef: binding.RoleRef}
	for _, subject := range binding.Subjects {
		if subject.Kind == rbacv1.ServiceAccountKind {
			kept.Accounts = append(kept.Accounts, subject.Name)
		}
	}
	content.Bindings = append(content.Bindings, kept)
	return nil
}

func keepConfigMap(content *facts.Content, document []byte) error {
	var configMap corev1.ConfigMap
	if err := json.Unmarshal(document, &configMap); err != nil {
		return err
	}
	// OpenShift and cert-manager are asked for a CA bundle by a label or an annotation with this word.
	marks := slices.AppendSeq(slices.Collect(maps.Keys(configMap.Labels)), maps.Keys(configMap.Annotations))
	if !slices.ContainsFunc(marks, func(key string) bool { return strings.Contains(key, "inject") }) {
		content.ConfigMapKeys[configMap.Name] = facts.KeysOf(&configMap)
	}
	return nil
}

// keepCRD sets the schemas aside undecoded, since decoded they can take megabytes.
func keepCRD(content *facts.Content, object facts.Object, document []byte) error {
	var outline struct {
		Metadata struct{ Labels, Annotations map[string]string }
		Spec     struct {
			apiextensionsv1.CustomResourceDefinitionSpec
			Versions []struct {
				apiextensionsv1.CustomResourceDefinitionVersion
				Schema struct{ OpenAPIV3Schema json.RawMessage } `json:"schema"`
			} `json:"versions"`
		}
	}
	if err := json.Unmarshal(document, &outline); err != nil {
		return err
	}
	crd := apiextensionsv1.CustomResourceDefinition{Spec: outline.Spec.CustomResourceDefinitionSpec}
	crd.SetGroupVersionKind(object.GroupVersionKind)
	crd.Name, crd.Labels, crd.Annotations = object.Name, outline.Metadata.Labels, outline.Metadata.Annotations
	for _, v := range outline.Spec.Versions {
		crd.Spec.Versions = append(crd.Spec.Versions, v.CustomResourceDefinitionVersion)
		content.Schemas[facts.SchemaKey{CRD: crd.Name, Version: v.Name}] = facts.PackSchema(v.Schema.OpenAPIV3Schema)
	}
	content.CRDs = append(content.CRDs, crd)
	return nil
}
