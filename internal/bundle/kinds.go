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
				described[i].SpecDescriptors, described[i].StatusDescriptors = nil, nil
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
		var role rbacv1.Role
		if err := json.Unmarshal(document, &role); err != nil {
			return err
		}
		content.Roles = append(content.Roles, facts.RBACRole{ObjectName: facts.ObjectName{Kind: object.Kind, Name: object.Name}, Rules: role.Rules})
	case object.Kind == "RoleBinding", object.Kind == "ClusterRoleBinding":
		var binding rbacv1.RoleBinding
		if err := json.Unmarshal(document, &binding); err != nil {
			return err
		}
		content.Bindings = append(content.Bindings, facts.Binding{ObjectName: facts.ObjectName{Kind: object.Kind, Name: object.Name}, RoleRef: binding.RoleRef})
	}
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

// keepCRD sets the schemas aside undecoded, since only a CRD that exists already needs them.
func keepCRD(content *facts.Content, object facts.Object, document []byte) error {
	var crd apiextensionsv1.CustomResourceDefinition
	var outline struct {
		Spec struct {
			Group    string
			Names    apiextensionsv1.CustomResourceDefinitionNames
			Scope    apiextensionsv1.ResourceScope
			Versions []struct {
				Name            string
				Served, Storage bool
				Schema          struct{ OpenAPIV3Schema json.RawMessage }
			}
			Conversion *struct {
				Strategy apiextensionsv1.ConversionStrategyType
			}
		}
	}
	if err := json.Unmarshal(document, &outline); err != nil {
		return err
	}
	crd.SetGroupVersionKind(object.GroupVersionKind)
	crd.Name = object.Name
	crd.Spec = apiextensionsv1.CustomResourceDefinitionSpec{Group: outline.Spec.Group, Names: outline.Spec.Names, Scope: outline.Spec.Scope}
	for _, v := range outline.Spec.Versions {
		crd.Spec.Versions = append(crd.Spec.Versions, apiextensionsv1.CustomResourceDefinitionVersion{Name: v.Name, Served: v.Served, Storage: v.Storage})
		content.Schemas[facts.SchemaKey{CRD: crd.Name, Version: v.Name}] = facts.PackSchema(v.Schema.OpenAPIV3Schema)
	}
	if conversion := outline.Spec.Conversion; conversion != nil {
		crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: conversion.Strategy}
	}
	content.CRDs = append(content.CRDs, crd)
	return nil
}
