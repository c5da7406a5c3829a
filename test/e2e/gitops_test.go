package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/scenario"
)

// gitOpsTool is Argo CD or Flux, syncing a copy of the repository's config folder.
type gitOpsTool interface {
	// commit publishes the folder as it now is.
	commit(t *testing.T)
	// state words how the last sync went, and says whether it has failed or is done and healthy.
	state(t *testing.T) (words string, failed, healthy bool)
	// resync has the tool compare and apply again.
	resync(t *testing.T)
}

// story says how a repository deploys its Subscription.
type story string

const (
	// In the first two the check Job is in front, and a patch or a Helm value sets the channel.
	patched   story = "patched"
	charted   story = "charted"
	unchecked story = "unchecked"
)

// TestGitOps runs under make gitops. In each story each tool meets a broken commit and its repair.
// It also raises the pin of an operator that the approving Job installs.
func TestGitOps(t *testing.T) {
	c := connect(t)
	if os.Getenv("ARGOCD_BIN") == "" {
		t.Skip("run make gitops")
	}
	c.deployGate(t)
	mustRun(t, "kubectl", "apply", "-f", "config/argocd/rbac.yaml")
	for name, start := range map[string]func(*testing.T) func(*testing.T, string, story) gitOpsTool{"argocd": c.startArgoCD, "flux": c.startFlux} {
		t.Run(name, func(t *testing.T) {
			follow := start(t)
			for _, story := range []story{patched, charted, unchecked} {
				t.Run(string(story), func(t *testing.T) {
					dir := c.copyOfConfig(t)
					c.breakAndRepair(t, name+"-"+string(story), dir, story, follow(t, dir, story))
				})
			}
			t.Run("pinned", func(t *testing.T) {
				dir := c.copyOfConfig(t)
				c.raisePin(t, name+"-pinned", dir, follow(t, dir, unchecked))
			})
		})
	}
}

func (c *cluster) copyOfConfig(t *testing.T) (dir string) {
	dir = t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(filepath.Join(repositoryRoot, "config"))))
	editFile(t, filepath.Join(dir, "argocd/application/job.yaml"), "registry.example.com/subgate:v0.1.0", c.gateImage(t), "/argocd/operators", "/argocd/"+path.Base(t.Name()))
	return dir
}

// writeStory writes the files that deploy a Subscription to that channel.
func writeStory(t *testing.T, dir, name, channel string, story story, withFlux bool) {
	operators := func(channel string) string {
		return fmt.Sprintf(`---
{apiVersion: operators.coreos.com/v1, kind: OperatorGroup, metadata: {name: group, namespace: %[1]s}, spec: {targetNamespaces: [%[1]s]}}
---
{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: %[1]s, namespace: %[1]s}, spec: {name: %[1]s, channel: %s, source: own, sourceNamespace: %[1]s}}
`, name, channel)
	}
	const plain = "argocd/application/operators.yaml"
	files := map[string]string{plain: operators(channel)}
	switch story {
	case patched:
		patch := "\npatches: [{target: {kind: Subscription}, patch: '- {op: replace, path: /spec/channel, value: " + channel + "}'}]"
		files[plain] = operators("stable")
		files["argocd/application/kustomization.yaml"] = "resources: [operators.yaml, job.yaml]" + patch
		files["flux/operators/kustomization.yaml"] = "resources: [../../" + plain + "]" + patch
	case charted:
		job, err := os.ReadFile(filepath.Join(dir, "argocd/application/job.yaml"))
		require.NoError(t, err)
		files["chart/Chart.yaml"], files["chart/values.yaml"] = "{apiVersion: v2, name: operators, version: 1.0.0}", "channel: stable"
		files["chart/templates/operators.yaml"], files["chart/prod.yaml"] = operators("{{ .Values.channel }}"), "channel: "+channel
		files[plain] = fmt.Sprintf(`---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: release, namespace: %s},
 spec: {values: {channel: %s}, chart: {spec: {chart: chart, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}}}`, name, channel)
		if !withFlux {
			files["chart/templates/job.yaml"] = string(job)
		}
	case unchecked:
	}
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}

func (c *cluster) raisePin(t *testing.T, name, dir string, tool gitOpsTool) {
	sub := c.stage(t, "name: "+name+"\nabout: Three releases.\ncatalog: {}\nbundles: [{}, {}, {}]").Subscription.Object()
	job := c.approvingJob(t, sub)
	for _, versions := range [][2]string{{"1.0.0", "1.1.0"}, {"1.1.0", "1.2.0"}} {
		pin, next := name+".v"+versions[0], name+".v"+versions[1]
		require.NoError(t, os.WriteFile(filepath.Join(dir, "argocd/application/operators.yaml"), fmt.Appendf(nil, `%s---
{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: %[2]s, namespace: %[2]s},
 spec: {name: %[2]s, source: own, sourceNamespace: %[2]s, installPlanApproval: Manual, startingCSV: %s}}
`, job, name, pin), 0o600))
		tool.commit(t)
		require.NoError(t, awaitCommand(t, scenario.Command{Line: "kubectl -n subgate-check logs job/approve-" + name, Prints: []string{pin + " is installed"}}))
		require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(sub), sub))
		_, err := c.awaitOutcome(t.Context(), sub, scenario.Outcome{AwaitsApproval: next})
		require.NoError(t, err)
		awaitSync(t, tool, true)
	}
}

// awaitSync waits until the last sync is healthy, or has failed, and returns the tool's words for it.
func awaitSync(t *testing.T, tool gitOpsTool, wantHealthy bool) (words string) {
	require.NoError(t, await(t.Context(), func() error {
		var failed, healthy bool
		words, failed, healthy = tool.state(t)
		if (wantHealthy && healthy) || (!wantHealthy && failed) {
			return nil
		}
		return errors.New(words)
	}))
	t.Log(words)
	return words
}

func editFile(t *testing.T, path string, oldAndNew ...string) {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(strings.NewReplacer(oldAndNew...).Replace(string(text))), 0o600))
}

func (c *cluster) breakAndRepair(t *testing.T, name, dir string, story story, tool gitOpsTool) {
	ctx := t.Context()
	sub := c.stage(t, "name: "+name+"\nabout: A healthy package.\ncatalog: {}\ngroups: []").Subscription.Object()
	_, withFlux := tool.(flux)
	commit := func(channel string) {
		writeStory(t, dir, name, channel, story, withFlux)
		tool.commit(t)
	}
	// Flux's helm-controller does not run here, so the HelmRelease is as far as that story goes.
	kinds, onlyRelease := "subscriptions,operatorgroups", withFlux && story == charted
	if onlyRelease {
		kinds = "helmreleases"
	} else if story == unchecked {
		kinds = "subscriptions"
	}
	applied := func() string { return mustRun(t, "kubectl", "-n", name, "get", kinds, "-o", "name") }

	commit("stabel")
	shown := awaitSync(t, tool, false)
	assert.Empty(t, applied())
	if story != unchecked {
		require.NoError(t, awaitCommand(t, scenario.Command{Line: "kubectl -n subgate-check logs job/subgate-check", Prints: []string{`has no channel "stabel"`}}))
	} else {
		assert.Contains(t, shown, `has no channel "stabel"`)
	}

	commit("stable")
	awaitSync(t, tool, true)
	require.NotEmpty(t, applied())
	if onlyRelease {
		return
	}
	require.NoError(t, c.Get(ctx, client.ObjectKeyFromObject(sub), sub))
	_, err := c.awaitOutcome(ctx, sub, scenario.Outcome{Installs: []string{name + ".v1.0.0"}})
	require.NoError(t, err)

	// Neither the gate's annotations nor the tool's diff may cause a write.
	version := func() string {
		tool.resync(t)
		time.Sleep(5 * time.Second)
		awaitSync(t, tool, true)
		return mustRun(t, "kubectl", "-n", name, "get", "subscription", name, "-o", "jsonpath={.metadata.resourceVersion} {.metadata.annotations.subgate\\.io/verdict}")
	}
	version()
	settled := version()
	assert.Contains(t, settled, " pass")
	assert.Equal(t, settled, version())

	// The Job that has passed must not vouch for the next commit.
	if story == patched {
		commit("fats")
		awaitSync(t, tool, false)
		require.NoError(t, c.Get(ctx, client.ObjectKeyFromObject(sub), sub))
		assert.Equal(t, "stable", sub.Spec.Channel)
		require.NoError(t, awaitCommand(t, scenario.Command{Line: "kubectl -n subgate-check logs job/subgate-check", Prints: []string{`has no channel "fats"`}}))
	}
}

// kubeconfigOf makes a service account that may do anything, as both tools' own installs do.
func (c *cluster) kubeconfigOf(t *testing.T, namespace, name string) string {
	applyAll(t, fmt.Sprintf(`
{apiVersion: v1, kind: Namespace, metadata: {name: %[1]s}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[2]s, namespace: %[1]s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[2]s},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: %[2]s, namespace: %[1]s}]}`, namespace, name))
	config, err := clientcmd.LoadFromFile(filepath.Join(c.state, "kubeconfig"))
	require.NoError(t, err)
	config.AuthInfos["admin"].Token = strings.TrimSpace(mustRun(t, "kubectl", "-n", namespace, "create", "token", name))
	config.Contexts[config.CurrentContext].Namespace = namespace
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(*config, path))
	return path
}

// serve runs a program until the test ends. Its log is beside the cluster's own.
func (c *cluster) serve(t *testing.T, name string, env []string, program string, args ...string) {
	log, err := os.Create(filepath.Join(c.state, "log", name+".log"))
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = slices.Concat(os.Environ(), []string{"HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir()}, env), t.TempDir(), log, log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = errors.Join(cmd.Wait(), log.Close()) })
}

// looseCRD accepts anything. Argo CD's and source-controller's own CRDs come with neither program.
func looseCRD(group, version, kind, plural, subresources string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[4]s.%[1]s}, spec: {group: %[1]s, scope: Namespaced, names: {kind: %[3]s, plural: %[4]s},
 versions: [{name: %[2]s, served: true, storage: true, subresources: {%[5]s}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
---
`, group, version, kind, plural, subresources)
}

// applyAll repeats, since a CRD takes a moment to be served. The comment keeps kubectl from taking the text for JSON.
func applyAll(t *testing.T, manifests string) {
	t.Helper()
	require.NoError(t, await(t.Context(), func() error { return apply(t.Context(), "# YAML\n"+manifests) }))
}
