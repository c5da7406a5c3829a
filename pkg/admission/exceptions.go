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
	// Until then, an update could bring in anything that a create is denied.
	if !facts.PastFirstInstall(cmp.Or(report.Facts.Subscription, r.sub), report.Facts.CSVs.Value) {
		return nil
	}
	before := sync.OnceValue(func() []checks.Finding {
		// A fault that the watches have not seen yet would count as the update's.
		return g.judge(ctx, engine.Request{Subject: engine.Subscription(r.old), Policy: p, NoDenial: true, LiveObjects: true, DryRun: isDryRun(r.AdmissionRequest)}).Findings
	})
	return func(f checks.Finding) bool {
		return existedBeforeUpdate(f, facts.TargetOf(r.old), facts.TargetOf(r.sub), before(), report.Findings)
	}
}

// alreadyExists looks only for a name that the client chose.
func (g *Gate) alreadyExists(ctx context.Context, r *review) bool {
	return r.sub.GenerateName == "" && g.Live.Get(ctx, client.ObjectKeyFromObject(r.sub), &operators.Subscription{}) == nil
}

// createdByPlan recognises OLM acting as the OperatorGroup's service account, or as system:admin from a hosted control plane.
// Anyone can write the annotation, and people use those names too, so it takes a step for this very Subscription in a live InstallPlan.
func (g *Gate) createdByPlan(ctx context.Context, r *review, s *facts.Snapshot) bool {
	group, planName := s.Group(), r.sub.Annotations[facts.GeneratedByAnnotation]
	scoped := group != nil && r.UserInfo.Username == "system:serviceaccount:"+r.Namespace+":"+group.Spec.ServiceAccountName
	if planName == "" || !scoped && r.UserInfo.Username != "system:admin" {
		return false
	}
	var plan operators.InstallPlan
	if err := g.Live.Get(ctx, types.NamespacedName{Namespace: r.Namespace, Name: planName}, &plan); err != nil {
		// A denial would stop OLM's plan for ever, so doubt counts in its favour.
		return !apierrors.IsNotFound(err)
	}
	return slices.ContainsFunc(plan.Status.Plan, func(step *operators.Step) bool {
		if step == nil || step.Resource.Kind != operators.SubscriptionKind || step.Resource.Name != r.sub.Name {
			return false
		}
		planned, err := parse[operators.Subscription]([]byte(step.Resource.Manifest))
		return err != nil || planned.Spec == nil || facts.TargetOf(planned) == facts.TargetOf(r.sub)
	})
}

// existedBeforeUpdate does not let a repair excuse a new fault in a field that the update changed.
func existedBeforeUpdate(f checks.Finding, was, is facts.Target, before, after []checks.Finding) bool {
	return slices.ContainsFunc(before, f.SameFault) || !was.Differs(is, codes.Of(f.Code).Field) && verdict.ExistedBefore(f, before, after)
}
