package memo

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/subgate/subgate/internal/metrics"
)

const (
	loadLimit = 90 * time.Second
	// entryOverhead is roughly what a key and the bookkeeping take.
	entryOverhead = 512
	// An answer that nobody has used for idleLimit gives way to new ones, whatever its TTL.
	idleLimit, sweepInterval = 20 * time.Minute, time.Minute
)

// Answer is the outcome of a load, and how to keep it.
type Answer[V any] struct {
	Value V
	Err   error
	TTL   time.Duration
	// Settled answers serve every caller, however recent an answer it asks for.
	Settled bool
	// Bytes is roughly the memory that Value holds.
	Bytes int
}

// Cache holds answers up to a size, and runs one load a key at a time.
type Cache[K comparable, V any] struct {
	name  string
	group *Group

	mu       sync.Mutex
	kept     *simplelru.LRU[K, *entry[V]]
	loading  map[K]*entry[V]
	capacity int
	free     int
	swept    time.Time
}

type entry[V any] struct {
	Answer[V]
	started, expires, used time.Time
	done                   chan struct{}
}

func (e *entry[V]) serves(since time.Time) bool { return e.Settled || !e.started.Before(since) }

// NewCache returns a cache of about the given number of bytes. The name labels its metric.
func NewCache[K comparable, V any](name string, group *Group, bytes int) *Cache[K, V] {
	c := &Cache[K, V]{name: name, group: group, loading: map[K]*entry[V]{}, capacity: bytes, free: bytes}
	// The only error is for a size below one.
	c.kept, _ = simplelru.NewLRU(math.MaxInt, func(_ K, e *entry[V]) { c.free += e.Bytes + entryOverhead })
	return c
}

// Get returns an answer that is settled or whose load began no earlier than since.
// When ctx ends first, the load goes on for the next caller.
func (c *Cache[K, V]) Get(ctx context.Context, key K, since time.Time, load func(context.Context) Answer[V]) (V, error) {
	var none V
	for {
		e, kept, mine := c.find(key, since)
		metrics.CacheLookup(c.name, !mine)
		if kept {
			return e.Value, e.Err
		}
		if mine {
			c.group.Go(loadLimit, func(ctx context.Context) { e.Answer = load(ctx) }, func(err error) { c.finish(key, e, err) })
		}
		select {
		case <-ctx.Done():
			return none, ctx.Err()
		case <-e.done:
		}
		if mine || e.serves(since) {
			return e.Value, e.Err
		}
	}
}

// Peek returns a value that is kept, and neither starts nor waits for a load.
func (c *Cache[K, V]) Peek(key K) (value V, kept bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, kept := c.kept.Get(key)
	if !kept || e.Err != nil || !time.Now().Before(e.expires) {
		return value, false
	}
	e.used = time.Now()
	metrics.CacheLookup(c.name, true)
	return e.Value, true
}

// Put keeps an answer that came of another key's load.
func (c *Cache[K, V]) Put(key K, answer Answer[V]) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keep(key, &entry[V]{Answer: answer})
}

func (c *Cache[K, V]) find(key K, since time.Time) (e *entry[V], kept, mine bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if e, ok := c.kept.Get(key); ok && now.Before(e.expires) && e.serves(since) {
		e.used = now
		return e, true, false
	}
	if e, ok := c.loading[key]; ok {
		return e, false, false
	}
	e = &entry[V]{started: now, done: make(chan struct{})}
	c.loading[key] = e
	return e, false, true
}

func (c *Cache[K, V]) finish(key K, e *entry[V], err error) {
	if err != nil {
		e.Answer = Answer[V]{Err: err}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	defer close(e.done)
	delete(c.loading, key)
	c.keep(key, e)
}

func (c *Cache[K, V]) keep(key K, e *entry[V]) {
	now := time.Now()
	e.expires, e.used = now.Add(e.TTL), now
	c.kept.Remove(key)
	size := e.Bytes + entryOverhead
	if e.TTL <= 0 || size > c.capacity {
		return
	}
	c.sweep(now)
	for c.free < size {
		c.kept.RemoveOldest()
	}
	c.kept.Add(key, e)
	c.free -= size
}

// sweep drops the expired and the idle answers, so that the cache's size follows what is in use and not all that ever was.
func (c *Cache[K, V]) sweep(now time.Time) {
	if now.Sub(c.swept) < sweepInterval {
		return
	}
	c.swept = now
	for _, key := range c.kept.Keys() {
		if e, _ := c.kept.Peek(key); !now.Before(e.expires) || now.Sub(e.used) > idleLimit {
			c.kept.Remove(key)
		}
	}
}
