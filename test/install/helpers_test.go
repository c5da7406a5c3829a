// Package install_test checks the manifests, the chart and the scripts against a
// real API server. What needs a kubelet is in test/e2e.
package install_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/subgate/subgate/test/testbed"
)

const (
	root  = "../.."
	image = "registry.test:5000/subgate:v1.2.3"

	pollInterval = 20 * time.Millisecond
)

func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := testbed.Tool(name)
	require.NoError(t, err)
	return path
}

// attempt runs a program from the top of the checkout, with no way to the user's own cluster.
func attempt(t *testing.T, env []string, program string, args ...string) testbed.Output {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = root, &stdout, &stderr
	cmd.Env = append(os.Environ(), "KUBECONFIG="+os.DevNull, "IMG=", "CATALOG_NAMESPACE=", "OVERLAY=", "COMPONENTS=", "CUSTOM_RESOURCES=", "ADMISSION_POLICIES=", "PURGE=", "MAKEFLAGS=")
	cmd.Env = append(cmd.Env, env...)
	err := cmd.Run()
	return testbed.Output{Stdout: stdout.String(), Stderr: stderr.String(), Err: err}
}

func succeeds(t *testing.T, out testbed.Output) string {
	t.Helper()
	require.NoError(t, out.Err, "%s%s", out.Stdout, out.Stderr)
	return out.Stdout
}

func kubectlEnv(t *testing.T) string {
	t.Helper()
	return "KUBECTL=" + filepath.Join(tool(t, "control-plane"), "kubectl")
}

func deploy(t *testing.T, action string, env ...string) testbed.Output {
	t.Helper()
	return attempt(t, append([]string{kubectlEnv(t), "IMG=" + image}, env...), "hack/deploy.sh", action)
}

func helmTemplate(t *testing.T, chart string, args ...string) testbed.Output {
	t.Helper()
	return attempt(t, nil, tool(t, "helm"),
		append([]string{"template", "subgate", chart, "--namespace", testbed.GateNamespace}, args...)...)
}

func readFile(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

// parse keys manifests by "Kind namespace/name".
func parse(t *testing.T, manifests string) map[string]*unstructured.Unstructured {
	t.Helper()
	objects := map[string]*unstructured.Unstructured{}
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		var object *unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		if object == nil {
			continue
		}
		key := object.GetKind() + " " + object.GetNamespace() + "/" + object.GetName()
		require.NotContains(t, objects, key)
		objects[key] = object
	}
}

func typed[T any](t *testing.T, object *unstructured.Unstructured) *T {
	t.Helper()
	require.NotNil(t, object)
	out := new(T)
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, out))
	return out
}

func eventually(t *testing.T, try func() error) {
	t.Helper()
	require.NoError(t, testbed.Poll(t.Context(), try))
}
