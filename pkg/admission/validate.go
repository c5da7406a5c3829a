package admission

import (
	"context"
	"fmt"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/text"
)

func (g *Gate) validateSubscription(ctx context.Context, r *admissionv1.AdmissionRequest) outcome {
	if r.Operation == admissionv1.Delete {
		return g.warnOfLeftover(ctx, r)
	}
	return forInstall(g.validate)(ctx, r)
}

// warnOfLeftover tells whoever deletes a Subscription that its operator stays.
func (g *Gate) warnOfLeftover(ctx context.Context, r *admissionv1.AdmissionRequest) outcome {
	sub, _, err := parseChange[operators.Subscription](r)
	if err != nil {
		return unreadable(err)
	}
	sub.Namespace = r.Namespace
	rules, csv := g.rulesFor(ctx, g.Cached, r, sub), sub.Status.InstalledCSV
	o := skip(rules.mode)
	if rules.skip() || rules.mode == v1alpha1.ModeAudit || csv == "" || g.Cached.Get(ctx, client.ObjectKey{Namespace: r.Namespace, Name: csv}, &operators.ClusterServiceVersion{}) != nil {
		return o
	}
	o.decision, o.response.Warnings = warned, warnings(nil, text.Line(fmt.Sprintf(
		"the operator keeps running, with no more upgrades; to remove it but not its CRDs and resources: kubectl -n %s delete clusterserviceversion %s", text.Quote(r.Namespace), text.Quote(csv))))
	return o
}

// validate warns about a Subscription or an extension whose target or config changes, or denies it.
func (g *Gate) validate(ctx context.Context, r *review) outcome {
	var report engine.Report
	var judgedBy rules
	return g.confirmingRules(ctx, r.AdmissionRequest, r.object, func(rules rules) outcome {
		if !r.changesTarget() && !r.changesConfig() {
			return skip(rules.mode)
		}
		// A new mode alone changes no finding.
		if judgedBy.policy != rules.policy {
			report, judgedBy = g.judge(ctx, r.object, validationRequest(r, rules)), rules
		}
		request := policyRequest(r.AdmissionRequest, rules.mode)
		request.Bypass, request.Excused = r.object.GetAnnotations()[v1alpha1.BypassAnnotation], g.denialExceptions(ctx, r, rules.policy, report)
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
