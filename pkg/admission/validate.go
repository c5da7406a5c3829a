package admission

import (
	"context"
	"time"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/pkg/policy"
)

// finalReadsTime is for the live reads that follow a judgement.
const finalReadsTime = 1500 * time.Millisecond

func (g *Gate) validate(ctx context.Context, r *review) outcome {
	rules := g.rulesFor(ctx, g.Cached, r.AdmissionRequest, facts.TargetOf(r.sub).Package)
	if rules.skip() || !r.changesTarget() && !r.changesConfig() {
		return skip(rules.mode)
	}
	ctx, cancel := context.WithTimeout(ctx, rules.policy.Spec().Budgets.Check.Duration+finalReadsTime)
	defer cancel()

	report, passed := g.handover.take(r, rules)
	if !passed {
		report = g.judge(ctx, validationRequest(r, rules))
	}
	// spec.config is checked only with a bundle that is still to be installed.
	if !r.changesTarget() && len(report.Facts.Bundles) == 0 {
		return skip(rules.mode)
	}
	d := g.decide(ctx, r, rules, report)
	if len(d.Deny) > 0 {
		// The same apply may have just changed the policy or the namespace's label.
		if current := g.rulesFor(ctx, g.Live, r.AdmissionRequest, facts.TargetOf(r.sub).Package); current.skip() {
			return skip(current.mode)
		} else if current != rules {
			if current.policy != rules.policy {
				report = g.judge(ctx, validationRequest(r, current))
			}
			rules, d = current, g.decide(ctx, r, current, report)
		}
	}
	// Validation comes before storage, so our answer would hide AlreadyExists.
	if r.old == nil && len(d.Findings) > 0 && g.alreadyExists(ctx, r) {
		return skip(rules.mode)
	}

	o := respond(rules, d, r.sub.Annotations[v1alpha1.BypassAnnotation])
	o.bundle = report.Bundle
	return o
}

func validationRequest(r *review, rules rules) engine.Request {
	request := r.judgement(rules)
	request.NoDenial = !r.changesTarget()
	// Audit mode shows the client nothing, and a dry-run update is a GitOps tool's diff: neither is worth a delay.
	if diff := isDryRun(r.AdmissionRequest) && r.old != nil; rules.mode != v1alpha1.ModeAudit && !diff && !request.NoDenial {
		request.CatalogWait = rules.policy.Spec().Budgets.CatalogWait.Duration
	}
	return request
}

func (g *Gate) decide(ctx context.Context, r *review, rules rules, report engine.Report) policy.Decision {
	request := asker(r.AdmissionRequest, rules.mode)
	request.Bypass, request.Excused = r.sub.Annotations[v1alpha1.BypassAnnotation], g.denialExceptions(ctx, r, rules.policy, report)
	return rules.policy.Decide(request, report.Findings)
}
