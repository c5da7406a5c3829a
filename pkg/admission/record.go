package admission

import (
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/metrics"
	"github.com/subgate/subgate/internal/subjects"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

// startSeries exports the endpoint's series at zero. Prometheus sees no increase in one that first appears at 1.
func (e *endpoint) startSeries() {
	metrics.Duration.WithLabelValues(e.name)
	decisions := []decision{skipped, allowed}
	if e.name == validating {
		decisions = append(decisions, warned, bypassed, denied)
		for _, row := range codes.Table {
			for _, class := range []checks.Class{checks.Broken, checks.Waiting, checks.Unverified, checks.Advisory} {
				metrics.Findings.WithLabelValues(row.Code, string(class))
			}
		}
	}
	for kind := range e.handlers {
		for _, d := range decisions {
			if e.countsByKind(kind) {
				metrics.ObjectDecisions.WithLabelValues(kind.Kind, string(d))
			}
		}
	}
	for _, mode := range []v1alpha1.Mode{v1alpha1.ModeOff, v1alpha1.ModeAudit, v1alpha1.ModeWarn, v1alpha1.ModeEnforce, v1alpha1.ModeStrict} {
		for _, d := range decisions {
			metrics.Decisions.WithLabelValues(e.name, string(mode), string(d))
		}
	}
}

// countsByKind reports whether a kind is one that asks for no operator. Its decisions have a metric of their own, and its findings are not counted.
func (e *endpoint) countsByKind(kind schema.GroupKind) bool {
	row := subjects.Named(kind)
	return e.handlers[kind] != nil && (row == nil || !row.Installs)
}

// noteLateness tells the audit log that an answer may lack findings, since time ran out.
func (o *outcome) noteLateness(report engine.Report) {
	if report.Late() {
		o.response.AuditAnnotations["late"] = "true"
	}
}

func (e *endpoint) record(request *admissionv1.AdmissionRequest, o *outcome, took time.Duration) {
	byKind := e.countsByKind(kindOf(request))
	if byKind {
		metrics.ObjectDecisions.WithLabelValues(request.Kind.Kind, string(o.decision)).Inc()
	} else {
		metrics.Decisions.WithLabelValues(e.name, string(o.mode), string(o.decision)).Inc()
	}
	metrics.Duration.WithLabelValues(e.name).Observe(took.Seconds())
	// The mutating webhook judges the same request, and decides nothing.
	if e.name != validating {
		return
	}
	for _, f := range o.findings {
		if !byKind {
			metrics.Findings.WithLabelValues(string(f.Code), string(f.Class)).Inc()
		}
	}
	log := e.log
	if o.decision == skipped {
		log = log.V(1)
	}
	fields := []any{
		"decision", o.decision, "mode", o.mode, "kind", text.Line(request.Kind.Kind), "operation", text.Line(string(request.Operation)),
		"namespace", text.Line(request.Namespace), "name", text.Line(request.Name), "user", text.Line(request.UserInfo.Username),
		"dryRun", request.DryRun != nil && *request.DryRun, "findings", classified(o.findings), "bundle", text.Line(o.bundle), "seconds", took.Seconds(),
	}
	if len(o.findings) > 0 {
		fields = append(fields, "message", o.findings[0].Summary, "detail", o.findings[0].Detail)
	}
	log.Info("decision", fields...)
}
