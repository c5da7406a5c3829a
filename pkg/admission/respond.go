package admission

import (
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// respond turns a decision into an answer. bypass is the reason that the user gave, if any.
func respond(rules rules, d policy.Decision, bypass string, notices ...string) outcome {
	o := outcome{mode: rules.mode, decision: allowed, findings: d.Findings}
	o.response = admissionv1.AdmissionResponse{Allowed: len(d.Deny) == 0}
	audit := map[string]string{"mode": string(rules.mode), "verdict": checks.Verdict(d.Findings)}
	if len(d.Findings) > 0 {
		audit["findings"] = classified(d.Findings)
	}
	if rules.notice != "" && rules.mode != v1alpha1.ModeAudit {
		notices = append(notices, rules.notice)
	}
	switch {
	case len(d.Deny) > 0:
		o.decision = denied
		o.response.Result = forbidden(denial(d.Deny))
		if bypass != "" && rules.policy.Spec().ForbidBypass {
			notices = append(notices, "the GatePolicy forbids the "+v1alpha1.BypassAnnotation+" annotation")
		}
	case d.Bypassed:
		o.decision = bypassed
		audit["bypass"] = text.Truncate(text.Line(bypass), maxWarningLength)
		notices = append(notices, "denial bypassed by "+v1alpha1.BypassAnnotation+": "+audit["bypass"])
	case len(d.Warn) > 0:
		o.decision = warned
	}
	audit["decision"] = string(o.decision)
	o.response.AuditAnnotations, o.response.Warnings = audit, warnings(d.Warn, notices...)
	return o
}
