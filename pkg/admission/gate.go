// Package admission holds the two webhooks: a review goes in, a response comes out.
// Neither ever denies over its own failure.
package admission

import (
	"context"
	"net/http"

	"github.com/go-logr/logr"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/status"
	"github.com/subgate/subgate/internal/subjects"
	"github.com/subgate/subgate/pkg/policy"
)

// The paths that the webhook configurations name.
const (
	MutatePath   = "/mutate"
	ValidatePath = "/validate"
)

// The values of the metrics' webhook label.
const (
	mutating   = status.Mutating
	validating = status.Validating
)

// Gate is what the webhooks need from the rest of the server.
type Gate struct {
	Judge  func(context.Context, client.Object, engine.Request) engine.Report
	Policy func(context.Context, client.Reader) *policy.Policy
	// Cached may lag. Live confirms whatever could lead to a denial.
	Cached, Live client.Reader
	// NoteDenial, if set, is told of a hold that the follow-up controller has no other way to learn of. It does not block.
	NoteDenial func(namespace string, hold facts.Hold)
	// Username is the gate's own, whose writes to the annotations stand.
	Username string
	// Survey answers kubectl subgate status.
	Survey func(context.Context) []status.Item
	Log    logr.Logger
}

// Mutating returns the webhook that writes the verdict annotations.
func (g *Gate) Mutating() http.Handler {
	e := &endpoint{name: mutating, log: g.Log, handlers: map[schema.GroupKind]handler{
		olmKind(operators.SubscriptionKind): forInstall(g.annotate),
		extensionKind:                       forInstall(g.annotate),
	}}
	e.startSeries()
	return e
}

// Validating returns the webhook that warns and denies.
func (g *Gate) Validating() http.Handler {
	e := &endpoint{name: validating, handlers: map[schema.GroupKind]handler{
		olmKind(operators.SubscriptionKind):    g.validateSubscription,
		policyKind:                             validatePolicy,
		olmKind(operators.InstallPlanKind):     g.validateInstallPlan,
		olmKind(operators.CatalogSourceKind):   g.validateCatalogSource,
		olmKind(operatorsv1.OperatorGroupKind): g.validateOperatorGroup,
		extensionKind:                          g.validateExtension,
		clusterCatalogKind:                     g.validateClusterCatalog,
	}, survey: g.Survey, log: g.Log}
	e.startSeries()
	return e
}

// rules is what policy says about one review.
type rules struct {
	policy *policy.Policy
	mode   v1alpha1.Mode
	exempt bool
	// unread says that the namespace's label could not be read, so that mode is a guess.
	unread bool
	// notice tells the user of a mode label that had no effect.
	notice string
}

func (r rules) skip() bool { return r.exempt || r.mode == v1alpha1.ModeOff }

func (r rules) holding() bool { return r.policy.Enforces(r.mode, v1alpha1.InstallPlans) }

// rulesFor returns the policy, the mode and the exemption that hold for a request about an object.
func (g *Gate) rulesFor(ctx context.Context, reader client.Reader, r *admissionv1.AdmissionRequest, object client.Object) rules {
	p, subject := g.Policy(ctx, reader), subjects.Of(object)
	var namespace corev1.Namespace
	key := types.NamespacedName{Name: subject.Namespace}
	var err error
	// A ClusterCatalog has the cluster's mode.
	if key.Name != "" {
		err = reader.Get(ctx, key, &namespace)
	}
	if apierrors.IsNotFound(err) {
		err = client.IgnoreNotFound(g.Live.Get(ctx, key, &namespace))
	}

	found := rules{policy: p, mode: p.Mode(namespace.Labels), exempt: p.Exempts(subject.Namespace, r.UserInfo.Username, subject.Package), unread: err != nil}
	if label, set := namespace.Labels[v1alpha1.ModeLabel]; set && !policy.IsMode(label) {
		found.notice = "the namespace's " + v1alpha1.ModeLabel + " label is ignored: " + label + " is not off, audit, warn, enforce or strict"
	}
	// The label that could not be read might have relaxed the mode.
	if err != nil && (found.mode == v1alpha1.ModeEnforce || found.mode == v1alpha1.ModeStrict) {
		g.Log.Error(err, "cannot read the namespace's mode; denying only if the floor says so", "namespace", subject.Namespace)
		found.mode = p.Mode(map[string]string{v1alpha1.ModeLabel: string(v1alpha1.ModeWarn)})
	}
	return found
}

// judge asks the engine within the policy's budget, and leaves time for the reads that come before a denial.
func (g *Gate) judge(ctx context.Context, object client.Object, request engine.Request) engine.Report {
	budget := min(request.Policy.Spec().Budgets.Check.Duration, engine.TimeLeft(ctx, engine.ShareOfMain))
	ctx, cancel := context.WithTimeout(ctx, budget)
	defer cancel()
	return g.Judge(ctx, object, request)
}

// confirmingRules answers by the cached rules, and before a denial again by the live ones, which the same apply may have changed.
func (g *Gate) confirmingRules(ctx context.Context, r *admissionv1.AdmissionRequest, object client.Object, answer func(rules) outcome) outcome {
	cached := g.rulesFor(ctx, g.Cached, r, object)
	if cached.skip() {
		return skip(cached.mode)
	}
	o := answer(cached)
	if o.response.Allowed {
		return o
	}
	switch live := g.rulesFor(ctx, g.Live, r, object); {
	case live.skip():
		return skip(live.mode)
	case live != cached:
		return answer(live)
	}
	return o
}
