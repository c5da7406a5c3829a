package integration

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/scenario"
	"github.com/subgate/subgate/test/testbed"
)

func needsOpenShift(s *scenario.Scenario) bool {
	return slices.ContainsFunc(s.Objects, func(object *unstructured.Unstructured) bool {
		return strings.HasSuffix(object.GroupVersionKind().Group, ".openshift.io")
	})
}

// openShiftCRDs finds the real CRDs in the openshift/api module. Some come once for each feature set.
func openShiftCRDs(t *testing.T) (paths []string) {
	t.Helper()
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/openshift/api").Output()
	require.NoError(t, err)
	for _, plural := range []string{
		"images", "proxies", "imagedigestmirrorsets", "imagetagmirrorsets", "imagecontentsourcepolicies", "clusteroperators", "clusterversions", "infrastructures",
		"schedulers", "clusterimagepolicies", "imagepolicies",
	} {
		for _, suffix := range []string{".crd.yaml", "-Default.crd.yaml", "-SelfManagedHA-Default.crd.yaml"} {
			found, err := filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "[co][op]*/v1*/zz_generated.crd-manifests/*_"+plural+suffix))
			require.NoError(t, err)
			// The policies for images also have an alpha version, which sorts after the one that is served.
			paths = append(paths, found[:min(1, len(found))]...)
		}
	}
	require.Len(t, paths, 11)
	return paths
}

// TestOpenShift shows that the openshift overlay's RBAC lets the gate see the cluster's image settings.
func TestOpenShift(t *testing.T) {
	t.Parallel()
	b := newBed(t, testbed.Options{CRDPaths: openShiftCRDs(t)})
	for _, namespace := range []string{"openshift-config", "openshift-marketplace"} {
		require.NoError(t, b.CreateNamespace(t.Context(), namespace, nil))
	}
	require.NoError(t, b.startGate(t.Context(), testbed.GateOptions{Kustomization: "config/overlays/openshift", FailClosed: true}))

	t.Run("scenarios", func(t *testing.T) { b.runScenarios(t, needsOpenShift) })

	t.Run("a new mirror set is followed", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeEnforce)
		source := s.ownSite()
		pkg := fixture.Package{Name: "mirrored", Bundles: []fixture.Bundle{{Operator: fixture.Image{ByDigest: true}}}}
		s.files(b.site, pkg)
		pkg.Bundles[0].Operator.Missing = true
		sub := s.serveFrom(source, pkg).sub("mirrored")
		s.expect(sub, "ImageNotFound=Broken")

		created := b.Kubectl(s.ctx, `
apiVersion: config.openshift.io/v1
kind: ImageDigestMirrorSet
metadata: {name: operator}
spec:
  imageDigestMirrors:
  - {source: "`+source.Public+`/mirrored/operator", mirrors: ["`+b.site.Public+`/mirrored/operator"], mirrorSourcePolicy: NeverContactSource}
`, "create", "-f", "-")
		require.NoError(t, created.Err, created.Stderr)
		assert.Empty(t, s.expect(sub).Warnings)
	})

	t.Run("the global pull secret opens a private image", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeEnforce)
		s.expect(s.sub("unverified"), unverifiedFinding)
		config, err := b.site.DockerConfig(fixture.Password)
		require.NoError(t, err)
		require.NoError(t, b.Client.Create(s.ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: "openshift-config", Name: "pull-secret"},
			Type:       corev1.SecretTypeDockerConfigJson,
			Data:       map[string][]byte{corev1.DockerConfigJsonKey: config},
		}))
		s.expect(s.sub("unverified"))
	})
}
