package server

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/gatepolicy"
	"github.com/subgate/subgate/internal/text"
)

// policyStatus keeps the GatePolicy's status current. Every replica runs it: they agree, and the first write settles it.
type policyStatus struct {
	cache  *cluster.Cache
	writer client.SubResourceWriter
}

func addPolicyStatus(mgr manager.Manager, cache *cluster.Cache) error {
	c, err := controller.New("policy-status", mgr, controller.Options{Reconciler: policyStatus{cache, mgr.GetClient().Status()}, NeedLeaderElection: new(false)})
	if err != nil {
		return err
	}
	return c.Watch(source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		cache.Watch(ctx, &v1alpha1.GatePolicy{}, cluster.OnAnyChange(func(_, _ client.Object) { queue.Add(reconcile.Request{}) }))
		return nil
	}))
}

// Reconcile writes the status. A conflict is no error: it means that a newer version is on its way.
func (p policyStatus) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if err := p.write(ctx); err != nil && !apierrors.IsConflict(err) && ctx.Err() == nil {
		return reconcile.Result{}, fmt.Errorf("cannot write the GatePolicy's status: %w", err)
	}
	return reconcile.Result{}, nil
}

func (p policyStatus) write(ctx context.Context) error {
	var stored v1alpha1.GatePolicy
	if err := p.cache.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &stored); err != nil {
		return client.IgnoreNotFound(err)
	}
	compiled, problems := gatepolicy.Compile(stored.Spec)
	ready := metav1.Condition{
		Type: "Ready", Status: metav1.ConditionTrue, ObservedGeneration: stored.Generation,
		Reason: "InForce", Message: fmt.Sprintf("namespaces without a label are in mode %s", compiled.Mode(nil)),
	}
	if len(problems) > 0 {
		const maxMessage = 2000
		ready.Status, ready.Reason = metav1.ConditionFalse, "UnusableEntries"
		ready.Message = text.Truncate(text.Line("in force without its unusable entries: "+utilerrors.NewAggregate(problems).Error()), maxMessage)
	}
	// Two versions of the gate may word it differently, and must not take turns.
	if old := meta.FindStatusCondition(stored.Status.Conditions, ready.Type); old != nil && old.Status == ready.Status && stored.Status.ObservedGeneration == stored.Generation {
		return nil
	}
	updated := stored.DeepCopy()
	updated.Status.ObservedGeneration = stored.Generation
	meta.SetStatusCondition(&updated.Status.Conditions, ready)
	return p.writer.Patch(ctx, updated, client.MergeFromWithOptions(&stored, client.MergeFromWithOptimisticLock{}), client.FieldOwner("subgate"))
}
