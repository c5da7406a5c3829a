package testbed

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/subgate/subgate/api/v1alpha1"
)

// SetPolicy creates or replaces the GatePolicy. A running gate sees it a moment later.
func (c *Cluster) SetPolicy(ctx context.Context, spec v1alpha1.GatePolicySpec) error {
	// A running gate writes the status in between.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		policy := &v1alpha1.GatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}}
		_, err := controllerutil.CreateOrUpdate(ctx, c.Client, policy, func() error {
			policy.Spec = spec
			return nil
		})
		return err
	})
}
