package integration

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// The test plays the kubelet here, to time its answers. make e2e has the real one.
func TestNodeProbe(t *testing.T) {
	t.Parallel()
	const namespace = "subgate-probe"
	b, ctx := newBed(t, testbed.Options{}), t.Context()
	objects, err := testbed.Render("config/components/node-probe")
	require.NoError(t, err)
	for _, object := range append(objects, fromYAML[unstructured.Unstructured](t, "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: "+namespace+"}}")) {
		require.NoError(t, b.Apply(ctx, object))
	}
	require.NoError(t, b.startGate(ctx, testbed.GateOptions{FailClosed: true, Args: []string{"--probe-namespace=" + namespace}}))
	policy := b.basePolicy()
	policy.Budgets.Check = &metav1.Duration{Duration: 2 * time.Second}
	require.NoError(t, b.SetPolicy(ctx, policy))

	probes := func() []corev1.Pod {
		var list corev1.PodList
		require.NoError(t, b.Client.List(ctx, &list, client.InNamespace(namespace)))
		return list.Items
	}
	answerAll := func(reason, message string) {
		eventually(t, func() error {
			left := probes()
			for i := range left {
				// The pod may be gone by now.
				_ = b.SetPodState(ctx, &left[i], &corev1.ContainerStateWaiting{Reason: reason, Message: message})
			}
			if len(left) > 0 {
				return errors.New("a probe is still there")
			}
			return nil
		})
	}
	verdictBecomes := func(sub *operators.Subscription, want string) {
		eventually(t, func() error {
			if err := b.Client.Get(ctx, client.ObjectKeyFromObject(sub), sub); err != nil || sub.Annotations[v1alpha1.VerdictAnnotation] != want {
				return errors.Join(err, fmt.Errorf("the annotations are %v", sub.Annotations))
			}
			return nil
		})
	}
	missing := func(s *space, sidecars int) *operators.Subscription {
		bundle := fixture.Bundle{Operator: fixture.Image{Missing: true}, Sidecars: slices.Repeat([]fixture.Image{{Missing: true}}, sidecars)}
		return s.serveFrom(b.site, fixture.Package{Name: s.name, Bundles: []fixture.Bundle{bundle}}).sub(s.name)
	}

	t.Run("a late answer updates the annotation", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeEnforce)
		sub := missing(s, 0)
		s.expect(sub, "ImageNotFound=Unverified")
		require.Empty(t, probes(), "a dry run starts none")

		response := s.actor.Create(ctx, sub)
		require.NoError(t, response.Err)
		assert.Contains(t, response.Text(), "a node has yet to answer")
		require.Len(t, probes(), 1, "both webhooks and the follow-up share one")
		assert.False(t, *probes()[0].Spec.AutomountServiceAccountToken)
		answerAll("CreateContainerConfigError", "")
		verdictBecomes(sub, "pass")
	})

	t.Run("a node's failure is proof, and is not quoted", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeEnforce)
		sub := missing(s, 0)
		s.expect(sub, "ImageNotFound=Unverified")
		require.NoError(t, s.actor.Create(ctx, sub).Err)
		answerAll("ErrImagePull", "LEAK: manifest unknown")
		verdictBecomes(sub, "broken")
		assert.NotContains(t, fmt.Sprint(sub.Annotations), "LEAK")
	})

	t.Run("a tenant's probes are limited", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeEnforce)
		sub := missing(s, 9)
		s.expect(sub, "ImageNotFound=Unverified")
		assert.Contains(t, s.actor.Create(ctx, sub).Text(), "too many nodes")
		assert.InDelta(t, 6, len(probes()), 1)
	})
}
