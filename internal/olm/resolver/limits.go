package resolver

import (
	"errors"
	"fmt"
	"time"

	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"
)

// ErrLimit is matched by every error that says a resolution is too large to try.
var ErrLimit = errors.New("the resolution is over a limit")

// limits bounds one resolution. Namespaces with catalogs of their own have tighter ones.
type limits struct {
	// entries bounds the channel entries given to the solver, and terms the formula that it makes of them.
	entries, terms int
	// timeout includes the wait for a slot.
	timeout time.Duration
}

var (
	globalLimits = limits{entries: 10_000, terms: 2_000_000, timeout: 30 * time.Second}
	tenantLimits = limits{entries: 5_000, terms: 1_000_000, timeout: 30 * time.Second}
)

const (
	// maxMembers bounds the Subscriptions and CSVs of one namespace.
	maxMembers = 2000
	// maxPending bounds the resolutions that run or wait for one namespace.
	maxPending = 256
	// The solver says "at most one of these" with a sorting network, of about this many terms for each.
	termsPerCapability = 30
	bytesPerTerm       = 50
)

func overLimit(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrLimit, fmt.Sprintf(format, args...))
}

func (p *problem) checkEntries(n int) {
	if n > p.limits.entries {
		panic(abort{overLimit("it may involve %d channel entries", p.limits.entries)})
	}
}

// checkFormula aborts over a problem whose formula would take too much memory. Nothing can interrupt building it.
func (p *problem) checkFormula() (terms int) {
	var queue []*cache.Entry
	seen := map[*cache.Entry]bool{}
	reach := func(entries []*cache.Entry) {
		for _, e := range entries {
			if !seen[e] {
				seen[e], queue = true, append(queue, e)
			}
		}
	}
	for _, m := range p.members() {
		reach(m.candidates)
	}
	for i := 0; i < len(queue); i++ {
		terms += termsPerCapability * len(p.exclusiveCapabilities(queue[i]))
		requirements, _ := p.requirements(queue[i])
		for _, r := range requirements {
			terms += len(p.offers(r))
			reach(p.offers(r))
		}
		if terms > p.limits.terms {
			panic(abort{overLimit("its formula may have %d terms", p.limits.terms)})
		}
	}
	return terms
}
