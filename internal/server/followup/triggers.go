package followup

import (
	"cmp"
	"context"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/metrics"
	"github.com/subgate/subgate/internal/verdict"
)

// One apply brings a burst of changes, and one look after it is enough.
const settle = time.Second

// subscribe queues the Subscriptions that a change can affect, until ctx ends.
func (r *Controller) subscribe(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) {
	for _, stalled := range stalledVerdicts {
		metrics.Stalled.WithLabelValues(stalled).Add(0)
	}
	queueIn := func(namespace string) {
		for _, key := range r.open.in(namespace) {
			queue.AddAfter(reconcile.Request{NamespacedName: key}, settle)
		}
	}
	// A change of policy also concerns those that have finished.
	queueAll := func(namespace string) {
		subs, _ := cluster.Subscriptions(ctx, r.cache, namespace)
		for i := range subs {
			queue.AddAfter(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&subs[i])}, settle)
		}
	}
	queueSeeing := func(catalogNamespace string) {
		if global, err := r.engine.GlobalNamespace(ctx); err != nil || global == catalogNamespace {
			catalogNamespace = ""
		}
		queueIn(catalogNamespace)
	}

	r.cache.Watch(ctx, &operators.Subscription{}, cluster.OnAnyChange(func(before, after *operators.Subscription) {
		if before != nil && after != nil && before.Generation == after.Generation &&
			before.Status.CurrentCSV == after.Status.CurrentCSV && before.Status.InstalledCSV == after.Status.InstalledCSV &&
			before.Annotations[facts.GeneratedByAnnotation] == after.Annotations[facts.GeneratedByAnnotation] &&
			verdict.In(before.Annotations).SameVerdict(verdict.In(after.Annotations)) {
			return
		}
		sub := cmp.Or(after, before)
		queue.AddAfter(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(sub)}, settle)
		queueIn(sub.Namespace)
	}))
	r.cache.Watch(ctx, &operators.ClusterServiceVersion{}, cluster.OnAnyChange(func(before, after *operators.ClusterServiceVersion) {
		if before == nil || after == nil || before.Status.Phase != after.Status.Phase {
			queueIn(cmp.Or(after, before).Namespace)
		}
	}))
	r.cache.Watch(ctx, &operatorsv1.OperatorGroup{}, cluster.OnAnyChange(func(before, after *operatorsv1.OperatorGroup) {
		queueIn(cmp.Or(after, before).Namespace)
	}))
	r.cache.Watch(ctx, &operators.CatalogSource{}, cluster.OnAnyChange(func(before, after *operators.CatalogSource) {
		if before == nil || after == nil || before.Generation != after.Generation || facts.CatalogReady(before) != facts.CatalogReady(after) {
			queueSeeing(cmp.Or(after, before).Namespace)
		}
	}))
	r.cache.Watch(ctx, &corev1.Pod{}, cluster.OnAnyChange(func(before, after *corev1.Pod) {
		if pod := cmp.Or(after, before); pod.Labels[cluster.CatalogPodLabel] != "" {
			queueSeeing(pod.Namespace)
		}
	}))
	r.cache.Watch(ctx, &corev1.Namespace{}, cluster.OnAnyChange(func(before, after *corev1.Namespace) {
		if before != nil && after != nil && before.Labels[v1alpha1.ModeLabel] != after.Labels[v1alpha1.ModeLabel] {
			queueAll(after.Name)
		}
	}))
	r.cache.Watch(ctx, &v1alpha1.GatePolicy{}, cluster.OnAnyChange(func(_, _ client.Object) { queueAll("") }))
}
