package followup

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/metrics"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

// record is the last judgement of a subject. It is not changed once the tracker has it.
type record struct {
	verdict verdict.Annotations
	// findings are those that policy does not ignore, and confirmed all of them.
	findings, confirmed []checks.Finding
	// home is the namespace of an extension, which has none itself.
	home string
	// crds are those that its bundles ship.
	crds []string
	// cause is the same for all subjects that wait for nothing but the same missing images, and empty for the rest.
	cause string
	// pending says that OLM has something to install for it.
	installed, pending, brokenUpgrade bool
	// heldUnseen says that an upgrade is held whose withdrawal neither its catalog nor OLM would announce.
	heldUnseen bool
	// since is when the verdict was first reached, and troubledSince when a passing trouble was first seen.
	since, troubledSince time.Time
	// startingSince is when the operator, or an upgrade beside it, was first seen on its way to running. It is zero at rest.
	startingSince time.Time
}

func newRecord(report engine.Report, findings []checks.Finding) *record {
	s := report.Facts
	return &record{
		verdict: verdict.Of(findings, report.Bundle), findings: findings, confirmed: report.Findings,
		crds: slices.Collect(maps.Keys(s.ExistingCRDs.Value)), pending: len(s.Bundles) > 0 || s.Reconfigured != nil,
	}
}

func (r *record) worst() checks.Finding {
	if len(r.findings) == 0 {
		return checks.Finding{}
	}
	return r.findings[0]
}

// onlyRewords reports whether the worst finding is the same as before, and of a kind whose wording is not worth a write.
func (r *record) onlyRewords(last *record) bool {
	return codes.Of(r.worst().Code).Is(codes.WordingVaries) && r.worst().SameFault(last.worst())
}

var stalledVerdicts = []string{"broken", "waiting"}

func startGauges() {
	for _, stalled := range stalledVerdicts {
		metrics.Stalled.WithLabelValues(stalled)
	}
	metrics.OperatorsDown.WithLabelValues()
	metrics.BrokenUpgrades.WithLabelValues("true")
	metrics.BrokenUpgrades.WithLabelValues("false")
}

func (r *record) count(key subject, by float64) {
	if v := r.verdict[v1alpha1.VerdictAnnotation]; key.kind.Installs && slices.Contains(stalledVerdicts, v) {
		metrics.Stalled.WithLabelValues(v).Add(by)
	}
	if r.verdict[v1alpha1.DownAnnotation] != "" {
		metrics.OperatorsDown.WithLabelValues().Add(by)
	}
	if r.brokenUpgrade {
		metrics.BrokenUpgrades.WithLabelValues(strconv.FormatBool(r.verdict[v1alpha1.HeldAnnotation] != "")).Add(by)
	}
}
