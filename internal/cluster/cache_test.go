package cluster

import (
	"fmt"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/cache"

	"github.com/subgate/subgate/test/testbed"
)

func TestACustomKindIsNotRememberedPastItsCRD(t *testing.T) {
	ctx, bed := t.Context(), testbed.New(t, testbed.Options{WithoutOLM: true})
	objects, err := NewCache(bed.Config, cache.Options{Scheme: NewScheme()}, bed.Client, discovery.NewDiscoveryClientForConfigOrDie(bed.Config), logr.Discard())
	require.NoError(t, err)
	list := func() error {
		var widgets unstructured.UnstructuredList
		widgets.SetGroupVersionKind(schema.GroupVersionKind{Group: "example.test", Version: "v1", Kind: "WidgetList"})
		return objects.List(ctx, &widgets)
	}
	require.True(t, meta.IsNoMatchError(list()))

	for _, plural := range []string{"widgets", "renamed"} {
		crd := &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: plural + ".example.test"},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: "example.test", Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: "Widget", Plural: plural},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: "v1", Served: true, Storage: true,
					Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
				}},
			},
		}
		require.NoError(t, bed.Client.Create(ctx, crd))
		require.NoError(t, testbed.Poll(ctx, list), plural)
		require.NoError(t, bed.Client.Delete(ctx, crd))
		require.NoError(t, testbed.Poll(ctx, func() error {
			if err := list(); !meta.IsNoMatchError(err) {
				return fmt.Errorf("the kind is still known: %v", err)
			}
			return nil
		}))
	}
}
