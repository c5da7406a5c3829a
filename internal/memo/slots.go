package memo

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// Slots is a semaphore with a smaller share for each owner, so that none can take all of it.
type Slots struct {
	all   *semaphore.Weighted
	share int

	mu     sync.Mutex
	owners map[string]*owner
}

type owner struct {
	held  *semaphore.Weighted
	users int
}

// NewSlots returns total slots, of which one owner may hold share.
func NewSlots(total, share int) *Slots {
	return &Slots{all: semaphore.NewWeighted(int64(total)), share: share, owners: map[string]*owner{}}
}

// Acquire waits for a slot. An owner that holds its whole share waits outside the common queue.
func (p *Slots) Acquire(ctx context.Context, name string) (release func(), err error) {
	o := p.join(name)
	if o.held.Acquire(ctx, 1) == nil {
		if p.all.Acquire(ctx, 1) == nil {
			return func() {
				p.all.Release(1)
				o.held.Release(1)
				p.leave(name, o)
			}, nil
		}
		o.held.Release(1)
	}
	p.leave(name, o)
	return nil, context.Cause(ctx)
}

// Users returns how many hold or wait for a slot in an owner's name.
func (p *Slots) Users(name string) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if o := p.owners[name]; o != nil {
		return o.users
	}
	return 0
}

func (p *Slots) join(name string) *owner {
	p.mu.Lock()
	defer p.mu.Unlock()
	o := p.owners[name]
	if o == nil {
		o = &owner{held: semaphore.NewWeighted(int64(p.share))}
		p.owners[name] = o
	}
	o.users++
	return o
}

func (p *Slots) leave(name string, o *owner) {
	p.mu.Lock()
	defer p.mu.Unlock()
	o.users--
	if o.users == 0 {
		delete(p.owners, name)
	}
}
