package integration

import (
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/testbed"
)

func (s *space) namespace(mode v1alpha1.Mode) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.name, Labels: modeLabel(mode)}}
}

// manifests returns objects as they are kept in git: with nothing that the server sets.
func (s *space) manifests(objects ...client.Object) (all []*unstructured.Unstructured) {
	s.t.Helper()
	for _, object := range objects {
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		require.NoError(s.t, err)
		kind, err := apiutil.GVKForObject(object, testbed.Scheme)
		require.NoError(s.t, err)
		manifest := &unstructured.Unstructured{Object: map[string]any{"spec": fields["spec"]}}
		manifest.SetGroupVersionKind(kind)
		manifest.SetNamespace(object.GetNamespace())
		manifest.SetName(object.GetName())
		manifest.SetLabels(object.GetLabels())
		all = append(all, manifest)
	}
	return all
}

func (s *space) yaml(objects ...client.Object) string {
	s.t.Helper()
	var documents []string
	for _, manifest := range s.manifests(objects...) {
		document, err := yaml.Marshal(manifest)
		require.NoError(s.t, err)
		documents = append(documents, string(document))
	}
	return strings.Join(documents, "---\n")
}
