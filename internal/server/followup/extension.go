package followup

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

// followExtension keeps a ClusterExtension's verdict current. It holds no upgrade: that would keep OLM v1 from repairing the operator, and from a later release.
func (r *Controller) followExtension(ctx context.Context, key subject) (time.Duration, error) {
	var e extensions.ClusterExtension
	if err := r.cache.Get(ctx, key.NamespacedName, &e); err != nil || e.DeletionTimestamp != nil {
		r.known.forget(key)
		return 0, err
	}
	last := *r.known.get(key)
	last.home = e.Spec.Namespace
	r.known.set(key, &last)
	p, mode, err := r.rulesFor(ctx, &e)
	if err != nil {
		return 0, err
	}
	if mode == v1alpha1.ModeOff {
		return 0, r.publish(ctx, key, &e, &record{home: last.home})
	}
	installed, stored := e.Installed().Name, verdict.In(e.Annotations)
	trouble := passingTrouble{stored: stored, installed: installed != ""}
	report, err := r.judge(ctx, &e, engine.Request{
		Policy: p, Freshness: engine.Recent, Settled: last.settles(trouble), Enforcing: p.Enforces(mode, key.kind.EnforcedAs), Assumptions: facts.Assumptions{Outages: true},
	})
	if err != nil {
		return 0, err
	}
	now := newRecord(report, shown(p, report.Findings))
	now.home, now.installed = last.home, installed != ""
	now.brokenUpgrade = now.installed && slices.ContainsFunc(now.findings, func(f checks.Finding) bool {
		return f.Class == checks.Broken && f.Bundle != "" && f.Bundle != installed
	})
	if slices.ContainsFunc(report.Facts.Rollouts.Value, func(r facts.Rollout) bool { return !r.Settled }) {
		now.startingSince = time.Now()
	}
	if now.installed && keepsBrokenVerdict(stored, &last, report) {
		r.known.keep(key, stored)
		return pollFault, nil
	}
	if wait := r.known.debounce(key, trouble.isAllThatIsNew(now.findings)); wait > 0 {
		return wait, nil
	}
	if err := r.publish(ctx, key, &e, now); err != nil {
		return 0, err
	}
	return r.known.nextLookAtPods(key), nil
}

// subscribeToV1 queues the extensions that a change to OLM v1's own objects can affect, until ctx ends.
func (r *Controller) subscribeToV1(ctx context.Context) {
	on(ctx, r.cache, &extensions.ClusterExtension{}, func(before, after *extensions.ClusterExtension) bool {
		failure := func(e *extensions.ClusterExtension) string {
			return ptr.Deref(extensions.Failure(e.Status.Conditions, e.Generation), metav1.Condition{}).Message
		}
		return sameGeneration(before, after) && before.Installed() == after.Installed() && failure(before) == failure(after) &&
			before.Annotations[extensions.WatchAnnotation] == after.Annotations[extensions.WatchAnnotation] &&
			verdict.In(before.Annotations).SameVerdict(verdict.In(after.Annotations))
	}, func(e *extensions.ClusterExtension) { r.known.wake(subjectOf(e)) })
	on(ctx, r.cache, &extensions.ClusterCatalog{}, sameVersion, func(*extensions.ClusterCatalog) {
		for _, key := range r.known.in("", func(*record) bool { return true }) {
			r.known.wake(key)
		}
	})
	on(ctx, r.cache, cluster.DeploymentMetadata(), sameVersion, func(d *metav1.PartialObjectMetadata) {
		if owner := d.Labels[extensions.OwnerLabel]; owner != "" {
			r.known.wake(subjectOf(&extensions.ClusterExtension{ObjectMeta: metav1.ObjectMeta{Name: owner}}))
		}
	})
}
