// Package slots bounds concurrent work so that no one owner can take all of it.
package slots

import (
	"context"
	"sync"
)

// Pool is a counting semaphore with a smaller share for each owner.
type Pool struct {
	all   chan struct{}
	share int

	mu     sync.Mutex
	owners map[string]*owner
}

type owner struct {
	held  chan struct{}
	users int
}

// New returns a pool of total slots, of which one owner may hold share.
func New(total, share int) *Pool {
	return &Pool{all: make(chan struct{}, total), share: share, owners: map[string]*owner{}}
}

// Acquire waits for a slot. An owner that holds its whole share waits outside the common queue.
func (p *Pool) Acquire(ctx context.Context, name string) (release func(), err error) {
	o := p.join(name)
	select {
	case o.held <- struct{}{}:
		select {
		case p.all <- struct{}{}:
			return func() {
				<-p.all
				<-o.held
				p.leave(name, o)
			}, nil
		case <-ctx.Done():
			<-o.held
		}
	case <-ctx.Done():
	}
	p.leave(name, o)
	return nil, context.Cause(ctx)
}

func (p *Pool) join(name string) *owner {
	p.mu.Lock()
	defer p.mu.Unlock()
	o := p.owners[name]
	if o == nil {
		o = &owner{held: make(chan struct{}, p.share)}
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
