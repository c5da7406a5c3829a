package engine

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/subgate/subgate/pkg/checks"
)

// Each kind has a watch of its own. When one is caught behind, the others are likely to be, and the first to catch up
// would hide a fault that the live pass has just reported.
const lagMemory = 3 * time.Second

// lagging holds the namespaces about which the caches were wrong a moment ago, each with when that was.
type lagging struct {
	mu     sync.Mutex
	caught map[string]time.Time
}

// compare notes a namespace whose live findings differ from the cached ones.
func (l *lagging) compare(namespace string, cached, live []checks.Finding, now time.Time) {
	if slices.EqualFunc(cached, live, checks.Finding.SameFault) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.caught, func(_ string, at time.Time) bool { return now.Sub(at) >= lagMemory })
	l.caught[namespace] = now
}

func (l *lagging) in(namespace string, now time.Time) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	at, caught := l.caught[namespace]
	return caught && now.Sub(at) < lagMemory
}
