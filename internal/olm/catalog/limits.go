package catalog

import (
	"time"

	"github.com/subgate/subgate/internal/memo"
)

const mib = 1 << 20

// limits bounds what catalogs may cost. Global catalogs and tenants' catalogs each have their own.
type limits struct {
	// entries and listed bound one catalog's channel entries and the bytes of its listing.
	entries int
	listed  int64
	// message bounds the bytes of one reply.
	message int
	// memory bounds all indexes, and namespaceMemory those of one namespace.
	memory, namespaceMemory int64
	// bundleMemory bounds the cache of GetBundle replies.
	bundleMemory int
	// listings bounds how many run at once, and namespaceListings how many for one namespace.
	listings, namespaceListings int

	// connect, silence and listing bound the time to dial, between two replies, and for a whole listing.
	connect, silence, listing time.Duration
	// refresh is the time between listings of a catalog that can change with no sign.
	refresh time.Duration
	// retry is the first pause before listing again after a failure. It doubles each time.
	retry time.Duration
}

var (
	globalLimits = limits{
		entries: 250_000, listed: 2048 * mib, message: 64 * mib,
		memory: 256 * mib, namespaceMemory: 256 * mib, bundleMemory: 16 * mib,
		listings: 8, namespaceListings: 8,
		connect: 5 * time.Second, silence: 20 * time.Second, listing: 2 * time.Minute,
		refresh: 5 * time.Minute, retry: time.Second,
	}
	tenantLimits = limits{
		entries: 50_000, listed: 256 * mib, message: 16 * mib,
		memory: 96 * mib, namespaceMemory: 32 * mib, bundleMemory: 16 * mib,
		listings: 16, namespaceListings: 2,
		connect: 5 * time.Second, silence: 20 * time.Second, listing: time.Minute,
		refresh: 5 * time.Minute, retry: time.Second,
	}
)

const (
	// maxFields bounds the repeated parts of one reply, each of which decodes to far more than its two bytes.
	maxFields = 20_000
	// maxCSVValues does the same for the JSON of a CSV.
	maxCSVValues = 100_000
	// catalogCost stands for a connection's buffers, and so bounds the number of catalogs.
	catalogCost = 128 << 10
)

// budget is the state that the catalogs under one set of limits share.
type budget struct {
	limits
	slots   *memo.Slots
	bundles *memo.Cache[bundleKey, *Listing]
}

func newBudget(l limits, fetches *memo.Group) *budget {
	return &budget{
		limits:  l,
		slots:   memo.NewSlots(l.listings, l.namespaceListings),
		bundles: memo.NewCache[bundleKey, *Listing]("catalog-bundle", fetches, l.bundleMemory),
	}
}

// charge records that c now takes size bytes. To make room it drops the indexes of other namespaces, the least
// recently used first; the cap on each namespace keeps one tenant from pushing out the rest. The caller holds s.mu.
func (s *Store) charge(c *tracked, size int64) error {
	size += catalogCost
	for {
		total, own := size, size
		var victim *tracked
		for _, other := range s.catalogs {
			if other == c || other.budget != c.budget {
				continue
			}
			total += other.charged
			if other.source.Key.Namespace == c.source.Key.Namespace {
				own += other.charged
			} else if other.flight == nil && (victim == nil || other.used.Before(victim.used)) {
				victim = other
			}
		}
		switch {
		case own > c.budget.namespaceMemory:
			return overLimit("the catalogs of one namespace may take %d MiB of memory", c.budget.namespaceMemory/mib)
		case total <= c.budget.memory:
			c.charged = size
			return nil
		case victim == nil:
			return overLimit("all tenants' catalogs may take %d MiB of memory", c.budget.memory/mib)
		}
		s.drop(victim)
	}
}
