// Package resolver asks OLM's own resolver what it would install in a namespace, and words its refusals.
//
// OLM's resolver takes time in proportion to the whole catalog and to the square of a package's versions.
// So it is first given only the bundles that it would try first. If those are not a solution it is given
// every package that can matter, for each independent part of the namespace by itself. Either way the verdict is OLM's.
package resolver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/metrics"
	"github.com/subgate/subgate/internal/olm/catalog"
)

// Catalog is a visible catalog and its spec.priority.
type Catalog struct {
	Index    *catalog.Index
	Priority int
}

// Input is a namespace with the judged Subscription in it. Resolve changes none of it, and may go on reading
// the objects' contents after it has returned.
type Input struct {
	Subscription *operators.Subscription
	Neighbours   []operators.Subscription
	CSVs         []operators.ClusterServiceVersion
	// Group is taken to be a plain one when nil.
	Group *operatorsv1.OperatorGroup
	// Catalogs are exactly the visible ones.
	Catalogs []Catalog
}

// budget bounds the resolutions of namespaces with, or of those without, catalogs of their own.
type budget struct {
	limits
	slots    *memo.Slots
	answers  *lru.Cache[key, facts.Resolution]
	searches *lru.Cache[key, searched]
}

const (
	remembered = 2048
	// A larger answer is nearly always a typo with a long list of suggestions, which is quick to find again.
	maxRememberedBytes = 16 << 10
)

func newBudget(l limits) *budget {
	// New fails only for a size below one.
	answers, _ := lru.New[key, facts.Resolution](remembered)
	searches, _ := lru.New[key, searched](remembered / 8)
	return &budget{limits: l, searches: searches, slots: memo.NewSlots(max(4, min(runtime.GOMAXPROCS(0), 8)), 1), answers: answers}
}

// Resolver remembers answers by their inputs and bounds the solves that run. It is safe for concurrent use.
type Resolver struct {
	global, tenant *budget
	ctx            context.Context
	cancel         context.CancelCauseFunc
	work           sync.WaitGroup

	mu      sync.Mutex
	flights map[string]map[key]*flight // by namespace
}

type flight struct {
	done   chan struct{}
	answer facts.Resolution
	err    error
}

// New returns a Resolver.
func New() *Resolver {
	r := &Resolver{global: newBudget(globalLimits), tenant: newBudget(tenantLimits), flights: map[string]map[key]*flight{}}
	r.ctx, r.cancel = context.WithCancelCause(context.Background())
	return r
}

// Close ends the resolutions that outlived their callers, and waits for them.
func (r *Resolver) Close() {
	r.mu.Lock()
	r.cancel(memo.ErrClosed)
	r.mu.Unlock()
	r.work.Wait()
}

// Resolve returns what OLM would do. An error means that it could not tell. If ctx ends first, the work goes
// on for the next call.
func (r *Resolver) Resolve(ctx context.Context, in Input) (facts.Resolution, error) {
	if in.Subscription == nil || in.Subscription.Spec == nil {
		return facts.Resolution{}, errors.New("the Subscription has no spec")
	}
	if len(in.Neighbours)+len(in.CSVs) > maxMembers {
		return facts.Resolution{}, overLimit("a namespace may have %d Subscriptions and CSVs", maxMembers)
	}
	ns := settle(in)
	b := r.global
	if ns.hasTenantCatalog() {
		b = r.tenant
	}
	keys := ns.keys()
	answer, hit := b.recall(keys)
	metrics.CacheLookup("resolution", hit)
	if hit {
		return answer, nil
	}

	f, err := r.start(b, ns, keys)
	if err != nil {
		return facts.Resolution{}, err
	}
	select {
	case <-f.done:
		return f.answer, f.err
	case <-ctx.Done():
		return facts.Resolution{}, ctx.Err()
	}
}

func (r *Resolver) start(b *budget, ns *namespace, keys keys) (*flight, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	pending := r.flights[ns.name]
	switch {
	case r.ctx.Err() != nil:
		return nil, memo.ErrClosed
	case pending[keys.named] != nil:
		return pending[keys.named], nil
	case len(pending) >= maxPending:
		return nil, overLimit("a namespace may have %d waiting", maxPending)
	case pending == nil:
		pending = map[key]*flight{}
		r.flights[ns.name] = pending
	}
	f := &flight{done: make(chan struct{})}
	pending[keys.named] = f
	r.work.Go(func() {
		f.answer, f.err = b.resolve(r.ctx, ns, keys)
		r.mu.Lock()
		defer r.mu.Unlock()
		if delete(pending, keys.named); len(pending) == 0 {
			delete(r.flights, ns.name)
		}
		close(f.done)
	})
	return f, nil
}

func (b *budget) resolve(ctx context.Context, ns *namespace, keys keys) (answer facts.Resolution, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, b.timeout, overLimit("it may take %s", b.timeout))
	defer cancel()
	release, err := b.slots.Acquire(ctx, ns.name)
	if err != nil {
		return answer, err
	}
	defer release()
	if answer, ok := b.recall(keys); ok {
		return answer, nil
	}

	defer func() {
		switch r := recover().(type) {
		case nil:
		case abort:
			err = r.err
		default:
			err = fmt.Errorf("internal error in the resolver: %v", r)
		}
	}()
	if answer, err = resolve(ctx, ns, b); err != nil {
		return answer, err
	}
	b.remember(keys, answer)
	return answer, nil
}

func (b *budget) remember(keys keys, answer facts.Resolution) {
	if encoded, err := json.Marshal(answer); err != nil || len(encoded) > maxRememberedBytes {
		return
	}
	if answer.Refusal == nil {
		b.answers.Add(keys.anonymous, answer)
	} else {
		b.answers.Add(keys.named, answer)
	}
}

func (b *budget) recall(keys keys) (facts.Resolution, bool) {
	if answer, ok := b.answers.Get(keys.anonymous); ok {
		return answer, true
	}
	return b.answers.Get(keys.named)
}
