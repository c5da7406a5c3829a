// Package followup keeps the verdicts on Subscriptions, ClusterExtensions and waiting InstallPlans current. Its write also wakes OLM,
// which can otherwise stay stuck long after the cause has gone.
package followup

import (
	"context"
	"maps"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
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
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/gatepolicy"
	"github.com/subgate/subgate/internal/holds"
	"github.com/subgate/subgate/internal/subjects"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// Controller is the follow-up controller.
type Controller struct {
	engine   *subjects.Engine
	policies *gatepolicy.Loader
	cache    *cluster.Cache
	holds    *holds.Store
	writer   client.Writer
	events   events.EventRecorder
	log      logr.Logger
	known    *tracker
}

// subject names an object whose verdict is kept current.
type subject struct {
	kind *subjects.Kind
	types.NamespacedName
}

func subjectOf(object client.Object) subject {
	return subject{subjects.KindOf(object), client.ObjectKeyFromObject(object)}
}

// followers has the function that follows each kind. It returns when to look again unasked, or zero for never.
var followers = map[facts.SubjectKind]func(*Controller, context.Context, subject) (time.Duration, error){
	facts.SubscriptionSubject:     (*Controller).followSubscription,
	facts.InstallPlanSubject:      (*Controller).followPlan,
	facts.ClusterExtensionSubject: (*Controller).followExtension,
}

// New returns a controller that writes through the manager's client.
func New(mgr manager.Manager, e *subjects.Engine, policies *gatepolicy.Loader, cache *cluster.Cache, proofs *holds.Store) *Controller {
	return &Controller{
		engine: e, policies: policies, cache: cache, holds: proofs,
		writer: mgr.GetClient(), events: mgr.GetEventRecorder("subgate"), log: mgr.GetLogger(), known: newTracker(),
	}
}

// Run works until ctx ends. It may then be called again, for the next term of leadership.
func (r *Controller) Run(ctx context.Context) error {
	startGauges()
	defer r.known.reset()
	// Workers mostly wait on registries, and a few slow ones must not hold up the rest.
	c, err := controller.NewTypedUnmanaged("follow-up", controller.TypedOptions[subject]{
		Reconciler: r, MaxConcurrentReconciles: 8, SkipNameValidation: ptr.To(true), Logger: r.log,
	})
	if err != nil {
		return err
	}
	if err := c.Watch(source.TypedFunc[subject](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[subject]) error {
		r.known.wake = func(key subject) { queue.AddAfter(key, settle) }
		r.subscribe(ctx)
		r.subscribeToV1(ctx)
		go r.keepHoldsPublished(ctx)
		return nil
	})); err != nil {
		return err
	}
	return c.Start(ctx)
}

// keepHoldsPublished writes the list of holds at the start of a term, and restores it after an install has replaced its Role.
func (r *Controller) keepHoldsPublished(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := r.holds.Publish(ctx); err != nil && ctx.Err() == nil {
			r.log.Error(err, "cannot list the holds in their Role, so they end while no replica answers")
		}
	}, 5*time.Minute)
}

// Reconcile judges one subject again.
func (r *Controller) Reconcile(ctx context.Context, key subject) (reconcile.Result, error) {
	again, err := followers[key.kind.Name](r, ctx, key)
	switch {
	case ctx.Err() != nil:
		return reconcile.Result{}, nil
	case apierrors.IsConflict(err):
		return reconcile.Result{RequeueAfter: 200 * time.Millisecond}, nil
	}
	return reconcile.Result{RequeueAfter: again}, client.IgnoreNotFound(err)
}

// rulesFor returns the policy and an object's mode, which is off if the object is exempt.
func (r *Controller) rulesFor(ctx context.Context, object client.Object) (*policy.Policy, v1alpha1.Mode, error) {
	p, s := r.policies.Load(ctx, r.cache), subjects.Of(object)
	if p.Exempts(s.Namespace, "", s.Package) {
		return p, v1alpha1.ModeOff, nil
	}
	var namespace corev1.Namespace
	err := r.cache.Get(ctx, types.NamespacedName{Name: s.Namespace}, &namespace)
	return p, p.Mode(namespace.Labels), client.IgnoreNotFound(err)
}

func (r *Controller) judge(ctx context.Context, object client.Object, request engine.Request) (engine.Report, error) {
	const timeout = 20 * time.Second
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return r.engine.Judge(bounded, object, request), ctx.Err()
}

func shown(p *policy.Policy, findings []checks.Finding) []checks.Finding {
	return p.Decide(policy.Request{Mode: v1alpha1.ModeAudit}, findings).Findings
}

// publish writes a verdict, announces it if it is news, and remembers it.
func (r *Controller) publish(ctx context.Context, key subject, object client.Object, now *record) error {
	stored, last := verdict.In(object.GetAnnotations()), r.known.get(key)
	if now.verdict.SameVerdict(stored) && now.onlyRewords(last) {
		now.verdict = stored
	}
	if err := r.write(ctx, object, now.verdict); err != nil {
		return err
	}
	news := r.known.put(key, now)
	switch {
	case news && len(now.findings) > 0:
		r.announce(object, now)
	case len(now.findings) == 0 && stored[v1alpha1.FindingsAnnotation] != "" && now.verdict != nil:
		r.events.Eventf(object, nil, corev1.EventTypeNormal, "FindingsCleared", "Judge", "no longer found: %s", text.Truncate(text.Line(stored[v1alpha1.FindingsAnnotation]), maxNoteLength))
	}
	return nil
}

// write makes the gate's annotations on an object exactly those wanted.
func (r *Controller) write(ctx context.Context, object client.Object, wanted verdict.Annotations) error {
	if maps.Equal(wanted, verdict.In(object.GetAnnotations())) {
		return nil
	}
	// The cache drops kubectl's own annotation, which a patch that empties the map would remove.
	base, updated := object.DeepCopyObject().(client.Object), object.DeepCopyObject().(client.Object)
	base.SetAnnotations(labels.Merge(object.GetAnnotations(), map[string]string{corev1.LastAppliedConfigAnnotation: ""}))
	updated.SetAnnotations(wanted.Over(base.GetAnnotations()))
	// The lock keeps a verdict on an old spec from overwriting the webhook's verdict on a new one.
	return r.writer.Patch(ctx, updated, client.MergeFromWithOptions(base, client.MergeFromWithOptimisticLock{}), client.FieldOwner("subgate"))
}

// An Event's note holds 1024 bytes, and a rune takes up to four.
const maxNoteLength = 240

func (r *Controller) announce(object client.Object, now *record) {
	const maxEvents = 5
	for _, f := range now.findings[:min(len(now.findings), maxEvents)] {
		kind := corev1.EventTypeWarning
		if f.Class == checks.Advisory {
			kind = corev1.EventTypeNormal
		}
		r.events.Eventf(object, nil, kind, string(f.Code), "Judge", "%s", text.Truncate(f.String(), maxNoteLength))
	}
	if bundle := now.verdict[v1alpha1.HeldAnnotation]; bundle != "" {
		r.events.Eventf(object, nil, corev1.EventTypeWarning, "UpgradeHeld", "Hold", "the upgrade to %s is held, and the installed version keeps running", text.Truncate(bundle, maxNoteLength/2))
	}
}
