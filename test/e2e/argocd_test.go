package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/subgate/subgate/test/scenario"
)

// hookName names the hook's namespace, account, role and Job.
const hookName = "subgate-check"

// TestArgoCDHook runs the shipped PreSync Job with its own RBAC. Argo CD itself
// does not run here: preSync does what it does with hooks.
func TestArgoCDHook(t *testing.T) {
	c := connect(t)
	c.deployGate(t) // For the GatePolicy, which holds the registry's CA.
	good := c.stage(t, "name: presync\nabout: A healthy package.\ncatalog: {}").Subscription.Object()
	mustRun(t, "kubectl", "apply", "-f", "config/argocd/rbac.yaml")
	t.Cleanup(func() {
		_, err := run(context.WithoutCancel(t.Context()), "kubectl", "delete", "-f", "config/argocd/rbac.yaml", "--wait=false")
		assert.NoError(t, err)
	})

	t.Run("passes", func(t *testing.T) {
		// A permission that the hook lacks would show as an Unverified finding.
		exitCode, log := c.preSync(t, good)
		assert.Zero(t, exitCode, log)
		assert.Contains(t, log, "presync/presync")
		assert.NotContains(t, strings.ToLower(log), "unverified")
	})

	t.Run("fails", func(t *testing.T) {
		typo := good.DeepCopy()
		typo.Spec.Channel = "stabel"
		exitCode, log := c.preSync(t, typo)
		assert.EqualValues(t, 1, exitCode, log)
		assert.Contains(t, log, "ChannelNotFound")
		assert.Regexp(t, `(?m)^operators.yaml:1: `, log)
	})

	t.Run("the Job that approves", func(t *testing.T) {
		require.NoError(t, apply(t.Context(), c.approvingJob(t, good)))
		manual := good.DeepCopy()
		manual.Spec.InstallPlanApproval = operators.ApprovalManual
		require.NoError(t, c.Create(t.Context(), manual))
		require.NoError(t, await(t.Context(), func() error {
			return runCommand(t, scenario.Command{Line: "kubectl -n subgate-check logs job/approve-presync", Prints: []string{"Approved InstallPlan", "presync.v1.0.0 is installed"}})
		}))
	})
}

// approvingJob fills in the recipe that approves a Subscription's plans.
func (c *cluster) approvingJob(t *testing.T, sub *operators.Subscription) string {
	recipe, err := os.ReadFile(filepath.Join(repositoryRoot, "config/approve/job.yaml"))
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := run(context.WithoutCancel(t.Context()), "kubectl", "-n", sub.Namespace, "delete", "role,rolebinding", "subgate-approve")
		assert.NoError(t, err)
	})
	return strings.NewReplacer("etcd", sub.Name, "payments", sub.Namespace, "registry.example.com/subgate:v0.1.0", c.gateImage(t)).Replace(string(recipe))
}

// preSync runs the hook as Argo CD would, for a private repository whose branch has moved on since the sync began.
func (c *cluster) preSync(t *testing.T, subscription *operators.Subscription) (exitCode int32, log string) {
	t.Helper()
	ctx, repository := t.Context(), serveGit(t, t.TempDir(), "token")
	subscription.SetGroupVersionKind(operators.SchemeGroupVersion.WithKind(operators.SubscriptionKind))
	manifest, err := yaml.Marshal(subscription)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(repository.dir, "operators.yaml"), manifest, 0o600))
	commit := repository.commitAll(t)
	require.NoError(t, os.WriteFile(filepath.Join(repository.dir, "operators.yaml"), nil, 0o600))
	repository.commitAll(t)
	applyAll(t, looseCRD("argoproj.io", "v1alpha1", "Application", "applications", "")+fmt.Sprintf(`
{apiVersion: v1, kind: Secret, metadata: {name: subgate-check-git, namespace: subgate-check}, stringData: {SUBGATE_GIT_PASSWORD: token}}
---
{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: operators, namespace: default},
 spec: {source: {repoURL: %q, targetRevision: main, path: .}}, status: {operationState: {phase: Running, syncResult: {revision: %q}}}}`, repository.url, commit))

	recipe, err := os.ReadFile(filepath.Join(repositoryRoot, "config/argocd/application/job.yaml"))
	require.NoError(t, err)
	mustRun(t, "kubectl", "-n", hookName, "delete", "job", hookName, "--ignore-not-found", "--cascade=foreground")
	require.NoError(t, apply(ctx, strings.NewReplacer("registry.example.com/subgate:v0.1.0", c.gateImage(t), "/argocd/operators", "/default/operators").Replace(string(recipe))))

	var pods corev1.PodList
	require.NoError(t, await(ctx, func() error {
		if err := c.List(ctx, &pods, client.InNamespace(hookName)); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
				exitCode = pod.Status.ContainerStatuses[0].State.Terminated.ExitCode
				return nil
			}
		}
		return errors.New("the hook has not finished")
	}))
	log = mustRun(t, "kubectl", "-n", hookName, "logs", "job/"+hookName)

	// Argo CD goes by the Job's condition, which must not wait for retries.
	condition := "Complete"
	if exitCode != 0 {
		condition = "Failed"
	}
	mustRun(t, "kubectl", "-n", hookName, "wait", "job/"+hookName, "--for=condition="+condition, "--timeout="+patience.String())
	return exitCode, log
}
