package admission

import (
	"cmp"
	"context"
	"slices"
	"sync"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/subjects"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// denialExceptions returns the reasons not to deny that take I/O to establish. Each is looked into once, and only if asked.
func (g *Gate) denialExceptions(ctx context.Context, r *review, p *policy.Policy, report engine.Report) func(checks.Finding) bool {
	if r.old == nil {
		byOLM := sync.OnceValue(func() bool { return g.createdByPlan(ctx, r, report.Facts) })
		return func(checks.Finding) bool { return byOLM() }
	}
	if !r.changesTarget() {
		return func(checks.Finding) bool { return true }
	}
	// Before the first install nothing is excused, or an update could bring in what a create is denied.
	if !pastFirstInstall(r, report.Facts) {
		return nil
	}
	change := g.compareWith(ctx, r.old, engine.Request{Policy: p, DryRun: isDryRun(r.AdmissionRequest)}, report)
	return func(f checks.Finding) bool {
		// What spec.config does to an operator that runs is only ever warned of.
		ofConfig := report.Facts.Reconfigured != nil && f.Bundle == report.Facts.Reconfigured.Name && f.Code != checks.InstallModeUnsupported
		return ofConfig || !broughtByUpdate(f, subjects.OrderOf(r.old).Target, subjects.OrderOf(r.object).Target, change())
	}
}

func pastFirstInstall(r *review, s *facts.Snapshot) bool {
	if sub, is := r.object.(*operators.Subscription); is {
		return facts.PastFirstInstall(cmp.Or(s.Subscription, sub), s.CSVs.Value)
	}
	return subjects.OrderOf(r.object).Installed != "" || len(s.RunningBundles) > 0
}

// compareWith returns a function that judges the state before a change, the first time that it is called.
func (g *Gate) compareWith(ctx context.Context, before client.Object, request engine.Request, after engine.Report) func() verdict.Change {
	return sync.OnceValue(func() verdict.Change {
		// A fault that the watches have not seen yet would count as the change's.
		request.Freshness = engine.Live
		report := g.judge(ctx, before, request)
		return verdict.Change{Before: report.Findings, FactsBefore: report.Facts, After: after.Findings}
	})
}

// alreadyExists reports whether the object is stored. A generated name is not looked up.
func (g *Gate) alreadyExists(ctx context.Context, r *review) bool {
	return r.object.GetGenerateName() == "" && g.Live.Get(ctx, client.ObjectKeyFromObject(r.object), subjects.KindOf(r.object).New()) == nil
}

// createdByPlan recognises OLM acting as the OperatorGroup's service account, or as system:admin from a hosted control plane.
// Anyone can write the annotation, and people use those names too, so it takes a step for this very Subscription in a live InstallPlan.
func (g *Gate) createdByPlan(ctx context.Context, r *review, s *facts.Snapshot) bool {
	group, planName := s.Group(), r.object.GetAnnotations()[facts.GeneratedByAnnotation]
	scoped := group != nil && r.UserInfo.Username == "system:serviceaccount:"+r.Namespace+":"+group.Spec.ServiceAccountName
	if planName == "" || r.Namespace == "" || (!scoped && r.UserInfo.Username != "system:admin") {
		return false
	}
	var plan operators.InstallPlan
	if err := g.Live.Get(ctx, types.NamespacedName{Namespace: r.Namespace, Name: planName}, &plan); err != nil {
		// A denial would stop OLM's plan for ever, so doubt counts in its favour.
		return !apierrors.IsNotFound(err)
	}
	return slices.ContainsFunc(plan.Status.Plan, func(step *operators.Step) bool {
		if step == nil || step.Resource.Kind != operators.SubscriptionKind || step.Resource.Name != r.object.GetName() {
			return false
		}
		planned, err := parse[operators.Subscription]([]byte(step.Resource.Manifest))
		return err != nil || planned.Spec == nil || facts.TargetOf(planned) == subjects.OrderOf(r.object).Target
	})
}

// broughtByUpdate reports whether a fault is proven to be new. A repair does not excuse one in a field that the update changed.
func broughtByUpdate(f checks.Finding, was, is facts.Target, change verdict.Change) bool {
	if was.Differs(is, codes.Of(f.Code).Field) {
		return !slices.ContainsFunc(change.Before, f.SameFault)
	}
	return change.AgeOf(f) == verdict.New
}
