package followup

import (
	"slices"
	"strings"
	"time"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

// patience is how long a trouble that often passes by itself must last before it disturbs a verdict.
// Without it, a catalog that is down for a moment would have every Subscription confirmed and written twice.
const patience = 15 * time.Second

// passingTrouble tells the findings of one subject that are worth waiting out.
type passingTrouble struct {
	stored    verdict.Annotations
	installed bool
}

func (t passingTrouble) isNew(f checks.Finding) bool {
	return !slices.Contains(strings.Split(t.stored[v1alpha1.FindingsAnnotation], ","), string(f.Code))
}

// includes reports whether a finding is new and often ends by itself. Someone waits for a first install, so there only a catalog's state counts,
// and only once there is a verdict to keep.
func (t passingTrouble) includes(f checks.Finding) bool {
	row := codes.Of(f.Code)
	canWait := t.installed || (len(t.stored) > 0 && row.Is(codes.AboutCatalogState))
	return canWait && t.isNew(f) && f.Class != checks.Broken && row.Is(codes.WordingVaries)
}

func (t passingTrouble) isAllThatIsNew(findings []checks.Finding) bool {
	return slices.ContainsFunc(findings, t.includes) && !slices.ContainsFunc(findings, func(f checks.Finding) bool { return t.isNew(f) && !t.includes(f) })
}

// settles returns a test for the findings that need no confirming: those of the last judgement, and those that are still being waited out.
func (r *record) settles(trouble passingTrouble) func(checks.Finding) bool {
	patient := r.troubledSince.IsZero() || time.Since(r.troubledSince) < patience
	return func(f checks.Finding) bool {
		return (patient && trouble.includes(f)) || slices.ContainsFunc(r.confirmed, func(c checks.Finding) bool { return c.SameFault(f) && c.Class == f.Class })
	}
}

// debounce returns how much longer a passing trouble must last before it is written.
func (t *tracker) debounce(key subject, troubled bool) time.Duration {
	if !troubled {
		return 0
	}
	last := *t.get(key)
	if last.troubledSince.IsZero() {
		last.troubledSince = time.Now()
		t.set(key, &last)
	}
	return patience - time.Since(last.troubledSince)
}
