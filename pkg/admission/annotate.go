package admission

import (
	"context"
	"encoding/json"
	"maps"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/subjects"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// annotate writes the verdict when the target or spec.config changes, and otherwise keeps the stored one from being edited.
func (g *Gate) annotate(ctx context.Context, r *review) outcome {
	rules := g.rulesFor(ctx, g.Cached, r.AdmissionRequest, r.object)
	o := skip(rules.mode)
	var want verdict.Annotations
	switch subject := subjects.Of(r.object); {
	case rules.mode == v1alpha1.ModeOff, !r.changesTarget() && r.UserInfo.Username == g.Username:
		return o
	case rules.policy.Exempts(subject.Namespace, "", subject.Package):
		// Nobody keeps its verdict current, so none may stand.
	case !r.changesTarget() && (!r.changesConfig() || rules.exempt):
		want = verdict.In(r.old.GetAnnotations())
	case rules.exempt:
		// Nothing was judged, so no verdict may stand, whether earlier or submitted.
	default:
		request := r.judgement(rules)
		request.Freshness, request.Outages = engine.Recent, r.old != nil
		report := g.judge(ctx, r.object, request)
		o.decision = allowed
		want = verdict.Of(rules.policy.Decide(policy.Request{Mode: v1alpha1.ModeAudit}, report.Findings).Findings, report.Bundle)
		// Only the follow-up controller ends a hold.
		if !r.changesTarget() && r.old.GetAnnotations()[v1alpha1.HeldAnnotation] != "" {
			want[v1alpha1.HeldAnnotation] = r.old.GetAnnotations()[v1alpha1.HeldAnnotation]
		}
	}
	if maps.Equal(want, verdict.In(r.object.GetAnnotations())) {
		return o
	}

	// "add" also replaces, and needs no parent but metadata.
	type operation struct {
		Op    string            `json:"op"`
		Path  string            `json:"path"`
		Value map[string]string `json:"value"`
	}
	patch, err := json.Marshal([]operation{{"add", "/metadata/annotations", want.Over(r.object.GetAnnotations())}})
	if err != nil {
		return giveUp(checks.InternalError(err))
	}
	o.response.Patch, o.response.PatchType = patch, ptr.To(admissionv1.PatchTypeJSONPatch)
	return o
}
