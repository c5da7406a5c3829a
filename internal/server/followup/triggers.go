package followup

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	openshiftoperator "github.com/openshift/api/operator/v1alpha1"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	operatorsv2 "github.com/operator-framework/api/pkg/operators/v2"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

// One apply brings a burst of changes, and one look after it is enough.
const settle = time.Second

// on calls changed for each object that comes or goes, and for each update after which same is false.
func on[T interface {
	client.Object
	comparable
}](ctx context.Context, cache *cluster.Cache, kind T, same func(before, after T) bool, changed func(T)) {
	cache.Watch(ctx, kind, cluster.OnAnyChange(func(before, after T) {
		var none T
		if before == none || after == none || !same(before, after) {
			changed(cmp.Or(after, before))
		}
	}))
}

func sameGeneration[T client.Object](before, after T) bool {
	return before.GetGeneration() == after.GetGeneration()
}

func sameVersion[T client.Object](before, after T) bool {
	return before.GetResourceVersion() == after.GetResourceVersion()
}

// subscribe queues the subjects that a change can affect, until ctx ends.
func (r *Controller) subscribe(ctx context.Context) {
	queueWhere := func(namespace string, matches func(*record) bool) {
		for _, key := range r.known.in(namespace, matches) {
			r.known.wake(key)
		}
	}
	queueIn := func(namespace string) { queueWhere(namespace, func(*record) bool { return true }) }
	// What only a bundle check reads concerns only those that have a bundle to install.
	queuePending := func(namespace string) { queueWhere(namespace, func(r *record) bool { return r.pending }) }
	seeing := func(catalogNamespace string) string {
		if global, err := r.engine.V0.GlobalNamespace(ctx); err != nil || global == catalogNamespace {
			return everywhere
		}
		return catalogNamespace
	}

	on(ctx, r.cache, &operators.Subscription{}, sameSubscription, func(sub *operators.Subscription) {
		r.known.wake(subjectOf(sub))
		queueIn(sub.Namespace)
	})
	on(ctx, r.cache, &operators.InstallPlan{}, func(before, after *operators.InstallPlan) bool {
		return sameGeneration(before, after) && before.Status.Phase == after.Status.Phase && maps.Equal(verdict.In(before.Annotations), verdict.In(after.Annotations))
	}, func(plan *operators.InstallPlan) {
		if awaitsApproval(plan) || len(verdict.In(plan.Annotations)) > 0 {
			r.known.wake(subjectOf(plan))
		}
		queueIn(plan.Namespace)
	})
	on(ctx, r.cache, &operators.ClusterServiceVersion{}, func(before, after *operators.ClusterServiceVersion) bool {
		return sameGeneration(before, after) && before.Status.Phase == after.Status.Phase
	}, func(csv *operators.ClusterServiceVersion) { queueIn(csv.Namespace) })
	on(ctx, r.cache, &operatorsv1.OperatorGroup{}, func(before, after *operatorsv1.OperatorGroup) bool {
		return facts.SameGroupSettings(before, after) && slices.Equal(before.Status.Namespaces, after.Status.Namespaces) && slices.Equal(facts.GroupAPIs(before), facts.GroupAPIs(after))
	}, func(group *operatorsv1.OperatorGroup) { queueIn(group.Namespace) })
	on(ctx, r.cache, &appsv1.Deployment{}, func(before, after *appsv1.Deployment) bool {
		return sameGeneration(before, after) && equality.Semantic.DeepEqual(before.Status, after.Status)
	}, func(d *appsv1.Deployment) { queueIn(d.Namespace) })
	on(ctx, r.cache, &operatorsv2.OperatorCondition{}, sameGeneration, func(c *operatorsv2.OperatorCondition) { queuePending(c.Namespace) })

	on(ctx, r.cache, &operators.CatalogSource{}, func(before, after *operators.CatalogSource) bool {
		return sameGeneration(before, after) && facts.CatalogReady(before) == facts.CatalogReady(after)
	}, func(source *operators.CatalogSource) { queueIn(seeing(source.Namespace)) })
	on(ctx, r.cache, &corev1.Pod{}, samePod, func(pod *corev1.Pod) {
		if pod.Labels[cluster.CatalogPodLabel] != "" {
			queueIn(seeing(pod.Namespace))
		}
	})
	r.engine.V0.OnNewContent(func(catalog types.NamespacedName) { queueIn(seeing(catalog.Namespace)) })
	on(ctx, r.cache, &batchv1.Job{}, func(before, after *batchv1.Job) bool {
		return (cluster.JobEnd(before) == nil) == (cluster.JobEnd(after) == nil)
	},
		func(job *batchv1.Job) {
			if cluster.JobFailed(job) {
				queuePending(seeing(job.Namespace))
			} else if cluster.JobEnd(job) != nil && cluster.IsUnpackJob(job) {
				// A node has pulled the bundle image, whatever the registry told the gate.
				queueWhere(seeing(job.Namespace), func(r *record) bool { return slices.ContainsFunc(r.confirmed, blames(job)) })
			}
		})

	// What a quota has used changes with every pod, and is left to the next look.
	on(ctx, r.cache, &corev1.ResourceQuota{}, func(before, after *corev1.ResourceQuota) bool {
		return equality.Semantic.DeepEqual(before.Spec, after.Spec)
	},
		func(quota *corev1.ResourceQuota) { queuePending(seeing(quota.Namespace)) })
	on(ctx, r.cache, &corev1.LimitRange{}, sameVersion, func(limits *corev1.LimitRange) { queuePending(seeing(limits.Namespace)) })
	// A CRD's stored versions are in its status.
	on(ctx, r.cache, cluster.CRDMetadata(), sameVersion, func(crd *metav1.PartialObjectMetadata) {
		queueWhere(everywhere, func(r *record) bool { return slices.Contains(r.crds, crd.Name) })
	})
	on(ctx, r.cache, &corev1.Namespace{}, func(before, after *corev1.Namespace) bool {
		return maps.Equal(before.Labels, after.Labels) && maps.Equal(before.Annotations, after.Annotations)
	}, func(namespace *corev1.Namespace) { queueIn(namespace.Name) })
	for _, kind := range []client.Object{
		&configv1.ImageDigestMirrorSet{}, &configv1.ImageTagMirrorSet{}, &openshiftoperator.ImageContentSourcePolicy{}, &configv1.Image{},
		&configv1.ClusterImagePolicy{}, &configv1.ImagePolicy{}, &configv1.Scheduler{},
	} {
		on(ctx, r.cache, kind, sameGeneration, func(client.Object) { queuePending(everywhere) })
	}
	on(ctx, r.cache, &v1alpha1.GatePolicy{}, sameGeneration, func(*v1alpha1.GatePolicy) { queueIn(everywhere) })
}

// blames returns a test for a finding about the image that the Job unpacks.
func blames(job *batchv1.Job) func(checks.Finding) bool {
	name := cmp.Or(job.Labels[facts.UnpackLabel], job.Name)
	return func(f checks.Finding) bool { return facts.UnpackName(f.Culprit) == name }
}

func sameSubscription(before, after *operators.Subscription) bool {
	was, is := &before.Status, &after.Status
	// OLM sets this condition when it is denied a plan, whose hold is then to be stored.
	samePlanFailure := was.GetCondition(operators.SubscriptionBundleUnpackFailed).Status == is.GetCondition(operators.SubscriptionBundleUnpackFailed).Status &&
		facts.HeldUpgrade(before) == facts.HeldUpgrade(after)
	// An older OLM shows a denied plan only by staying busy, until it no longer wants the upgrade.
	sameWish := after.Annotations[v1alpha1.HeldAnnotation] == "" || facts.IsBusy(before) == facts.IsBusy(after)
	return sameGeneration(before, after) && samePlanFailure && sameWish && was.CurrentCSV == is.CurrentCSV && was.InstalledCSV == is.InstalledCSV &&
		ptr.Deref(was.InstallPlanRef, corev1.ObjectReference{}).Name == ptr.Deref(is.InstallPlanRef, corev1.ObjectReference{}).Name &&
		before.Annotations[facts.GeneratedByAnnotation] == after.Annotations[facts.GeneratedByAnnotation] &&
		before.Annotations[v1alpha1.BypassAnnotation] == after.Annotations[v1alpha1.BypassAnnotation] &&
		verdict.In(before.Annotations).SameVerdict(verdict.In(after.Annotations))
}

func samePod(before, after *corev1.Pod) bool {
	waiting := func(pod *corev1.Pod) (reasons []string) {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			reasons = append(reasons, ptr.Deref(status.State.Waiting, corev1.ContainerStateWaiting{}).Reason)
		}
		return reasons
	}
	return before.Labels[cluster.CatalogPodLabel] == after.Labels[cluster.CatalogPodLabel] && before.DeletionTimestamp.Equal(after.DeletionTimestamp) &&
		cataloghealth.PodReady(before) == cataloghealth.PodReady(after) && slices.Equal(waiting(before), waiting(after))
}
