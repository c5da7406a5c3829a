package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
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

// confirmsReconnecting spares a request in a hurry the live pass over another catalog that OLM is still connecting to.
// That finding rests only on the CatalogSource, and on the OperatorGroup, which may hide it.
func (e *Engine) confirmsReconnecting(ctx context.Context, request Request, s *facts.Snapshot, f checks.Finding) bool {
	if f.Code != checks.OtherCatalogUnhealthy || f.Class != checks.Waiting {
		return false
	}
	at := slices.IndexFunc(s.Catalogs.Value, func(c facts.Catalog) bool { return c.Key().String() == f.Culprit })
	if at < 0 {
		return false
	}
	c := &s.Catalogs.Value[at]
	if !request.mayHurryPast(c, s) || !cataloghealth.Reconnecting(c) {
		return false
	}
	var current operators.CatalogSource
	if err := e.options.Live.Get(ctx, c.Key(), &current); err != nil || current.ResourceVersion != c.Source.ResourceVersion {
		return false
	}
	groups, err := cluster.Groups(ctx, e.options.Live, s.Namespace)
	return err == nil && slices.EqualFunc(groups, s.Groups.Value, func(a, b operatorsv1.OperatorGroup) bool {
		return a.Name == b.Name && a.ResourceVersion == b.ResourceVersion
	})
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
