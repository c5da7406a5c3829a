package followup

import (
	"sync"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/metrics"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

// tracker holds the Subscriptions that have not finished, with the last verdict on each, and keeps the gauge in step.
type tracker struct {
	mu   sync.Mutex
	open map[types.NamespacedName]tracked
	// sound holds the spec with which each installed Subscription was last found to have no fault.
	sound map[types.NamespacedName]specVersion
}

type specVersion struct {
	uid        types.UID
	generation int64
}

type tracked struct {
	verdict verdict.Annotations
	since   time.Time
	// worst is the finding that the message came from.
	worst checks.Finding
}

func newTracker() *tracker {
	return &tracker{open: map[types.NamespacedName]tracked{}, sound: map[types.NamespacedName]specVersion{}}
}

var stalledVerdicts = []string{"broken", "waiting"}

func count(a verdict.Annotations, by float64) {
	for _, stalled := range stalledVerdicts {
		if a[v1alpha1.VerdictAnnotation] == stalled {
			metrics.Stalled.WithLabelValues(stalled).Add(by)
		}
	}
}

func (t *tracker) watch(key types.NamespacedName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, known := t.open[key]; !known {
		t.open[key] = tracked{}
	}
}

// note records a verdict. It returns whether that is news, and when to look again: nothing announces a change in a
// registry, so the delay grows with the time for which the verdict has stood.
func (t *tracker) note(key types.NamespacedName, current verdict.Annotations, findings []checks.Finding) (news bool, delay time.Duration) {
	const soonest, soonestAfterPass, latest = 5 * time.Second, time.Minute, 5 * time.Minute
	t.mu.Lock()
	defer t.mu.Unlock()
	entry := t.open[key]
	worst := entry.worst
	if len(findings) > 0 {
		worst = findings[0]
	}
	if news = !entry.verdict.SameVerdict(current) || !worst.SameFault(entry.worst); news {
		count(entry.verdict, -1)
		count(current, +1)
		entry = tracked{current, time.Now(), worst}
		t.open[key] = entry
	}
	delay = min(max(time.Since(entry.since), soonest), latest)
	if current[v1alpha1.VerdictAnnotation] == checks.Pass {
		delay = max(delay, soonestAfterPass)
	}
	return news, delay
}

// onlyRewords reports whether the worst finding is the one last noted, and of a kind whose wording is not worth a write.
func (t *tracker) onlyRewords(key types.NamespacedName, findings []checks.Finding) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(findings) > 0 && codes.Of(findings[0].Code).Is(codes.WordingVaries) && findings[0].SameFault(t.open[key].worst)
}

func (t *tracker) markSound(sub *operators.Subscription) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sound[client.ObjectKeyFromObject(sub)] = specVersion{sub.UID, sub.Generation}
}

func (t *tracker) foundSound(sub *operators.Subscription) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sound[client.ObjectKeyFromObject(sub)] == specVersion{sub.UID, sub.Generation}
}

func (t *tracker) finish(key types.NamespacedName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	count(t.open[key].verdict, -1)
	delete(t.open, key)
}

// forget is for a Subscription that has been deleted.
func (t *tracker) forget(key types.NamespacedName) {
	t.finish(key)
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.sound, key)
}

// reset also withdraws the gauge, which is the next leader's to report.
func (t *tracker) reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	clear(t.open)
	clear(t.sound)
	metrics.Stalled.Reset()
}

// in returns the tracked Subscriptions of a namespace, or of all when it is empty.
func (t *tracker) in(namespace string) (keys []types.NamespacedName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key := range t.open {
		if namespace == "" || key.Namespace == namespace {
			keys = append(keys, key)
		}
	}
	return keys
}
