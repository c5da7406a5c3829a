package followup

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/subgate/subgate/internal/metrics"
	"github.com/subgate/subgate/internal/verdict"
)

// tracker holds the last judgement of each subject, and keeps the gauges in step.
type tracker struct {
	mu          sync.Mutex
	byNamespace map[string]map[subject]*record
}

func newTracker() *tracker { return &tracker{byNamespace: map[string]map[subject]*record{}} }

// get returns an empty record for a subject that has not been judged.
func (t *tracker) get(key subject) *record {
	t.mu.Lock()
	defer t.mu.Unlock()
	return cmp.Or(t.byNamespace[key.Namespace][key], &record{})
}

// set needs no more than the lock, since one worker at a time has a subject. nil removes it.
func (t *tracker) set(key subject, now *record) {
	t.mu.Lock()
	defer t.mu.Unlock()
	records := t.byNamespace[key.Namespace]
	if records == nil {
		records = map[subject]*record{}
		t.byNamespace[key.Namespace] = records
	}
	if last := records[key]; last != nil {
		last.count(key, -1)
	}
	if now != nil {
		now.count(key, +1)
		records[key] = now
	} else if delete(records, key); len(records) == 0 {
		delete(t.byNamespace, key.Namespace)
	}
}

// watch marks a judgement as under way.
func (t *tracker) watch(key subject) {
	last := *t.get(key)
	last.settled = nil
	t.set(key, &last)
}

func (t *tracker) forget(key subject) { t.set(key, nil) }

// put returns whether the record is news.
func (t *tracker) put(key subject, now *record) (news bool) {
	last := t.get(key)
	news = !last.verdict.SameVerdict(now.verdict) || !last.worst().SameFault(now.worst())
	if now.since = last.since; news {
		now.since = time.Now()
	}
	t.set(key, now)
	return news
}

// keep notes that a stored verdict stands.
func (t *tracker) keep(key subject, stored verdict.Annotations) {
	kept := *t.get(key)
	kept.verdict, kept.installed, kept.pending = stored, true, true
	t.set(key, &kept)
}

// debounce returns how much longer a passing trouble must last before it disturbs an installed operator's verdict.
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

// reset also withdraws the gauges, which are the next leader's to report.
func (t *tracker) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.byNamespace)
	metrics.Stalled.Reset()
	metrics.BrokenUpgrades.Reset()
}

// in returns the subjects of a namespace, or of all when it is empty, whose record matches.
func (t *tracker) in(namespace string, matches func(*record) bool) (keys []subject) {
	t.mu.Lock()
	defer t.mu.Unlock()
	namespaces := []string{namespace}
	if namespace == "" {
		namespaces = slices.Collect(maps.Keys(t.byNamespace))
	}
	for _, name := range namespaces {
		for key, r := range t.byNamespace[name] {
			if matches(r) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}
