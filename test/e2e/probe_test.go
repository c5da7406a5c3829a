package e2e

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/scenario"
)

// The node has a mirror for source.test and a login for nodes.test. The gate is told of neither, and has no GatePolicy.
const probeScenarios = `
name: probed-mirror
about: The source answers 404, and the node's mirror has the image.
catalog: {name: $name, namespace: $global}
bundles: [{operator: {ref: "source.test:5000/probed-images/operator:v1.0.0"}}]
---
name: probed-login
about: The registry refuses the gate, and the node has a login.
catalog: {name: $name, namespace: $global}
bundles: [{operator: {ref: "nodes.test:5001/probed-images/sidecar:v1.0.0"}}]
---
name: probed-missing
about: The registry refuses the gate, and tells the node that it has no such image.
catalog: {name: $name, namespace: $global}
bundles: [{operator: {ref: "nodes.test:5001/probed-images/absent:v1.0.0"}}]
gate: {findings: [ImageNotFound=Broken], mentions: [a node has confirmed]}
olm: {stalls: [not found]}
---
name: probed-refused
about: The node has no login either.
catalog: {name: $name, namespace: $global}
bundles: [{operator: {registry: private}}]
gate: {findings: [ImageUnauthorized=Waiting], mentions: [a node too]}
olm: {stalls: [401 Unauthorized]}
`

func TestNodeProbe(t *testing.T) {
	c, ctx := connect(t), t.Context()
	c.deployProbingGate(t)
	images, err := c.env.Site.Build(fixture.Package{Name: "probed-images", Bundles: []fixture.Bundle{{
		Operator: fixture.Image{Registry: fixture.Mirrored}, Sidecars: []fixture.Image{{Registry: fixture.Private}},
	}}})
	require.NoError(t, err)
	require.NoError(t, images.Push(ctx))
	probes := c.watchProbes(t)

	set, err := scenario.Parse(c.env, []byte(probeScenarios))
	require.NoError(t, err)
	for _, s := range set {
		t.Run(s.Name, func(t *testing.T) {
			s.Alone = true
			c.setUp(t, s)
			before := len(probes())
			dry := rehearse(t, c, s, s.Apply)
			assert.Contains(t, dry.Text, "only for a real apply")
			assert.False(t, dry.Denied)
			assert.Len(t, probes(), before, "a dry run starts none")

			var sub *operators.Subscription
			start := time.Now()
			answer, err := c.ask(ctx, func(api client.Client) (err error) { sub, err = s.Apply(ctx, api, ""); return err })
			require.NoError(t, err)
			t.Logf("after %s: %s", time.Since(start).Round(100*time.Millisecond), describeAnswer(answer))
			if answer.Denied {
				sub, err = s.Apply(ctx, c, "to see what OLM does")
				require.NoError(t, err)
			}
			// On a busy machine the node may answer too late for the apply. The annotation must come all the same.
			if !strings.Contains(answer.Text, "yet to answer") {
				answer.Bundle = s.Gate.Bundle
				assert.NoError(t, s.Gate.Check(answer))
			}
			_, err = c.awaitOutcome(ctx, sub, s.OLM)
			assert.NoError(t, err)
			assert.NoError(t, await(ctx, func() error {
				return cmp.Or(c.watched.Get(ctx, client.ObjectKeyFromObject(sub), sub), scenario.Verdict{Findings: s.Gate.Findings}.Check(sub.Annotations))
			}))
			assert.Greater(t, len(probes()), before)
		})
	}
	for name, started := range probes() {
		assert.False(t, started, "the container of %s was created", name)
	}
	assert.NoError(t, await(ctx, func() error {
		if left := mustRun(t, "kubectl", "-n", "subgate-probe", "get", "pods", "-o", "name"); left != "" {
			return errors.New("still there: " + left)
		}
		return nil
	}))
	elsewhere, _ := run(ctx, "kubectl", "auth", "can-i", "create", "pods", "-n", gateNamespace, "--as", "system:serviceaccount:"+gateNamespace+":subgate")
	assert.Equal(t, "no\n", elsewhere)
}

// deployProbingGate has the gate trust the registries as it would public ones, through the system's store.
func (c *cluster) deployProbingGate(t *testing.T) {
	c.deployGate(t, "node-probe")
	t.Cleanup(func() {
		_, err := run(context.Background(), "env", "COMPONENTS=node-probe,"+gateComponents, "hack/deploy.sh", "delete")
		assert.NoError(t, err)
	})
	mustRun(t, "kubectl", "delete", "gatepolicy", "cluster")
	mustRun(t, "kubectl", "-n", gateNamespace, "patch", "deployment", "subgate", "-p",
		`{"spec": {"template": {"spec": {"containers": [{"name": "subgate", "env": [{"name": "SSL_CERT_DIR", "value": "/var/run/secrets/kubernetes.io/serviceaccount"}]}]}}}}`)
	mustRun(t, "kubectl", "-n", gateNamespace, "rollout", "status", "deployment/subgate")
	c.awaitReplicas(t, 2)
	c.awaitGate(t)
}

// watchProbes returns each probe pod so far, and whether it ever had a container.
func (c *cluster) watchProbes(t *testing.T) func() map[types.UID]bool {
	watcher, err := c.clientset.CoreV1().Pods("subgate-probe").Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	require.NoError(t, err)
	var mu sync.Mutex
	seen := map[types.UID]bool{}
	go func() {
		for event := range watcher.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok {
				mu.Lock()
				seen[pod.UID] = seen[pod.UID] || slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool { return s.ContainerID != "" })
				mu.Unlock()
			}
		}
	}()
	return func() map[types.UID]bool {
		mu.Lock()
		defer mu.Unlock()
		return maps.Clone(seen)
	}
}
