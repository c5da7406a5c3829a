package followup

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
	"github.com/subgate/subgate/internal/metrics"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

// record is the last judgement of a subject. It is not changed once the tracker has it.
type record struct {
	verdict verdict.Annotations
	// findings are those that policy does not ignore, and confirmed all of them.
	findings, confirmed []checks.Finding
	// crds are those that its bundles ship.
	crds []string
	// settled are the catalogs that served when it was judged. It is empty while a newer judgement is due.
	settled []types.NamespacedName
	// pending says that OLM has something to install for it.
	installed, pending, brokenUpgrade bool
	// since is when the verdict was first reached, and troubledSince when a passing trouble was first seen.
	since, troubledSince time.Time
}

func newRecord(report engine.Report, findings []checks.Finding) *record {
	s := report.Facts
	var settled []types.NamespacedName
	for i := range s.Catalogs.Value {
		if c := &s.Catalogs.Value[i]; cataloghealth.Assess(c, s).State == cataloghealth.Serving {
			settled = append(settled, c.Key())
		}
	}
	return &record{
		settled: settled,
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

// pollFault leaves time to release a held upgrade within a minute of its image's arrival.
const pollFault = 20 * time.Second

// nextLook says when to judge again if no event comes, or zero for never. Nothing announces a change in a registry,
// so the delay grows with the time for which the verdict has stood.
func (r *record) nextLook() time.Duration {
	const soonest, soonestAfterPass, latest = 5 * time.Second, time.Minute, 5 * time.Minute
	delay := min(max(time.Since(r.since), soonest), latest)
	unwatched := func(class checks.Class) bool {
		return slices.ContainsFunc(r.confirmed, func(f checks.Finding) bool { return f.Class.AtLeast(class) && codes.Of(f.Code).Is(codes.Unwatched) })
	}
	switch {
	case !r.installed && len(r.findings) == 0:
		return max(delay, soonestAfterPass)
	case !r.installed:
		return delay
	case unwatched(checks.Waiting):
		return min(delay, pollFault)
	case unwatched(checks.Advisory):
		return delay
	}
	return 0
}

var stalledVerdicts = []string{"broken", "waiting"}

func startGauges() {
	for _, stalled := range stalledVerdicts {
		metrics.Stalled.WithLabelValues(stalled)
	}
	metrics.BrokenUpgrades.WithLabelValues("true")
	metrics.BrokenUpgrades.WithLabelValues("false")
}

func (r *record) count(key subject, by float64) {
	if v := r.verdict[v1alpha1.VerdictAnnotation]; !key.isPlan && slices.Contains(stalledVerdicts, v) {
		metrics.Stalled.WithLabelValues(v).Add(by)
	}
	if r.brokenUpgrade {
		metrics.BrokenUpgrades.WithLabelValues(strconv.FormatBool(r.verdict[v1alpha1.HeldAnnotation] != "")).Add(by)
	}
}
