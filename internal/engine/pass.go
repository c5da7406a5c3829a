package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/pkg/checks"
)

// Planner is a subject of judgement. It works out what OLM will do about it; all that follows is the same for every subject.
type Planner interface {
	subject() facts.Subject
	// plan also leaves in the snapshot the facts about the namespace that the plan came from.
	plan(ctx context.Context, g *gathering) facts.Plan
}

// Reads says where a pass gets its facts.
type Reads struct {
	client.Reader
	// Since is how recent an answer must be. The zero value allows every cache.
	Since time.Time
	// Catalogs is the same for catalogs' content, which costs more to confirm.
	Catalogs catalog.Freshness
}

// Live reports whether this is the pass that confirms. The first may read objects from the API server too.
func (r Reads) Live() bool { return !r.Since.IsZero() }

// gathering is one pass over the facts.
type gathering struct {
	*Engine
	request  Request
	reads    Reads
	snapshot *facts.Snapshot
	pulls    imageSession
	cutShort bool
	// configChanged says that the subject is a Subscription with another spec.config than the stored one.
	configChanged bool
	hurried       atomic.Bool

	mu      sync.Mutex
	skipped []string
	served  map[types.NamespacedName]servedCatalog
}

func (e *Engine) pass(ctx context.Context, request Request, reads Reads) Report {
	s := &facts.Snapshot{Now: e.now(), Subject: request.Subject.subject(), Assumptions: request.assumptions()}
	g := &gathering{Engine: e, request: request, reads: reads, snapshot: s, served: map[types.NamespacedName]servedCatalog{}}
	s.Installer.Gap = facts.NotNeeded()
	s.Plan = request.Subject.plan(ctx, g)
	g.gatherHolds()
	g.gatherBundles(ctx)
	g.gatherReconfigured(ctx)
	g.gatherRunningImages(ctx)

	slices.Sort(g.skipped)
	return Report{Findings: checks.Run(s), Bundle: subjectBundle(s), Facts: s, Skipped: slices.Compact(g.skipped), cutShort: g.cutShort || ctx.Err() != nil, hurried: g.hurried.Load()}
}

func (r Request) assumptions() facts.Assumptions {
	spec := r.Policy.Spec()
	a := facts.Assumptions{
		ImagePolicy: spec.Images, GracePeriod: spec.Budgets.CatalogGracePeriod.Duration,
		AllObjectsApplied: r.AllObjectsApplied, Offline: r.Offline, GlobalNamespaceGuessed: r.GlobalNamespaceGuessed, ClusterUpgrade: r.ClusterUpgrade,
		AdoptsCSVs: r.AdoptsCSVs, Unbuilt: r.Unbuilt,
	}
	for code, action := range spec.Actions {
		if action == v1alpha1.ActionIgnore {
			a.Ignored = append(a.Ignored, code)
		}
	}
	return a
}

// subjectBundle names the bundle that was asked for, never one of its dependencies.
func subjectBundle(s *facts.Snapshot) string {
	switch {
	case len(s.Bundles) > 0 && s.Bundles[0].Reason == facts.Subscribed:
		return s.Bundles[0].Name
	case s.Subscription != nil && s.Steps.State == facts.Present:
		return s.Subscription.Status.InstalledCSV
	}
	return ""
}

// toFact turns the outcome of a read into a fact. what names the checks that go without it when there is no cluster.
func toFact[T any](g *gathering, what string, value T, err error) facts.Fact[T] {
	switch {
	case err == nil:
		return facts.Known(value)
	case errors.Is(err, cluster.ErrOffline):
		return facts.Fact[T]{Gap: g.skip(what)}
	}
	return facts.Fact[T]{Gap: cluster.GapOf(err)}
}

// lookUp is toFact for one object, which the API server can prove absent.
func lookUp[T any](g *gathering, what string, value T, err error) facts.Fact[T] {
	if apierrors.IsNotFound(err) {
		return facts.Missing[T]()
	}
	return toFact(g, what, value, err)
}

func (g *gathering) skip(what string) facts.Gap {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.skipped = append(g.skipped, what)
	return facts.Skipped(what)
}

// each runs do for 0 to n-1 side by side. A panic in one is raised again in the caller, where Judge recovers it.
func (g *gathering) each(n int, do func(i int)) {
	if n == 1 {
		do(0)
		return
	}
	panics := make([]any, n)
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() {
			defer func() {
				if panics[i] = recover(); panics[i] != nil {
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

// within gives a step a share of the time left, so that one that hangs leaves some for those that follow.
func (g *gathering) within(ctx context.Context, share float64, step func(context.Context)) {
	ctx, cancel := context.WithTimeout(ctx, timeLeft(ctx, share))
	defer cancel()
	step(ctx)
	g.cutShort = g.cutShort || ctx.Err() != nil
}

// gatherHolds asks only where an upgrade may be at hand, so that a namespace at rest costs no request.
func (g *gathering) gatherHolds() {
	s := g.snapshot
	upgrading := !s.Resolved() || len(s.Unmatched) > 0 || slices.ContainsFunc(s.Steps.Value, func(step facts.Step) bool { return step.Installed != nil })
	if !g.request.Holding || g.options.Holds == nil || !upgrading {
		s.Holds.Gap = facts.NotNeeded()
		return
	}
	holds, err := g.request.storedHolds()
	s.Holds = toFact(g, "held upgrades", holds, err)
}
