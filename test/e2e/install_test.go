package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
)

const (
	gateNamespace = "subgate-system"
	bothWebhooks  = "mutatingwebhookconfiguration,validatingwebhookconfiguration"
)

// TestInstall follows one install through its life, so each step needs the one before.
func TestInstall(t *testing.T) {
	c := connect(t)
	c.deployRelease(t)
	good := c.stage(t, "name: lifecycle\nabout: A healthy package.\ncatalog: {}\nsubscription: {approval: Manual}").Subscription.Object()

	for _, step := range []struct {
		name string
		run  func(*testing.T, *operators.Subscription)
	}{
		{"an upgrade from the last release fails no request and loses nothing", c.upgradeLosesNothing},
		{"status and the GatePolicy say that it works", statusIsGood},
		{"applying again keeps the caBundle", c.reapplyKeepsBundle},
		{"a CA rotation fails no request", c.rotationFailsNothing},
		{"a rolling restart fails no request", c.restartFailsNothing},
		{"the off switch frees a closed gate that is down", c.offSwitchFrees},
		{"by default Subscriptions apply with every replica gone", c.defaultFailsOpen},
		{"applying again prunes, and an uninstall keeps what was stored", c.uninstallKeepsStored},
		{"a purge leaves nothing", c.purgeLeavesNothing},
		{"Helm installs, upgrades and uninstalls", c.helmLifecycle},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(t, good) }) {
			return
		}
	}
}

func statusIsGood(t *testing.T, _ *operators.Subscription) {
	mustRun(t, "kubectl", "wait", "gatepolicy/cluster", "--for=condition=Ready", "--timeout="+patience.String())
	awaitOutput(t, 0, []string{"status"}, "2 of 2 ready", "both webhooks answered", "global catalogs are in namespace olm", "OLM v0.", "none is lacking")
}

func (c *cluster) reapplyKeepsBundle(t *testing.T, good *operators.Subscription) {
	before := caBundles(t)
	require.NotEmpty(t, before)
	c.underLoad(t, good, func() { c.deployGate(t, "fail-closed") })
	assert.Equal(t, before, caBundles(t))
}

func (c *cluster) rotationFailsNothing(t *testing.T, good *operators.Subscription) {
	ctx := t.Context()
	c.underLoad(t, good, func() {
		mustRun(t, "kubectl", "-n", gateNamespace, "delete", "secret", "subgate-ca")
		var secret corev1.Secret
		require.NoError(t, await(ctx, func() error {
			return c.Get(ctx, client.ObjectKey{Namespace: gateNamespace, Name: "subgate-ca"}, &secret)
		}))
		onlyNewCA := tls.Dialer{Config: &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "subgate." + gateNamespace + ".svc"}}
		require.True(t, onlyNewCA.Config.RootCAs.AppendCertsFromPEM(secret.Data[corev1.TLSCertKey]))
		for _, pod := range c.awaitReplicas(t, 2) {
			require.NoError(t, await(ctx, func() error {
				connection, err := onlyNewCA.DialContext(ctx, "tcp", net.JoinHostPort(pod.Status.PodIP, "9443"))
				if err != nil {
					return err
				}
				return connection.Close()
			}))
		}
	})
}

func (c *cluster) restartFailsNothing(t *testing.T, good *operators.Subscription) {
	old := c.awaitReplicas(t, 2)
	c.underLoad(t, good, func() {
		mustRun(t, "kubectl", "-n", gateNamespace, "rollout", "restart", "deployment/subgate")
		mustRun(t, "kubectl", "-n", gateNamespace, "rollout", "status", "deployment/subgate", "--timeout="+patience.String())
		for _, pod := range c.awaitReplicas(t, 2) {
			assert.NotContains(t, []string{old[0].Name, old[1].Name}, pod.Name)
			assert.Zero(t, pod.Status.ContainerStatuses[0].RestartCount)
		}
	})
}

func (c *cluster) offSwitchFrees(t *testing.T, good *operators.Subscription) {
	c.stopGate(t)
	require.ErrorContains(t, c.admitUnjudged(t.Context(), good), `failed calling webhook "validate.subgate.io"`)
	mustRun(t, "kubectl", "delete", bothWebhooks, "subgate")
	require.NoError(t, await(t.Context(), func() error { return c.admitUnjudged(t.Context(), good) }))
}

func (c *cluster) defaultFailsOpen(t *testing.T, good *operators.Subscription) {
	c.deployGate(t)
	c.stopGate(t)
	require.NoError(t, c.admitUnjudged(t.Context(), good))
}

// kept is what namedAfterGate finds after an uninstall.
var kept = []string{"namespace/subgate-probe", "namespace/subgate-system", "customresourcedefinition.apiextensions.k8s.io/gatepolicies.subgate.io"}

// storedByUser identifies the GatePolicy and a Secret in the gate's namespace.
func storedByUser(t *testing.T) string {
	t.Helper()
	return mustRun(t, "kubectl", "-n", gateNamespace, "get", "gatepolicy/cluster", "secret/subgate-ca", "-o", "jsonpath={.items[*].metadata.uid}")
}

func (c *cluster) uninstallKeepsStored(t *testing.T, good *operators.Subscription) {
	const pullSecrets = "clusterrolebinding.rbac.authorization.k8s.io/subgate-pull-secrets"
	before := storedByUser(t)
	require.Contains(t, namedAfterGate(t), pullSecrets)
	mustRun(t, "env", "IMG="+c.gateImage(t), "hack/deploy.sh")
	assert.NotContains(t, namedAfterGate(t), pullSecrets)

	mustRun(t, "hack/deploy.sh", "delete")
	assert.ElementsMatch(t, kept, namedAfterGate(t))
	require.NoError(t, await(t.Context(), func() error { return c.admitUnjudged(t.Context(), good) }))

	c.deployGate(t)
	assert.Equal(t, before, storedByUser(t))
}

func (c *cluster) purgeLeavesNothing(t *testing.T, good *operators.Subscription) {
	mustRun(t, "env", "PURGE=true", "hack/deploy.sh", "delete")
	assert.Empty(t, namedAfterGate(t))
	require.NoError(t, c.admitUnjudged(t.Context(), good))
}

func (c *cluster) helmLifecycle(t *testing.T, good *operators.Subscription) {
	release := func(verb string, args ...string) []string {
		return append([]string{verb, "subgate", "--namespace", gateNamespace, "--wait", "--timeout", patience.String()}, args...)
	}
	t.Cleanup(func() {
		_, err := run(context.WithoutCancel(t.Context()), "helm", release("uninstall", "--ignore-not-found")...)
		assert.NoError(t, err)
	})
	mustRun(t, "helm", release("install", "charts/subgate", "--create-namespace", "--set", "failClosed=true,image="+c.gateImage(t))...)
	c.applyPolicy(t)
	c.awaitGate(t)

	before := caBundles(t)
	c.underLoad(t, good, func() {
		mustRun(t, "helm", release("upgrade", "charts/subgate", "--reuse-values", "--set", "extraArgs={--zap-log-level=info}")...)
		for _, pod := range c.awaitReplicas(t, 2) {
			assert.Contains(t, pod.Spec.Containers[0].Args, "--zap-log-level=info")
		}
	})
	assert.Equal(t, before, caBundles(t))

	stored := storedByUser(t)
	mustRun(t, "helm", release("uninstall")...)
	require.NoError(t, await(t.Context(), func() error { return c.admitUnjudged(t.Context(), good) }))
	assert.ElementsMatch(t, kept, namedAfterGate(t))

	mustRun(t, "helm", release("install", "charts/subgate", "--set", "image="+c.gateImage(t))...)
	c.awaitGate(t)
	assert.Equal(t, stored, storedByUser(t))

	mustRun(t, "helm", release("uninstall")...)
	mustRun(t, "env", "PURGE=true", "hack/deploy.sh", "delete")
	assert.Empty(t, namedAfterGate(t))
}

// admitUnjudged creates a Subscription for real, checks that no gate saw it, and deletes it.
func (c *cluster) admitUnjudged(ctx context.Context, template *operators.Subscription) error {
	subscription := template.DeepCopy()
	if err := c.Create(ctx, subscription); err != nil {
		return err
	}
	var judged error
	if verdict := subscription.Annotations[v1alpha1.VerdictAnnotation]; verdict != "" {
		judged = fmt.Errorf("a gate gave the verdict %s", verdict)
	}
	return errors.Join(judged, c.Delete(ctx, subscription))
}

func (c *cluster) stopGate(t *testing.T) {
	t.Helper()
	mustRun(t, "kubectl", "-n", gateNamespace, "scale", "deployment/subgate", "--replicas=0")
	c.awaitReplicas(t, 0)
}

// awaitReplicas also waits for terminating pods to go, since their end is when requests might fail.
func (c *cluster) awaitReplicas(t *testing.T, want int) []corev1.Pod {
	t.Helper()
	var pods corev1.PodList
	require.NoError(t, await(t.Context(), func() error {
		if err := c.List(t.Context(), &pods, client.InNamespace(gateNamespace)); err != nil || len(pods.Items) == want {
			return err
		}
		return fmt.Errorf("the gate has %d pods, not %d", len(pods.Items), want)
	}))
	return pods.Items
}

func caBundles(t *testing.T) []string {
	t.Helper()
	return strings.Fields(mustRun(t, "kubectl", "get", bothWebhooks, "subgate", "-o", "jsonpath={.items[*].webhooks[*].clientConfig.caBundle}"))
}

// namedAfterGate lists every kind that an install puts outside its own namespace, and that namespace.
func namedAfterGate(t *testing.T) (found []string) {
	t.Helper()
	kinds := bothWebhooks + ",namespace,crd,clusterrole,clusterrolebinding,role,rolebinding"
	if servesAdmissionPolicies(t) {
		kinds += ",validatingadmissionpolicy,validatingadmissionpolicybinding"
	}
	for name := range strings.FieldsSeq(mustRun(t, "kubectl", "get", kinds, "--all-namespaces", "-o", "name")) {
		if strings.Contains(name, "subgate") && !strings.HasSuffix(name, "/"+hookName) {
			found = append(found, name)
		}
	}
	return found
}

func servesAdmissionPolicies(t *testing.T) bool {
	t.Helper()
	return strings.Contains(mustRun(t, "kubectl", "get", "--raw", "/apis/admissionregistration.k8s.io/v1"), "validatingadmissionpolicies")
}

func mustRun(t *testing.T, program string, args ...string) string {
	t.Helper()
	stdout, err := run(t.Context(), program, args...)
	require.NoError(t, err)
	return stdout
}
