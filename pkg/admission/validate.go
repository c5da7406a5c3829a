package admission

import (
	"context"
	"time"

	admissionv1 "k8s.io/api/admission/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// finalReadsTime is for the live reads that follow a judgement.
const finalReadsTime = 1500 * time.Millisecond

func (g *Gate) validate(ctx context.Context, r *review) outcome {
	rules := g.rulesFor(ctx, g.Cached, r)
	if rules.skip() || !r.changesTarget() {
		return skip(rules.mode)
	}
	ctx, cancel := context.WithTimeout(ctx, rules.policy.Spec().Budgets.Check.Duration+finalReadsTime)
	defer cancel()

	report := g.judge(ctx, validationRequest(r, rules))
	d := g.decide(ctx, r, rules, report)
	if len(d.Deny) > 0 {
		// The same apply may have just changed the policy or the namespace's label.
		if current := g.rulesFor(ctx, g.Live, r); current.skip() {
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

	o := outcome{mode: rules.mode, decision: allowed, findings: d.Findings, bundle: report.Bundle}
	o.response = admissionv1.AdmissionResponse{Allowed: len(d.Deny) == 0}
	audit := map[string]string{"mode": string(rules.mode), "verdict": checks.Verdict(d.Findings)}
	if len(d.Findings) > 0 {
		audit["findings"] = classified(d.Findings)
	}
	var notices []string
	if rules.notice != "" && rules.mode != v1alpha1.ModeAudit {
		notices = append(notices, rules.notice)
	}
	switch {
	case len(d.Deny) > 0:
		o.decision = denied
		o.response.Result = forbidden(denial(d.Deny))
		if r.sub.Annotations[v1alpha1.BypassAnnotation] != "" && rules.policy.Spec().ForbidBypass {
			notices = append(notices, "the GatePolicy forbids the "+v1alpha1.BypassAnnotation+" annotation")
		}
	case d.Bypassed:
		o.decision = bypassed
		audit["bypass"] = text.Truncate(text.Line(r.sub.Annotations[v1alpha1.BypassAnnotation]), maxWarningLength)
		notices = append(notices, "denial bypassed by "+v1alpha1.BypassAnnotation+": "+audit["bypass"])
	case len(d.Warn) > 0:
		o.decision = warned
	}
	audit["decision"] = string(o.decision)
	o.response.AuditAnnotations, o.response.Warnings = audit, warnings(d.Warn, notices...)
	return o
}

func validationRequest(r *review, rules rules) engine.Request {
	request := engine.Request{Subject: engine.Subscription(r.sub), Policy: rules.policy}
	// Audit mode shows the client nothing, and a dry-run update is a GitOps tool's diff: neither is worth a delay.
	if diff := r.dryRun() && r.old != nil; rules.mode != v1alpha1.ModeAudit && !diff {
		request.CatalogWait = rules.policy.Spec().Budgets.CatalogWait.Duration
	}
	return request
}

func (g *Gate) decide(ctx context.Context, r *review, rules rules, report engine.Report) policy.Decision {
	return rules.policy.Decide(policy.Request{
		Mode: rules.mode, User: r.UserInfo.Username, FieldManager: r.fieldManager(), Update: r.old != nil, DryRun: r.dryRun(),
		Bypass:  r.sub.Annotations[v1alpha1.BypassAnnotation],
		Excused: g.denialExceptions(ctx, r, rules.policy, report),
	}, report.Findings)
}
