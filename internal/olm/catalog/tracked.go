package catalog

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/subgate/subgate/internal/memo"
)

const (
	// After maxRetries listings in a row that nobody asked for, a failing catalog is forgotten until someone asks.
	maxRetries = 6
	// A failure is repeated from memory for as long as it took to find, so that a fix shows at once when trying is cheap.
	maxFailureMemory = 5 * time.Second
	// A catalog that is too large is costly to try and slow to change.
	limitMemory = time.Minute
)

// tracked is the state of one revision of a catalog. Store.mu guards it, and its methods on Store expect that held.
type tracked struct {
	source Source
	budget *budget
	ctx    context.Context
	cancel context.CancelCauseFunc

	reading *reading
	// last outlives the reading, so that unchanged content keeps its Index.
	last    *Index
	flight  *flight
	failure *flight
	timer   *time.Timer
	retries int
	used    time.Time
	charged int64
}

// reading is a finished listing.
type reading struct {
	index   *Index
	session *session
	started time.Time
	// serial tells two listings apart even when their indexes are equal: an index does not cover what GetBundle returns.
	serial uint64
	owner  *tracked
}

// flight is a listing that callers share. The second group of fields is set when done is closed.
type flight struct {
	started time.Time
	// early says that it began before the catalog was ready.
	early bool
	done  chan struct{}

	ended       time.Time
	reading     *reading
	err         error
	interrupted bool
}

// track returns the state for source, in place of that of any other revision.
func (s *Store) track(source Source) (*tracked, error) {
	if s.closed {
		return nil, memo.ErrClosed
	}
	c := s.catalogs[source.Key]
	if c == nil || !c.source.sameContent(source) || (source.Ready && c.triedTooEarly()) {
		old := c
		c = &tracked{source: source, budget: s.global}
		if source.Tenant {
			c.budget = s.tenant
		}
		if old != nil {
			s.drop(old)
			if old.budget == c.budget {
				c.last = old.last
			}
		}
		if err := s.charge(c, c.retained()); err != nil {
			return nil, err
		}
		c.ctx, c.cancel = context.WithCancelCause(context.Background())
		s.catalogs[source.Key] = c
	}
	// The newest dialer knows the newest Services and pods.
	c.source = source
	c.used, c.retries = time.Now(), 0
	return c, nil
}

// successor lets a caller that waits on a replaced revision wait on the newer one.
func (s *Store) successor(c *tracked) *tracked {
	if next := s.catalogs[c.source.Key]; next != nil && next.source.sameServer(c.source) {
		return next
	}
	return c
}

func (s *Store) drop(c *tracked) {
	delete(s.catalogs, c.source.Key)
	if s.closed {
		c.cancel(memo.ErrClosed)
	} else {
		c.cancel(errChanged)
	}
	if c.timer != nil {
		c.timer.Stop()
	}
	s.disconnect(c)
}

func (s *Store) disconnect(c *tracked) {
	if c.reading != nil {
		s.work.Go(c.reading.session.close)
		c.reading = nil
	}
}

// known returns the answer that needs no new listing, if there is one.
func (c *tracked) known(since time.Time) (*reading, error) {
	f := c.failure
	switch {
	case c.ctx.Err() != nil:
		return nil, context.Cause(c.ctx)
	case c.reading != nil && c.reading.session.alive() && !c.reading.started.Before(since):
		return c.reading, nil
	case c.overLimit():
		return nil, f.err
	case f != nil && !f.interrupted && !f.started.Before(since) && time.Since(f.ended) < min(f.ended.Sub(f.started), maxFailureMemory):
		return nil, f.err
	}
	return nil, nil
}

// triedTooEarly reports whether all that c has is an attempt from before the catalog was ready. Its failure says nothing
// about the catalog now, and a dial to a Service that had no endpoints may hang even once it has.
func (c *tracked) triedTooEarly() bool {
	latest := cmp.Or(c.flight, c.failure)
	return c.reading == nil && latest != nil && latest.early && !c.overLimit()
}

func (c *tracked) overLimit() bool {
	return c.failure != nil && errors.Is(c.failure.err, ErrLimit) && time.Since(c.failure.ended) < limitMemory
}

func (c *tracked) retained() int64 {
	if c.last == nil {
		return 0
	}
	return c.last.size
}

// launch returns the listing in flight, starting one if need be.
func (s *Store) launch(c *tracked) *flight {
	if c.flight != nil {
		return c.flight
	}
	f := &flight{started: time.Now(), early: !c.source.Ready, done: make(chan struct{})}
	c.flight = f
	source := c.source
	var conn *session
	if c.reading != nil && c.reading.session.alive() {
		conn = c.reading.session
	}
	s.work.Go(func() {
		index, err := s.list(c, source, &conn)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.land(c, conn, index, err)
	})
	return f
}

// list runs without s.mu. It connects if *conn is nil.
func (s *Store) list(c *tracked, source Source, conn **session) (_ *Index, err error) {
	defer survive(&err)
	release, err := c.budget.slots.Acquire(c.ctx, source.Key.Namespace)
	if err != nil {
		return nil, err
	}
	defer release()

	ctx, cancel := context.WithTimeoutCause(c.ctx, c.budget.listing, timedOut("the catalog did not finish its listing in %s", c.budget.listing))
	defer cancel()
	if *conn == nil {
		*conn, err = connect(ctx, source, &c.budget.limits, func() { s.noticeDrop(c) })
		if err != nil {
			return nil, err
		}
	}
	calls, stop := withoutDeadline(ctx)
	defer stop()

	return (*conn).list(calls, source, func(size int64) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if c.ctx.Err() != nil {
			return context.Cause(c.ctx)
		}
		return s.charge(c, max(size, c.retained()))
	})
}

// land records the outcome of c's flight.
func (s *Store) land(c *tracked, conn *session, index *Index, err error) {
	f := c.flight
	defer close(f.done)
	c.flight, f.ended = nil, time.Now()
	if c.ctx.Err() != nil {
		err = context.Cause(c.ctx)
	}
	if c.reading != nil && (err != nil || c.reading.session != conn) {
		s.disconnect(c)
	}

	if err != nil {
		f.err, c.failure = err, f
		var reason *failure
		f.interrupted = errors.As(err, &reason) && reason.cause == "unavailable"
		if conn != nil {
			s.work.Go(conn.close)
		}
		if c.ctx.Err() == nil {
			count(err)
			s.log.V(1).Info("cannot index a catalog", "catalog", c.source.Key, "reason", err.Error(), "cause", errors.Unwrap(err))
			c.charged = catalogCost + c.retained()
			s.retry(c)
		}
		return
	}

	if c.last == nil || c.last.digest != index.digest {
		if changed, key := s.changed, c.source.Key; changed != nil && c.last != nil {
			s.work.Go(func() { changed(key) })
		}
		c.last = index
		s.log.V(1).Info("indexed a catalog", "catalog", c.source.Key, "packages", len(index.names), "bytes", index.size, "took", f.ended.Sub(f.started))
	}
	s.serial++
	f.reading = &reading{index: c.last, session: conn, started: f.started, serial: s.serial, owner: c}
	c.reading, c.failure, c.charged = f.reading, nil, catalogCost+c.retained()
	switch {
	case !conn.alive():
		s.retry(c)
	case !c.source.Fixed:
		s.schedule(c, c.budget.refresh)
	case c.timer != nil:
		c.timer.Stop()
	}
}

// noticeDrop takes s.mu itself. A dropped connection usually means a new pod, so the catalog is listed again.
func (s *Store) noticeDrop(c *tracked) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c.reading == nil || c.reading.session.alive() || c.flight != nil {
		return
	}
	if time.Since(c.reading.started) > c.budget.retry<<maxRetries {
		c.retries = 0
	}
	s.disconnect(c)
	s.retry(c)
}

func (s *Store) retry(c *tracked) {
	switch {
	case c.overLimit():
	case c.retries == maxRetries:
		s.drop(c)
	default:
		s.schedule(c, c.budget.retry<<c.retries)
		c.retries++
	}
}

func (s *Store) schedule(c *tracked, after time.Duration) {
	if c.timer != nil {
		c.timer.Stop()
	}
	c.timer = time.AfterFunc(after, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if c.ctx.Err() == nil && !c.overLimit() {
			s.launch(c)
		}
	})
}
