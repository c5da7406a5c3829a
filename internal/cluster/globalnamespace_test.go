package cluster

import (
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestNamespaceArgument(t *testing.T) {
	own := &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}}
	hidden := &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{Key: "namespace"}}
	for name, test := range map[string]struct {
		container corev1.Container
		want      string
	}{
		"OLM's default":     {corev1.Container{}, "olm"},
		"two arguments":     {corev1.Container{Args: []string{"-namespace", "openshift-marketplace", "--debug"}}, "openshift-marketplace"},
		"in the command":    {corev1.Container{Command: []string{"catalog", "--namespace=a"}}, "a"},
		"the variable wins": {corev1.Container{Args: []string{"--namespace=a"}, Env: []corev1.EnvVar{{Name: "GLOBAL_CATALOG_NAMESPACE", Value: "b"}}}, "b"},
		"the downward API":  {corev1.Container{Args: []string{"--namespace", "$(NS)"}, Env: []corev1.EnvVar{{Name: "NS", ValueFrom: own}}}, "home"},
		"from a ConfigMap":  {corev1.Container{Args: []string{"--namespace=a"}, Env: []corev1.EnvVar{{Name: "GLOBAL_CATALOG_NAMESPACE", ValueFrom: hidden}}}, ""},
	} {
		var deployment appsv1.Deployment
		deployment.Namespace, deployment.Spec.Template.Spec.Containers = "home", []corev1.Container{test.container}
		require.Equal(t, test.want, namespaceArgument(&deployment), name)
	}
}
