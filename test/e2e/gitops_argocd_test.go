package e2e

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// startArgoCD runs the application controller, the repo server and Redis, with the shipped health check.
func (c *cluster) startArgoCD(t *testing.T) func(*testing.T, string, story) gitOpsTool {
	bin := os.Getenv("ARGOCD_BIN")
	kubeconfig := c.kubeconfigOf(t, "argocd", "argocd-application-controller")
	health, err := os.ReadFile(filepath.Join(repositoryRoot, "config/argocd/health.lua"))
	require.NoError(t, err)
	const group, version = "argoproj.io", "v1alpha1"
	applyAll(t, looseCRD(group, version, "Application", "applications", "")+looseCRD(group, version, "AppProject", "appprojects", "")+fmt.Sprintf(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}},
 data: {resource.customizations.health.operators.coreos.com_Subscription: %q}}
---
{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}, stringData: {server.secretkey: test}}
---
{apiVersion: argoproj.io/v1alpha1, kind: AppProject, metadata: {name: default, namespace: argocd}, spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}}`, health))

	env := func(name string) []string {
		return []string{"ARGOCD_BINARY_NAME=" + name, "KUBECONFIG=" + kubeconfig, "PATH=" + os.Getenv("PATH") + ":" + bin, "ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false"}
	}
	c.serve(t, "redis", nil, bin+"/redis-server", "--bind", "127.0.0.1", "--save", "")
	c.serve(t, "argocd-repo-server", env("argocd-repo-server"), bin+"/argocd", "--disable-tls", "--redis=127.0.0.1:6379")
	c.serve(t, "argocd-controller", env("argocd-application-controller"), bin+"/argocd", "--redis=127.0.0.1:6379", "--repo-server=127.0.0.1:8081", "--repo-server-plaintext")

	return func(t *testing.T, dir string, told story) gitOpsTool {
		repository := serveGit(t, dir, "")
		source := map[story]string{
			patched: "path: argocd/application", charted: "path: chart, helm: {valueFiles: [prod.yaml]}", unchecked: "path: argocd/application, directory: {include: operators.yaml}",
		}[told]
		if told == unchecked {
			require.NoError(t, os.Remove(filepath.Join(dir, "argocd/application/kustomization.yaml")))
		}
		// An Application of the same name would take over the objects of the test before.
		name := path.Base(t.Name())
		t.Cleanup(func() {
			_, _ = run(context.Background(), "kubectl", "-n", "argocd", "delete", "application", name)
		})
		return argoCD{repository, name, fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: %s, namespace: argocd}, spec: {project: default,
 source: {repoURL: %q, targetRevision: main, %s}, destination: {server: "https://kubernetes.default.svc", namespace: default},
 syncPolicy: {automated: {selfHeal: true}, retry: {limit: 0}}}}`, name, repository.url, source)}
	}
}

type argoCD struct {
	gitRepository
	name, application string
}

func (a argoCD) commit(t *testing.T) {
	a.commitAll(t)
	applyAll(t, a.application)
	a.resync(t)
}

func (a argoCD) resync(t *testing.T) {
	mustRun(t, "kubectl", "-n", "argocd", "annotate", "--overwrite", "application", a.name, "argocd.argoproj.io/refresh=hard")
}

func (a argoCD) state(t *testing.T) (words string, failed, healthy bool) {
	words = mustRun(t, "kubectl", "-n", "argocd", "get", "application", a.name, "-o",
		"jsonpath={.status.operationState.phase} {.status.sync.status} {.status.health.status}: {.status.operationState.message} {.status.conditions}")
	return words, strings.HasPrefix(words, "Failed"), strings.HasPrefix(words, "Succeeded Synced Healthy")
}
