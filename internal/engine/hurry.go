package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/pkg/checks"
)

// A catalog that a Subscription does not name is seldom needed for its answer. Requests in a hurry share one short wait
// for it, so that one slow catalog does not slow every install. It then counts as unread, which is always reported.
const (
	hurriedWait = 2 * time.Second
	// After this long with nobody waiting, the catalog is given another wait.
	hurryMemory = 30 * time.Second
)

// waits holds, for each catalog that has kept a request waiting, when the shared wait ends.
type waits struct {
	mu        sync.Mutex
	byCatalog map[types.NamespacedName]*sharedWait
}

type sharedWait struct{ ends, asked time.Time }

func (w *waits) deadline(catalog types.NamespacedName) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(w.byCatalog, func(_ types.NamespacedName, s *sharedWait) bool { return now.Sub(s.asked) > hurryMemory })
	if w.byCatalog[catalog] == nil {
		w.byCatalog[catalog] = &sharedWait{ends: now.Add(hurriedWait)}
	}
	w.byCatalog[catalog].asked = now
	return w.byCatalog[catalog].ends
}

func (w *waits) end(catalog types.NamespacedName) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.byCatalog, catalog)
}

// mayHurryPast reports whether the catalog is another than the one that a Subscription in a hurry names.
func (r Request) mayHurryPast(c *facts.Catalog, s *facts.Snapshot) bool {
	return r.Hurried && s.Subscription != nil && s.Source().Name != "" && s.Source() != c.Key()
}

// needsEveryCatalog reports whether an unread catalog may hold the solution, or disprove a denial.
func (r Report) needsEveryCatalog() bool {
	if refusal := r.Facts.Refusal; refusal != nil {
		return !refusal.IsTypo()
	}
	return r.Facts.Steps.State != facts.Present || slices.ContainsFunc(r.Findings, func(f checks.Finding) bool { return f.Class == checks.Broken })
}

// promptPass is a pass that waits for the other catalogs only if it turns out to need them.
func (e *Engine) promptPass(ctx context.Context, request Request, reads Reads) Report {
	report := e.pass(ctx, request, reads)
	if report.hurried && report.needsEveryCatalog() {
		request.Hurried = false
		return e.pass(ctx, request, reads)
	}
	return report
}
