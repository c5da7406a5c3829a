package admission

import (
	"context"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/holds"
	"github.com/subgate/subgate/pkg/checks"
)

// validateInstallPlan judges a plan at the moment at which it is approved: by OLM as it creates it, or later by a person.
// It reads live, since OLM may plan an upgrade the moment that it has installed the version before, and a plan is not taken back.
func (g *Gate) validateInstallPlan(ctx context.Context, r *admissionv1.AdmissionRequest) outcome {
	before, plan, err := parseChange[operators.InstallPlan](r)
	switch {
	case err != nil:
		return unreadable(err)
	case plan == nil || !plan.Spec.Approved || before != nil && before.Spec.Approved:
		return skip("")
	}
	plan.Namespace = r.Namespace
	return g.confirmingRules(ctx, r, func(rules rules) outcome {
		if before == nil {
			return g.holdUpgrade(ctx, r, plan, rules)
		}
		plan.Status = before.Status
		return g.judgeApproval(ctx, r, plan, rules)
	})
}

// holdUpgrade denies the creation of a plan, the one way of holding it from which OLM recovers by itself.
func (g *Gate) holdUpgrade(ctx context.Context, r *admissionv1.AdmissionRequest, plan *operators.InstallPlan, rules rules) outcome {
	// OLM shows nobody a warning, so a plan that cannot be held is not worth its time.
	if !rules.holding() {
		return skip(rules.mode)
	}
	subs, err := cluster.Subscriptions(ctx, g.Live, r.Namespace)
	if err == nil && !slices.ContainsFunc(subs, func(sub operators.Subscription) bool { return sub.Status.InstalledCSV != "" }) {
		return skip(rules.mode)
	}
	report := g.judge(ctx, engine.Request{
		Subject: engine.InstallPlan(plan), Policy: rules.policy, Holding: true, LiveObjects: true, DryRun: isDryRun(r),
		CatalogWait: rules.policy.Spec().Budgets.CatalogWait.Duration,
	})
	held, d := holds.Decide(rules.policy, asker(r, rules.mode), report)
	o := respond(rules, d, "on the Subscription")
	if o.bundle = report.Bundle; len(held) == 0 {
		return o
	}
	o.response.Result = forbidden(holds.Message(held))
	if g.Holds != nil && !isDryRun(r) {
		var names []string
		for _, hold := range held {
			names = append(names, hold.Subscription)
		}
		if err := g.Holds.Replace(ctx, r.Namespace, names, held); err != nil {
			g.Log.Error(err, "cannot store the proof of a hold", "namespace", r.Namespace)
		}
	}
	return o
}

func (g *Gate) judgeApproval(ctx context.Context, r *admissionv1.AdmissionRequest, plan *operators.InstallPlan, rules rules) outcome {
	report := g.judge(ctx, engine.Request{Subject: engine.InstallPlan(plan), Policy: rules.policy, LiveObjects: true, DryRun: isDryRun(r)})
	s := report.Facts
	request := asker(r, rules.mode)
	request.Kind, request.Bypass = v1alpha1.InstallPlans, plan.Annotations[v1alpha1.BypassAnnotation]
	// A Subscription's own bypass speaks for its bundle.
	request.Excused = func(f checks.Finding) bool {
		return !rules.policy.Spec().ForbidBypass && slices.ContainsFunc(s.Neighbours.Value, func(sub operators.Subscription) bool {
			return sub.Status.CurrentCSV == f.Bundle && strings.TrimSpace(sub.Annotations[v1alpha1.BypassAnnotation]) != ""
		})
	}
	o := respond(rules, rules.policy.Decide(request, report.WithoutExempt(rules.policy)), request.Bypass)
	o.bundle = report.Bundle
	return o
}
