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
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

const probeNamespace = "subgate-probe"

// newProbingBed starts a gate that may ask nodes, and gives up on one soon. It enforces every kind.
func newProbingBed(t *testing.T, args ...string) *bed {
	b := newGatedBed(t, testbed.GateOptions{FailClosed: true, Args: append(args, "--probe-namespace="+probeNamespace)})
	require.NoError(t, client.IgnoreAlreadyExists(b.Client.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: probeNamespace, Name: "default"}})))
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) {
		alsoEnforce(spec)
		spec.Budgets.Check = &metav1.Duration{Duration: 3 * time.Second}
	})
	return b
}

func (b *bed) probes(t *testing.T) []corev1.Pod {
	var list corev1.PodList
	require.NoError(t, b.Client.List(t.Context(), &list, client.InNamespace(probeNamespace)))
	return list.Items
}

// answerAll plays the kubelet of every probe, until none is left.
func (b *bed) answerAll(t *testing.T, reason, message string) {
	eventually(t, func() error {
		left := b.probes(t)
		for i := range left {
			// The pod may be gone by now.
			_ = b.SetPodState(t.Context(), &left[i], &corev1.ContainerStateWaiting{Reason: reason, Message: message})
		}
		if len(left) > 0 {
			return errors.New("a probe is still there")
		}
		return nil
	})
}

// missing serves a package of the space's own, whose operator and sidecars have no image.
func (b *bed) missing(s *space, sidecars int) *operators.Subscription {
	bundle := fixture.Bundle{Operator: fixture.Image{Missing: true}, Sidecars: slices.Repeat([]fixture.Image{{Missing: true}}, sidecars)}
	return s.serveFrom(b.site, fixture.Package{Name: s.name, Bundles: []fixture.Bundle{bundle}}).sub(s.name)
}

// The test plays the kubelet here, to time its answers. make e2e has the real one.
func TestNodeProbe(t *testing.T) {
	t.Parallel()
	b, ctx := newProbingBed(t), t.Context()
	verdictBecomes := func(sub *operators.Subscription, want string) {
		eventually(t, func() error {
			if err := b.Client.Get(ctx, client.ObjectKeyFromObject(sub), sub); err != nil || sub.Annotations[v1alpha1.VerdictAnnotation] != want {
				return errors.Join(err, fmt.Errorf("the annotations are %v", sub.Annotations))
			}
			return nil
		})
	}

	t.Run("a late answer updates the annotation", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeEnforce)
		sub := b.missing(s, 0)
		s.expect(sub, "ImageNotFound=Unverified")
		require.Empty(t, b.probes(t), "a dry run starts none")

		response := s.actor.Create(ctx, sub)
		require.NoError(t, response.Err)
		assert.Contains(t, response.Text(), "a node has yet to answer")
		require.Len(t, b.probes(t), 1, "both webhooks and the follow-up share one")
		assert.False(t, *b.probes(t)[0].Spec.AutomountServiceAccountToken)
		b.answerAll(t, "CreateContainerConfigError", "")
		verdictBecomes(sub, "pass")
	})

	t.Run("a node's failure is proof, and is not quoted", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeEnforce)
		sub := b.missing(s, 0)
		s.expect(sub, "ImageNotFound=Unverified")
		require.NoError(t, s.actor.Create(ctx, sub).Err)
		b.answerAll(t, "ErrImagePull", "LEAK: manifest unknown")
		verdictBecomes(sub, "broken")
		assert.NotContains(t, fmt.Sprint(sub.Annotations), "LEAK")
	})

	t.Run("a tenant's probes are limited", func(t *testing.T) {
		s := b.space(t, v1alpha1.ModeEnforce)
		sub := b.missing(s, 9)
		s.expect(sub, "ImageNotFound=Unverified")
		assert.Contains(t, s.actor.Create(ctx, sub).Text(), "too many nodes")
		assert.InDelta(t, 6, len(b.probes(t)), 1)
	})
}
