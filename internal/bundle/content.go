package bundle

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	exact "k8s.io/apimachinery/pkg/util/json"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// Two bytes of a CSV can decode to a Deployment of a kilobyte.
const maxCSVObjects = 25_000

// Parse reads a bundle's manifests, a file each. Like OLM, it skips a file that is not a Kubernetes object.
func Parse(files [][]byte) (*facts.Content, error) {
	if len(files) > maxManifests {
		return nil, overLimit("its number of manifests", maxManifests, "")
	}
	content := &facts.Content{Schemas: map[facts.SchemaKey]facts.Schema{}}
	total := 0
	for _, data := range files {
		if total += len(data); total > maxKeptBytes {
			return nil, overLimit("the size of its manifests", maxKeptBytes>>20, " MiB")
		}
		document, err := firstDocument(data)
		if errors.Is(err, ErrLimit) {
			return nil, err
		}
		var head struct {
			metav1.TypeMeta `json:",inline"`
			Metadata        struct {
				Name         string `json:"name"`
				GenerateName string `json:"generateName"`
			} `json:"metadata"`
		}
		if err != nil || exact.Unmarshal(document, &head) != nil || head.Kind == "" {
			continue
		}
		object := facts.Object{GroupVersionKind: head.GroupVersionKind(), Name: cmp.Or(head.Metadata.Name, head.Metadata.GenerateName)}
		content.Objects = append(content.Objects, object)
		if object.Kind == operators.ClusterServiceVersionKind && bytes.Count(document, []byte("{")) > maxCSVObjects {
			return nil, overLimit("the number of objects in its CSV", maxCSVObjects, "")
		}
		if err := keep(content, object, document); err != nil {
			return nil, fmt.Errorf("its %s %q is malformed: %s", object.Kind, text.Truncate(object.Name, longestPath), describe(err))
		}
	}
	return content, nil
}

// describe names the field at fault without quoting its value.
func describe(err error) string {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return "field " + text.Truncate(mismatch.Field, longestPath) + " has the wrong type"
	}
	return "a field has an invalid value"
}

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

// Bytes estimates the memory that the content holds.
func Bytes(content *facts.Content) int {
	encoded, err := json.Marshal(content)
	if err != nil {
		return maxKeptBytes
	}
	size := 3 * len(encoded)
	for _, schema := range content.Schemas {
		size += len(schema)
	}
	return size
}
