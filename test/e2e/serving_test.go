package e2e

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
)

// servingContainers identifies the first container of each of an operator's pods that is ready and not leaving.
func (c *cluster) servingContainers(t *testing.T, sub *operators.Subscription) (ids []string) {
	var pods corev1.PodList
	assert.NoError(t, c.watched.List(context.WithoutCancel(t.Context()), &pods, client.InNamespace(sub.Namespace), client.MatchingLabels{"app": sub.Spec.Package}))
	for _, pod := range pods.Items {
		if cataloghealth.PodReady(&pod) && pod.DeletionTimestamp == nil {
			ids = append(ids, pod.Status.ContainerStatuses[0].ContainerID)
		}
	}
	return ids
}

// watchServing fails the test if the operator is without a ready pod at any look before stop is called.
func (c *cluster) watchServing(t *testing.T, sub *operators.Subscription) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var looking sync.WaitGroup
	looking.Go(func() {
		for ctx.Err() == nil && assert.NotEmpty(t, c.servingContainers(t, sub), "no pod serves") {
			time.Sleep(100 * time.Millisecond)
		}
	})
	return func() { cancel(); looking.Wait() }
}

func (c *cluster) assertPasses(t *testing.T, sub *operators.Subscription, period time.Duration) {
	for end := time.Now().Add(period); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
		var current operators.Subscription
		require.NoError(t, c.watched.Get(t.Context(), client.ObjectKeyFromObject(sub), &current))
		require.Equal(t, "pass", current.Annotations[v1alpha1.VerdictAnnotation], current.Annotations[v1alpha1.MessageAnnotation])
	}
}

func (c *cluster) mostRestarts(t *testing.T, namespace string) (most int32) {
	var pods corev1.PodList
	require.NoError(t, c.watched.List(t.Context(), &pods, client.InNamespace(namespace)))
	for _, pod := range pods.Items {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			most = max(most, status.RestartCount)
		}
	}
	return most
}
