package e2e

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
)

// underLoad applies a Subscription from several clients for as long as during
// runs, and fails the test if a single apply fails or misses the gate.
func (c *cluster) underLoad(t *testing.T, subscription *operators.Subscription, during func()) {
	t.Helper()
	const clients, pause = 4, 250 * time.Millisecond
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(subscription)
	require.NoError(t, err)
	manifest := &unstructured.Unstructured{Object: fields}
	manifest.SetGroupVersionKind(operators.SchemeGroupVersion.WithKind(operators.SubscriptionKind))
	unstructured.RemoveNestedField(fields, "status")

	var (
		group    sync.WaitGroup
		mu       sync.Mutex
		applies  int
		failures []error
	)
	running, stop := context.WithCancel(t.Context())
	defer stop()
	for range clients {
		group.Go(func() {
			for ; running.Err() == nil; time.Sleep(pause) {
				err := c.applyAsNew(t.Context(), manifest.DeepCopy())
				mu.Lock()
				applies++
				if err != nil {
					failures = append(failures, fmt.Errorf("%s: %w", time.Now().Format(time.StampMilli), err))
				}
				mu.Unlock()
			}
		})
	}
	during()
	stop()
	group.Wait()
	t.Logf("%d applies, %d failed", applies, len(failures))
	require.Positive(t, applies)
	require.NoError(t, errors.Join(failures...))
}

// applyAsNew is a dry run, so that each apply is a create, which both webhooks judge in full.
func (c *cluster) applyAsNew(ctx context.Context, manifest *unstructured.Unstructured) error {
	if err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(manifest), client.FieldOwner("load"), client.DryRunAll); err != nil {
		return err
	}
	// The mutating webhook always fails open, so only its annotation shows that it answered.
	if manifest.GetAnnotations()[v1alpha1.VerdictAnnotation] == "" {
		return errors.New("the mutating webhook did not answer")
	}
	return nil
}
