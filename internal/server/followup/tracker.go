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
	// pollers has, for each shared cause, the subject that polls for all.
	pollers map[string]subject
	// wake queues a subject.
	wake func(subject)
}

func newTracker() *tracker {
	return &tracker{byNamespace: map[string]map[subject]*record{}, pollers: map[string]subject{}}
}

// get returns an empty record for a subject that has not been judged.
func (t *tracker) get(key subject) *record {
	t.mu.Lock()
	defer t.mu.Unlock()
	return cmp.Or(t.byNamespace[key.Namespace][key], &record{})
}

// set replaces a subject's record, or with nil removes it. Only the worker that has the subject may call it.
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
		if now == nil || now.cause != last.cause {
			t.endPolling(key, last.cause)
		}
	}
	if now != nil {
		now.count(key, +1)
		records[key] = now
		return
	}
	delete(records, key)
	if len(records) == 0 {
		delete(t.byNamespace, key.Namespace)
	}
}

// watch starts to track a subject, unless it is tracked already.
func (t *tracker) watch(key subject) { t.set(key, t.get(key)) }

func (t *tracker) forget(key subject) { t.set(key, nil) }

// put stores a judgement, and reports whether it is news.
func (t *tracker) put(key subject, now *record) (news bool) {
	last := t.get(key)
	news = !last.verdict.SameVerdict(now.verdict) || !last.worst().SameFault(now.worst())
	now.since, now.cause = last.since, now.sharedCause()
	if !now.startingSince.IsZero() {
		now.startingSince = cmp.Or(last.startingSince, now.startingSince)
	}
	if news {
		now.since = time.Now()
	}
	t.set(key, now)
	return news
}

// keep notes that a stored verdict stands.
func (t *tracker) keep(key subject, stored verdict.Annotations) {
	kept := *t.get(key)
	kept.verdict, kept.installed, kept.pending, kept.cause = stored, true, true, ""
	t.set(key, &kept)
}

// reset forgets every subject, and withdraws the gauges, which are the next leader's to report.
func (t *tracker) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.byNamespace)
	clear(t.pollers)
	metrics.Stalled.Reset()
	metrics.OperatorsDown.Reset()
	metrics.BrokenUpgrades.Reset()
}

// everywhere stands for all namespaces. The empty name is that of objects with none.
const everywhere = "*"

// in returns the subjects of a namespace, or of all, whose record matches.
func (t *tracker) in(namespace string, matches func(*record) bool) (keys []subject) {
	t.mu.Lock()
	defer t.mu.Unlock()
	namespaces := []string{namespace}
	if namespace == everywhere {
		namespaces = slices.Collect(maps.Keys(t.byNamespace))
	}
	for _, name := range namespaces {
		for key, r := range t.byNamespace[name] {
			if matches(r) {
				keys = append(keys, key)
			}
		}
	}
	for key, r := range t.byNamespace[""] {
		if r.home == namespace && matches(r) {
			keys = append(keys, key)
		}
	}
	return keys
}
