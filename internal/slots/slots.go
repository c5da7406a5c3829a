// Package slots bounds concurrent work so that no one owner can take all of it.
package slots

import (
	"context"
	"sync"
)

// Semaphore bounds how many callers do something at once. Its capacity is the bound.
type Semaphore chan struct{}

// Take waits for a free slot.
func (s Semaphore) Take(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Release returns a slot.
func (s Semaphore) Release() { <-s }

// Pool is a semaphore with a smaller share for each owner.
type Pool struct {
	all   Semaphore
	share int

	mu     sync.Mutex
	owners map[string]*owner
}

type owner struct {
	held  Semaphore
	users int
}

// New returns a pool of total slots, of which one owner may hold share.
func New(total, share int) *Pool {
	return &Pool{all: make(Semaphore, total), share: share, owners: map[string]*owner{}}
}

// Acquire waits for a slot. An owner that holds its whole share waits outside the common queue.
func (p *Pool) Acquire(ctx context.Context, name string) (release func(), err error) {
	o := p.join(name)
	if o.held.Take(ctx) == nil {
		if p.all.Take(ctx) == nil {
			return func() {
				p.all.Release()
				o.held.Release()
				p.leave(name, o)
			}, nil
		}
		o.held.Release()
	}
	p.leave(name, o)
	return nil, context.Cause(ctx)
}

func (p *Pool) join(name string) *owner {
	p.mu.Lock()
	defer p.mu.Unlock()
	o := p.owners[name]
	if o == nil {
		o = &owner{held: make(Semaphore, p.share)}
		p.owners[name] = o
	}
	o.users++
	return o
}

func (p *Pool) leave(name string, o *owner) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if o.users--; o.users == 0 {
		delete(p.owners, name)
	}
}
