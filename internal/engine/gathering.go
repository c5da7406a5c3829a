package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/pkg/checks"
)

// Reads says where a gathering gets its facts.
type Reads struct {
	client.Reader
	// Since is how recent an answer must be. The zero value allows every cache.
	Since time.Time
	// Catalogs is the same for catalogs' content, which costs more to confirm.
	Catalogs catalog.Freshness
}

// Confirming reports whether this gathering checks the findings of an earlier one against their sources.
func (r Reads) Confirming() bool { return !r.Since.IsZero() }

// Gathering is one sweep over the facts of a subject.
type Gathering struct {
	*Engine
	Request  Request
	Reads    Reads
	Snapshot *facts.Snapshot
	// Pulls looks up images, and Subscriber is who has written the steps' config.
	Pulls      Pulls
	Subscriber facts.Origin

	cutShort atomic.Bool
	mu       sync.Mutex
	skipped  []string
}

// NewGathering returns one with nothing gathered yet.
func (e *Engine) NewGathering(subject facts.Subject, request Request, reads Reads) *Gathering {
	s, spec := &facts.Snapshot{Install: facts.Install{Now: e.Now(), Subject: subject, Assumptions: request.Assumptions}}, request.Policy.Spec()
	s.ImagePolicy, s.GracePeriod = spec.Images, spec.Budgets.CatalogGracePeriod.Duration
	for code, action := range spec.Actions {
		if action == v1alpha1.ActionIgnore {
			s.Ignored = append(s.Ignored, code)
		}
	}
	return &Gathering{Engine: e, Request: request, Reads: reads, Snapshot: s, Subscriber: facts.Origin{Trust: facts.AsTenant, Namespace: subject.Namespace}}
}

// run gathers every fact, and runs the checks on them.
func (g *Gathering) run(ctx context.Context, plan Planner) Report {
	s, planned := g.Snapshot, plan(ctx, g)
	s.Plan = planned.Plan
	g.gatherBundles(ctx)
	if planned.Finish != nil {
		planned.Finish(ctx)
	}
	// Last, since a pull may take all the time that is left.
	g.askNodes(ctx)

	slices.Sort(g.skipped)
	report := Report{Findings: checks.Run(s), Bundle: planned.Installed, Facts: s, Skipped: slices.Compact(g.skipped), planned: planned}
	report.cutShort = g.cutShort.Load() || ctx.Err() != nil
	if len(s.Bundles) > 0 && s.Bundles[0].Reason == facts.Subscribed {
		report.Bundle = s.Bundles[0].Name
	}
	return report
}

// Skipper is a Gathering, or an installer's extension of one.
type Skipper interface{ Skip(what string) facts.Gap }

// ToFact turns the outcome of a read into a fact. what names the checks that go without it when there is no cluster.
func ToFact[T any](g Skipper, what string, value T, err error) facts.Fact[T] {
	switch {
	case err == nil:
		return facts.Known(value)
	case errors.Is(err, cluster.ErrOffline):
		return facts.Fact[T]{Gap: g.Skip(what)}
	}
	return facts.Fact[T]{Gap: cluster.GapOf(err)}
}

// LookUp is ToFact for one object, which the API server can prove absent.
func LookUp[T any](g Skipper, what string, value T, err error) facts.Fact[T] {
	if apierrors.IsNotFound(err) {
		return facts.ProvenAbsent[T]()
	}
	return ToFact(g, what, value, err)
}

// Skip notes what goes unchecked on purpose, and returns its gap.
func (g *Gathering) Skip(what string) facts.Gap {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.skipped = append(g.skipped, what)
	return facts.Skipped(what)
}

// Each runs do for 0 to n-1 side by side. A panic in one is raised again in the caller, where Judge recovers it.
func (g *Gathering) Each(n int, do func(i int)) {
	if n == 1 {
		do(0)
		return
	}
	panics := make([]any, n)
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() {
			defer func() {
				panics[i] = recover()
				if panics[i] != nil {
					g.logPanic(panics[i])
				}
			}()
			do(i)
		})
	}
	running.Wait()
	for _, cause := range panics {
		if cause != nil {
			panic(cause)
		}
	}
}

// Within runs a step with a share of the time left. If that runs out, the judgement is tried again with the rest.
func (g *Gathering) Within(ctx context.Context, share float64, step func(context.Context)) {
	ctx, cancel := context.WithTimeout(ctx, TimeLeft(ctx, share))
	defer cancel()
	step(ctx)
	if ctx.Err() != nil {
		g.cutShort.Store(true)
	}
}
