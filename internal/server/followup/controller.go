// Package followup keeps the verdict of an unfinished Subscription current. Its write also wakes OLM,
// which can otherwise stay stuck long after the cause has gone.
package followup

import (
	"context"
	"maps"
	"time"

	"github.com/go-logr/logr"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// Controller is the follow-up controller.
type Controller struct {
	engine   *engine.Engine
	policies *engine.Policies
	cache    *cluster.Cache
	writer   client.Writer
	events   events.EventRecorder
	log      logr.Logger
	open     *tracker
}

// New returns a controller that writes through the manager's client.
func New(mgr manager.Manager, e *engine.Engine, policies *engine.Policies, cache *cluster.Cache) *Controller {
	return &Controller{engine: e, policies: policies, cache: cache, writer: mgr.GetClient(), events: mgr.GetEventRecorder("subgate"), log: mgr.GetLogger(), open: newTracker()}
}

// Run works until ctx ends. It may then be called again, for the next term of leadership.
func (r *Controller) Run(ctx context.Context) error {
	defer r.open.reset()
	// Workers mostly wait on registries, and a few slow ones must not hold up the rest.
	c, err := controller.NewUnmanaged("follow-up", controller.Options{
		Reconciler: r, MaxConcurrentReconciles: 8, SkipNameValidation: ptr.To(true), Logger: r.log,
	})
	if err != nil {
		return err
	}
	if err := c.Watch(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		r.subscribe(ctx, queue)
		return nil
	})); err != nil {
		return err
	}
	return c.Start(ctx)
}

const judgeTimeout = 20 * time.Second

// Reconcile judges one Subscription again.
func (r *Controller) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	key := request.NamespacedName
	var sub operators.Subscription
	err := r.cache.Get(ctx, key, &sub)
	if apierrors.IsNotFound(err) || err == nil && (sub.Spec == nil || sub.DeletionTimestamp != nil) {
		r.open.forget(key)
		return reconcile.Result{}, nil
	} else if err != nil {
		return reconcile.Result{}, err
	}
	var namespace corev1.Namespace
	if err := r.cache.Get(ctx, types.NamespacedName{Name: key.Namespace}, &namespace); err != nil {
		return reconcile.Result{}, err
	}
	csvs, err := cluster.CSVs(ctx, r.cache, key.Namespace)
	if err != nil {
		return reconcile.Result{}, err
	}

	stored, installed := verdict.In(sub.Annotations), cluster.Installed(&sub, csvs)
	p := r.policies.Load(ctx, r.cache)
	if p.Mode(namespace.Labels) == v1alpha1.ModeOff || p.Exempts(key.Namespace, "", sub.Spec.Package) {
		// Nobody keeps its verdict current, so none may stand.
		r.open.watch(key)
		r.open.note(key, nil, nil)
		_, result, err := r.write(ctx, &sub, nil)
		return result, err
	}
	// The webhooks fail open, so a pass may be older than the last edit. Each edit gets one look.
	if installed && (len(stored) == 0 || passes(stored) && (!edited(&sub) || r.open.foundSound(&sub))) {
		r.open.finish(key)
		return reconcile.Result{}, nil
	}

	// Tracked from here on, so that a change during the judgement queues it again.
	r.open.watch(key)
	report := r.judge(ctx, &sub, p)
	if ctx.Err() != nil {
		return reconcile.Result{}, nil
	}
	findings, bundle := p.Decide(policy.Request{Mode: v1alpha1.ModeAudit}, report.Findings).Findings, report.Bundle
	if installed {
		var rewrite bool
		if findings, rewrite = afterInstall(&sub, stored, findings, conclusive(report)); len(findings) == 0 {
			bundle = sub.Status.InstalledCSV
			if conclusive(report) {
				r.open.markSound(&sub)
			}
		}
		if !rewrite {
			_, delay := r.open.note(key, stored, nil)
			return reconcile.Result{RequeueAfter: delay}, nil
		}
	}

	current := verdict.Of(findings, bundle)
	if current.SameVerdict(stored) && r.open.onlyRewords(key, findings) {
		current = stored
	}
	if written, result, err := r.write(ctx, &sub, current); !written {
		return result, err
	}
	news, delay := r.open.note(key, current, findings)
	switch {
	case news && len(findings) > 0:
		r.announce(&sub, findings)
	case len(findings) == 0 && stored[v1alpha1.FindingsAnnotation] != "":
		r.events.Eventf(&sub, nil, corev1.EventTypeNormal, "FindingsCleared", "Judge", "no longer found: %s", text.Truncate(text.Line(stored[v1alpha1.FindingsAnnotation]), maxNoteLength))
	}
	return reconcile.Result{RequeueAfter: delay}, nil
}

// write makes the gate's annotations on an object exactly those wanted, and reports whether they now are.
func (r *Controller) write(ctx context.Context, object client.Object, wanted verdict.Annotations) (bool, reconcile.Result, error) {
	if maps.Equal(wanted, verdict.In(object.GetAnnotations())) {
		return true, reconcile.Result{}, nil
	}
	updated := object.DeepCopyObject().(client.Object)
	updated.SetAnnotations(wanted.Over(object.GetAnnotations()))
	// The lock keeps a verdict on an old spec from overwriting the webhook's verdict on a new one.
	patch := client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{})
	err := r.writer.Patch(ctx, updated, patch, client.FieldOwner("subgate"))
	if apierrors.IsConflict(err) {
		return false, reconcile.Result{RequeueAfter: 200 * time.Millisecond}, nil
	}
	return err == nil, reconcile.Result{}, client.IgnoreNotFound(err)
}

func (r *Controller) judge(ctx context.Context, sub *operators.Subscription, p *policy.Policy) engine.Report {
	ctx, cancel := context.WithTimeout(ctx, judgeTimeout)
	defer cancel()
	return r.engine.Judge(ctx, engine.Request{Subject: engine.Subscription(sub), Policy: p, NoDenial: true})
}

// An Event's note holds 1024 bytes, and a rune takes up to four.
const maxNoteLength = 240

func (r *Controller) announce(sub *operators.Subscription, findings []checks.Finding) {
	const maxEvents = 5
	for _, f := range findings[:min(len(findings), maxEvents)] {
		kind := corev1.EventTypeWarning
		if f.Class == checks.Advisory {
			kind = corev1.EventTypeNormal
		}
		r.events.Eventf(sub, nil, kind, string(f.Code), "Judge", "%s", text.Truncate(f.String(), maxNoteLength))
	}
}
