// Package catalog reads OLM catalogs over their gRPC API and keeps a compact index of each.
package catalog

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/metrics"
)

// Source says where a catalog is and how to reach it.
type Source struct {
	Key     types.NamespacedName
	Address string
	// Revision changes at any sign of new content. An index of another revision is not used.
	Revision string
	// Fixed says that the server is a pod that OLM runs, whose content cannot change while it lives.
	// Confirming such a catalog takes a call or two instead of a listing.
	Fixed bool
	// Ready says that the catalog should be serving by now.
	Ready bool
	// Tenant puts a catalog outside the global namespace on separate budgets.
	Tenant bool
	// Route identifies Dial's rules. Nothing read under another Route is reused.
	Route string
	// Dial is the only way in which the store connects.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

func (s Source) sameServer(other Source) bool {
	return s.Address == other.Address && s.Route == other.Route && s.Tenant == other.Tenant
}

func (s Source) sameContent(other Source) bool {
	return s.sameServer(other) && s.Revision == other.Revision
}

// Freshness says how recent an index must be. The zero value accepts any that is not known to be stale.
type Freshness struct {
	// Since is the earliest time at which the live catalog must have agreed with the index.
	Since time.Time
	// Packages narrows that to the existence, channels and entries of these packages. Nil means all.
	Packages []string
}

// Store keeps the indexes and the connections that they were read over. It is safe for concurrent use.
type Store struct {
	log            logr.Logger
	global, tenant *budget
	work           sync.WaitGroup
	fetches        *memo.Group

	mu       sync.Mutex
	catalogs map[types.NamespacedName]*tracked
	serial   uint64
	closed   bool
	changed  func(types.NamespacedName)
}

// NewStore returns an empty store. Close it when done.
func NewStore(log logr.Logger) *Store { return newStore(log, globalLimits, tenantLimits) }

func newStore(log logr.Logger, global, tenant limits) *Store {
	fetches := memo.NewGroup(log)
	return &Store{
		log: log, fetches: fetches, global: newBudget(global, fetches), tenant: newBudget(tenant, fetches),
		catalogs: map[types.NamespacedName]*tracked{},
	}
}

// Index returns the catalog's content. If ctx ends first, it returns ctx's error and the listing goes on for
// the next call. Any other error is ErrLimit or a failed query.
func (s *Store) Index(ctx context.Context, source Source, fresh Freshness) (*Index, error) {
	r, err := s.read(ctx, source, fresh)
	if err != nil {
		return nil, err
	}
	return r.index, nil
}

// Two callers may see a catalog differently for a moment, and each then ends the other's listing.
const maxDisplaced = 3

func (s *Store) read(ctx context.Context, source Source, fresh Freshness) (r *reading, err error) {
	for range maxDisplaced {
		r, err = s.readOnce(ctx, source, fresh)
		if !errors.Is(err, errChanged) {
			break
		}
	}
	return r, err
}

func (s *Store) readOnce(ctx context.Context, source Source, fresh Freshness) (*reading, error) {
	s.mu.Lock()
	// A caller that is out of time may have failed to read the pods, and must not displace a good index over that.
	if c := s.catalogs[source.Key]; ctx.Err() != nil && c != nil && !c.source.sameContent(source) {
		s.mu.Unlock()
		return nil, ctx.Err()
	}
	c, err := s.track(source)
	if err != nil {
		s.mu.Unlock()
		return nil, err
	}
	r := c.reading
	s.mu.Unlock()

	hit := r != nil && r.session.alive() &&
		(!r.started.Before(fresh.Since) || r.session.confirms(ctx, r.index, fresh.Packages, source.Fixed))
	metrics.CacheLookup("catalog", hit)
	if hit {
		return r, nil
	}
	if ctx.Err() != nil && r != nil && r.session.alive() {
		// A listing would only add to the load of a server that is too slow to confirm.
		return nil, ctx.Err()
	}
	return s.await(ctx, c, fresh.Since)
}

// await returns the outcome of a listing that began no earlier than since.
func (s *Store) await(ctx context.Context, c *tracked, since time.Time) (*reading, error) {
	for retried := false; ; {
		var f *flight
		s.mu.Lock()
		c = s.successor(c)
		r, err := c.known(since)
		if r == nil && err == nil {
			f = s.launch(c)
		}
		s.mu.Unlock()
		if f == nil {
			return r, err
		}

		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-f.done:
		}
		switch {
		case f.started.Before(since), errors.Is(f.err, errChanged):
		case f.interrupted && !retried:
			// A catalog pod that was replaced in mid-listing already has a successor.
			retried = true
		default:
			return f.reading, f.err
		}
	}
}

// Warm starts indexing a catalog in the background, unless that is done or under way.
func (s *Store) Warm(source Source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, err := s.track(source)
	if err == nil && (c.reading == nil || !c.reading.session.alive()) && !c.overLimit() {
		c.failure = nil
		s.launch(c)
	}
}

// OnChange has changed called whenever a listing shows other content than the one before. It replaces an earlier function.
func (s *Store) OnChange(changed func(types.NamespacedName)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed = changed
}

// Forget drops a catalog's index and connection.
func (s *Store) Forget(key types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.catalogs[key]; c != nil {
		s.drop(c)
	}
}

// Close ends all background work and waits for it.
func (s *Store) Close() {
	s.mu.Lock()
	s.closed = true
	for _, c := range s.catalogs {
		s.drop(c)
	}
	s.mu.Unlock()
	s.fetches.Close()
	s.work.Wait()
}
