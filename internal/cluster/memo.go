package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// memo remembers one value that is slow to fetch. Callers share a fetch, which outlives a caller that gives up.
type memo[T any] struct {
	fetch func(context.Context) (T, error)
	// refreshAfter is the age at which a value is fetched again in the background.
	refreshAfter time.Duration

	mu            sync.Mutex
	done, running *attempt[T]
}

type attempt[T any] struct {
	started  time.Time
	finished chan struct{}
	value    T
	err      error
}

const (
	fetchTimeout = 30 * time.Second
	retryAfter   = 2 * time.Second
)

// get returns a value that was fetched no earlier than since.
func (m *memo[T]) get(ctx context.Context, since time.Time) (T, error) {
	for {
		a := m.attemptFor(since)
		select {
		case <-a.finished:
		default:
			select {
			case <-a.finished:
			case <-ctx.Done():
				var none T
				return none, ctx.Err()
			}
		}
		if !a.started.Before(since) {
			return a.value, a.err
		}
	}
}

func (m *memo[T]) attemptFor(since time.Time) *attempt[T] {
	m.mu.Lock()
	defer m.mu.Unlock()
	last := m.done
	usable := last != nil && !last.started.Before(since) && (last.err == nil || time.Since(last.started) < retryAfter)
	if m.running == nil && (!usable || time.Since(last.started) > m.refreshAfter) {
		m.running = &attempt[T]{started: time.Now(), finished: make(chan struct{})}
		go m.run(m.running)
	}
	if usable {
		return last
	}
	return m.running
}

func (m *memo[T]) run(a *attempt[T]) {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	defer func() {
		if cause := recover(); cause != nil {
			a.err = fmt.Errorf("internal error: %v", cause)
		}
		m.mu.Lock()
		m.done, m.running = a, nil
		m.mu.Unlock()
		close(a.finished)
	}()
	a.value, a.err = m.fetch(ctx)
}

// expire makes the next caller wait for a new fetch.
func (m *memo[T]) expire() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.done = nil
}
