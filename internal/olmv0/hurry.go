package olmv0

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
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
func (g *gathering) mayHurryPast(c *facts.Catalog) bool {
	named := g.Snapshot.Source()
	return g.Request.Hurried && named.Name != "" && named != c.Key()
}

// awaitCatalogs waits for a change in a catalog that is about to serve. It reports whether to judge again.
func (g *gathering) awaitCatalogs(ctx context.Context, report engine.Report, until time.Time) bool {
	s := report.Facts
	var awaited []*facts.Catalog
	var worthIt time.Time
	for i := range s.Catalogs.Value {
		if c := &s.Catalogs.Value[i]; cataloghealth.Assess(c, s).Imminent {
			deadline := until
			if g.mayHurryPast(c) && !report.NeedsEveryCatalog() {
				deadline = g.waits.deadline(c.Key())
			}
			awaited, worthIt = append(awaited, c), slices.MaxFunc([]time.Time{worthIt, deadline}, time.Time.Compare)
		}
	}
	if worthIt.Before(until) {
		until = worthIt
	}
	if len(awaited) == 0 {
		return false
	}
	// A pod's progress does not show on the CatalogSource, so look again after a while regardless.
	const poll, lookAgain = 200 * time.Millisecond, 2 * time.Second
	waiting, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	start := time.Now()
	return wait.PollUntilContextCancel(waiting, poll, false, func(context.Context) (bool, error) {
		return time.Since(start) > lookAgain || slices.ContainsFunc(awaited, func(c *facts.Catalog) bool {
			var current operators.CatalogSource
			return g.Cached.Get(ctx, c.Key(), &current) == nil && facts.CatalogReady(&current) != facts.CatalogReady(c.Source)
		}), nil
	}) == nil
}
