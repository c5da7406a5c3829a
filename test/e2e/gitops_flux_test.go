package e2e

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// startFlux runs kustomize-controller. The test plays source-controller, which only packs a commit and says where it is.
func (c *cluster) startFlux(t *testing.T) func(*testing.T, string, story) gitOpsTool {
	kubeconfig := c.kubeconfigOf(t, "flux-system", "kustomize-controller")
	mustRun(t, "kubectl", "apply", "--server-side", "-f", os.Getenv("FLUX_CRDS"))
	for kind, plural := range map[string]string{"GitRepository": "gitrepositories", "OCIRepository": "ocirepositories", "Bucket": "buckets", "ExternalArtifact": "externalartifacts"} {
		applyAll(t, looseCRD("source.toolkit.fluxcd.io", "v1", kind, plural, "status: {}"))
	}
	applyAll(t, looseCRD("helm.toolkit.fluxcd.io", "v2", "HelmRelease", "helmreleases", ""))
	applyAll(t, "{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: flux-system, namespace: flux-system}, spec: {interval: 1h}}")
	c.serve(t, "kustomize-controller", []string{"KUBECONFIG=" + kubeconfig, "RUNTIME_NAMESPACE=flux-system"}, os.Getenv("KUSTOMIZE_CONTROLLER"), "--metrics-addr=0", "--requeue-dependency=2s")

	return func(t *testing.T, dir string, story story) gitOpsTool {
		artifacts := t.TempDir()
		server := httptest.NewServer(http.FileServer(http.Dir(artifacts)))
		t.Cleanup(server.Close)
		text, err := os.ReadFile(filepath.Join(dir, "flux/kustomizations.yaml"))
		require.NoError(t, err)
		objects := string(text)
		if story == unchecked {
			_, objects, _ = strings.Cut(strings.Replace(objects, "dependsOn", "#", 1), "\n---\n")
		}
		// Argo CD's hook may have left its Job, which Flux would have to replace first.
		mustRun(t, "kubectl", "-n", hookName, "delete", "job", "--all")
		t.Cleanup(func() {
			_, _ = run(context.Background(), "kubectl", "-n", "flux-system", "delete", "kustomizations", "--all")
		})
		return flux{serveGit(t, dir, ""), artifacts, server.URL, objects}
	}
}

type flux struct {
	gitRepository
	artifacts, artifactsURL, kustomizations string
}

func (f flux) commit(t *testing.T) {
	commit := f.commitAll(t)
	mustRun(t, "kubectl", "-n", "flux-system", "patch", "gitrepository", "flux-system", "--type=merge", "-p", fmt.Sprintf(`{"spec": {"url": %q}}`, f.url))
	archive := mustRun(t, "tar", "-C", f.dir, "--exclude=.git", "-cz", ".")
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(archive)))
	require.NoError(t, os.WriteFile(filepath.Join(f.artifacts, digest), []byte(archive), 0o600))
	mustRun(t, "kubectl", "-n", "flux-system", "patch", "gitrepository", "flux-system", "--subresource=status", "--type=merge", "-p",
		fmt.Sprintf(`{"status": {"artifact": {"path": %[1]q, "url": "%[2]s/%[1]s", "digest": "sha256:%[1]s", "revision": "main@sha1:%[3]s"}}}`, digest, f.artifactsURL, commit))
	applyAll(t, f.kustomizations)
}

func (flux) resync(t *testing.T) {
	mustRun(t, "kubectl", "-n", "flux-system", "annotate", "--overwrite", "kustomizations", "--all", "reconcile.fluxcd.io/requestedAt="+time.Now().Format(time.RFC3339Nano))
}

func (flux) state(t *testing.T) (words string, failed, healthy bool) {
	words = mustRun(t, "kubectl", "-n", "flux-system", "get", "kustomizations", "-o",
		`jsonpath={range .items[*]}{.metadata.name} {.status.conditions[?(@.type=="Ready")]['status','reason','message']}{"\n"}{end}`)
	return words, strings.Contains(words, "False HealthCheckFailed") || strings.Contains(words, "False ReconciliationFailed"), strings.Contains(words, "operators True")
}
