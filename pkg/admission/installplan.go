package admission

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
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
	case plan == nil || !plan.Spec.Approved || (before != nil && before.Spec.Approved):
		return skip("")
	}
	// Only the stored plan says which images it came from. The API server discards a submitted status too.
	plan.Namespace, plan.Status = r.Namespace, operators.InstallPlanStatus{}
	if before == nil {
		ctx, cancel := context.WithTimeout(ctx, planBudget)
		defer cancel()
		return g.confirmingRules(ctx, r, plan, func(rules rules) outcome { return g.holdUpgrade(ctx, r, plan, rules) })
	}
	return g.confirmingRules(ctx, r, plan, func(rules rules) outcome { return g.judgeApproval(ctx, r, plan, rules) })
}

// planBudget bounds the answer about a new plan. OLM creates the plans of all namespaces under one lock.
const planBudget = 4500 * time.Millisecond

// holdUpgrade denies the creation of a plan, the one way of holding it from which OLM recovers by itself.
// It stores no hold: the follow-up controller does that, from stored objects alone.
func (g *Gate) holdUpgrade(ctx context.Context, r *admissionv1.AdmissionRequest, plan *operators.InstallPlan, rules rules) outcome {
	if rules.unread {
		return unanswered("the namespace's mode could not be read")
	}
	// OLM shows nobody a warning, so a plan that cannot be held is not worth its time.
	if !rules.holding() {
		return skip(rules.mode)
	}
	subs, err := cluster.Subscriptions(ctx, g.Live, r.Namespace)
	if err == nil && !slices.ContainsFunc(subs, func(sub operators.Subscription) bool { return sub.Status.InstalledCSV != "" }) {
		return skip(rules.mode)
	}
	report := g.judge(ctx, plan, engine.Request{
		Policy: rules.policy, Freshness: engine.Live, Holding: true, Enforcing: true, DryRun: isDryRun(r),
		CatalogWait: rules.policy.Spec().Budgets.CatalogWait.Duration,
	})
	held, d := holds.Decide(rules.policy, policyRequest(r, rules.mode), report)
	if stored := report.Facts.Holds; len(held) == 0 && stored.State == facts.Unknown && stored.Kind != facts.GapNotNeeded {
		return unanswered("the stored holds could not be read")
	}
	o := respond(rules, d, "on the Subscription")
	o.bundle = report.Bundle
	o.noteLateness(report)
	// Only the findings of the upgrades that were found are in d.
	if len(d.Findings) == 0 && (report.Late() || len(report.Facts.Unmatched) > 0) {
		o.response.AuditAnnotations["verdict"] = checks.Verdict([]checks.Finding{{Class: checks.Unverified}})
	}
	if len(held) > 0 {
		o.response.Result = forbidden(holds.Message(held))
	}
	for _, hold := range held {
		if g.NoteDenial != nil && !isDryRun(r) && slices.Contains(report.Facts.Untraceable, hold.Bundle) {
			g.NoteDenial(r.Namespace, hold)
		}
	}
	return o
}

func (g *Gate) judgeApproval(ctx context.Context, r *admissionv1.AdmissionRequest, plan *operators.InstallPlan, rules rules) outcome {
	var stored operators.InstallPlan
	if err := g.Live.Get(ctx, client.ObjectKeyFromObject(plan), &stored); err != nil {
		return unreadable(fmt.Errorf("its stored InstallPlan could not be read: %w", err))
	}
	plan.Status = stored.Status
	report := g.judge(ctx, plan, engine.Request{Policy: rules.policy, Freshness: engine.Live, Enforcing: rules.holding(), DryRun: isDryRun(r)})
	s := report.Facts
	request := policyRequest(r, rules.mode)
	request.Bypass = plan.Annotations[v1alpha1.BypassAnnotation]
	// A Subscription's own bypass speaks for its bundle.
	request.Excused = func(f checks.Finding) bool {
		return !rules.policy.Spec().ForbidBypass && slices.ContainsFunc(s.OtherSubscriptions.Value, func(sub operators.Subscription) bool {
			return sub.Status.CurrentCSV == f.Bundle && strings.TrimSpace(sub.Annotations[v1alpha1.BypassAnnotation]) != ""
		})
	}
	o := respond(rules, rules.policy.Decide(request, report.WithoutExempt(rules.policy)), request.Bypass)
	o.bundle = report.Bundle
	o.noteLateness(report)
	return o
}
