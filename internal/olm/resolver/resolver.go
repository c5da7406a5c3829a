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
	"time"

	"github.com/go-logr/logr"
	lru "github.com/hashicorp/golang-lru/v2"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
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
	answers  *memo.Cache[key, facts.Resolution]
	searches *lru.Cache[key, searched]
}

const (
	// An answer follows from its key, and never goes stale.
	answerTTL = 24 * time.Hour
	// A larger answer is nearly always a typo with a long list of suggestions, which is quick to find again.
	maxRememberedBytes = 16 << 10
)

func newBudget(l limits, work *memo.Group) *budget {
	// New fails only for a size below one.
	searches, _ := lru.New[key, searched](256)
	return &budget{
		limits: l, searches: searches, slots: memo.NewSlots(max(4, min(runtime.GOMAXPROCS(0), 8)), 1),
		answers: memo.NewCache[key, facts.Resolution]("resolution", work, 4<<20),
	}
}

// Resolver remembers answers by their inputs and bounds the solves that run. It is safe for concurrent use.
type Resolver struct {
	global, tenant *budget
	work           *memo.Group
}

// New returns a Resolver.
func New() *Resolver {
	// The group has nothing to log, since a solve turns its own panic into an error.
	work := memo.NewGroup(logr.Discard())
	return &Resolver{global: newBudget(globalLimits, work), tenant: newBudget(tenantLimits, work), work: work}
}

// Close ends the resolutions that outlived their callers, and waits for them.
func (r *Resolver) Close() { r.work.Close() }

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
	if answer, kept := b.answers.Peek(keys.anonymous); kept {
		return answer, nil
	}
	// Namespaces share answers but not loads, or one would wait in another's queue.
	return b.answers.Get(ctx, keys.named, time.Time{}, func(ctx context.Context) memo.Answer[facts.Resolution] { return b.load(ctx, ns, keys) })
}

// load waits for a slot and solves. A refusal names the namespace's objects, and is kept for it alone. Picks are kept for any namespace with the same input.
func (b *budget) load(ctx context.Context, ns *namespace, keys keys) (answer memo.Answer[facts.Resolution]) {
	if b.slots.Users(ns.name) >= maxPending {
		return memo.Answer[facts.Resolution]{Err: overLimit("a namespace may have %d waiting", maxPending)}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, b.timeout, overLimit("it may take %s", b.timeout))
	defer cancel()
	release, err := b.slots.Acquire(ctx, ns.name)
	if err != nil {
		return memo.Answer[facts.Resolution]{Err: err}
	}
	defer release()
	if picks, kept := b.answers.Peek(keys.anonymous); kept {
		return memo.Answer[facts.Resolution]{Value: picks}
	}

	answer.Value, answer.Err = b.solve(ctx, ns)
	encoded, err := json.Marshal(answer.Value)
	if answer.Err != nil || err != nil || len(encoded) > maxRememberedBytes {
		return answer
	}
	answer.TTL, answer.Bytes = answerTTL, len(encoded)
	if answer.Value.Refusal == nil {
		b.answers.Put(keys.anonymous, answer)
		answer.TTL = 0
	}
	return answer
}

// solve turns the panics with which a resolution is given up into errors.
func (b *budget) solve(ctx context.Context, ns *namespace) (answer facts.Resolution, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case abort:
			err = r.err
		default:
			err = fmt.Errorf("internal error in the resolver: %v", r)
		}
	}()
	return resolve(ctx, ns, b)
}
