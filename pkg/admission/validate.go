package admission

import (
	"context"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
)

// validate warns about a Subscription whose target or spec.config changes, or denies it.
func (g *Gate) validate(ctx context.Context, r *review) outcome {
	var report engine.Report
	var judgedBy rules
	return g.confirmingRules(ctx, r.AdmissionRequest, r.sub, func(rules rules) outcome {
		if !r.changesTarget() && !r.changesConfig() {
			return skip(rules.mode)
		}
		// A new mode alone changes no finding.
		if judgedBy.policy != rules.policy {
			report, judgedBy = g.judge(ctx, r.sub, validationRequest(r, rules)), rules
		}
		request := policyRequest(r.AdmissionRequest, rules.mode)
		request.Bypass, request.Excused = r.sub.Annotations[v1alpha1.BypassAnnotation], g.denialExceptions(ctx, r, rules.policy, report)
		d := rules.policy.Decide(request, report.Findings)
		// Validation comes before storage, so our answer would hide AlreadyExists.
		if r.old == nil && len(d.Findings) > 0 && g.alreadyExists(ctx, r) {
			return skip(rules.mode)
		}
		o := respond(rules, d, request.Bypass)
		o.bundle = report.Bundle
		o.noteLateness(report)
		return o
	})
}

func validationRequest(r *review, rules rules) engine.Request {
	request := r.judgement(rules)
	if !r.changesTarget() {
		request.Freshness = engine.Recent
		return request
	}
	// Audit mode shows the client nothing, and a dry-run update is a GitOps tool's diff: neither is worth a delay.
	if diff := isDryRun(r.AdmissionRequest) && r.old != nil; rules.mode != v1alpha1.ModeAudit && !diff {
		request.CatalogWait = rules.policy.Spec().Budgets.CatalogWait.Duration
	}
	return request
}
