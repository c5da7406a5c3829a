package e2e

import (
	"os"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/test/fixture"
)

const packagesAPI = `
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.packages.operators.coreos.com}
spec:
  group: packages.operators.coreos.com
  version: v1
  groupPriorityMinimum: 2000
  versionPriority: 15
  insecureSkipTLSVerify: true
  service: {namespace: olm, name: package-server}`

// runPackageServer serves PackageManifests until the test ends. It reads every catalog, which is too much work to leave running.
func (c *cluster) runPackageServer(t *testing.T) {
	t.Helper()
	layer, err := programLayer(map[string]string{"package-server": c.program("package-server")})
	require.NoError(t, err)
	image, err := fixture.NewImage(fixture.Native, v1.Config{}, layer)
	require.NoError(t, err)
	reference := c.env.Site.Public + "/olm:package-server"
	require.NoError(t, c.env.Site.Push(t.Context(), reference, image))
	manifest, err := os.ReadFile("config/package-server.yaml")
	require.NoError(t, err)

	undo(t, "kubectl", "-n", globalNamespace, "delete", "deployment,service", "package-server")
	require.NoError(t, apply(t.Context(), strings.ReplaceAll(string(manifest), "@IMAGE@", reference)))
	mustRun(t, "kubectl", "-n", globalNamespace, "rollout", "status", "deployment/package-server", "--timeout="+patience.String())
	// An API that does not answer stalls OLM and the deletion of namespaces, so it comes last and goes first.
	undo(t, "kubectl", "delete", "apiservice", "v1.packages.operators.coreos.com")
	require.NoError(t, apply(t.Context(), packagesAPI))
	mustRun(t, "kubectl", "wait", "apiservice/v1.packages.operators.coreos.com", "--for=condition=Available", "--timeout="+patience.String())
}
