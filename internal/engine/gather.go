package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/catalog"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images"
	"github.com/subgate/subgate/pkg/checks"
)

// freshness says what a pass may not take from a cache. The zero value allows every cache.
type freshness struct {
	since    time.Time
	catalogs catalog.Freshness
}

// gathering is one pass over the facts, at one level of freshness.
type gathering struct {
	*Engine
	request   Request
	reader    client.Reader
	freshness freshness
	snapshot  *facts.Snapshot
	pulls     *images.Session
	cutShort  bool

	mu      sync.Mutex
	skipped []string
	served  map[types.NamespacedName]servedCatalog
}

func (e *Engine) pass(ctx context.Context, request Request, reader client.Reader, freshness freshness) Report {
	spec := request.Policy.Spec()
	g := &gathering{
		Engine: e, request: request, reader: reader, freshness: freshness, served: map[types.NamespacedName]servedCatalog{},
		snapshot: &facts.Snapshot{
			Now: time.Now(), Subscription: request.Subscription, Complete: request.Complete,
			ImagePolicy: spec.Images, GracePeriod: spec.Budgets.CatalogGracePeriod.Duration,
		},
	}
	g.gatherGroup(ctx)
	g.gatherNeighbours(ctx)
	down, err := cluster.DownAPIServices(ctx, reader)
	g.snapshot.DownAPIServices = learn(g, "aggregated APIs", down, err)
	g.gatherCatalogs(ctx)
	g.resolve(ctx)
	g.gatherBundles(ctx)

	slices.Sort(g.skipped)
	report := Report{Findings: checks.Run(g.snapshot), Facts: g.snapshot, Skipped: slices.Compact(g.skipped), cutShort: g.cutShort || ctx.Err() != nil}
	if len(g.snapshot.Bundles) > 0 {
		report.Bundle = g.snapshot.Bundles[0].Name
	} else if resolution, known := g.snapshot.Resolution.Get(); known && resolution.Refusal == nil {
		report.Bundle = g.snapshot.Subscription.Status.InstalledCSV
	}
	return report
}

// learn turns the outcome of a read into a fact.
func learn[T any](g *gathering, what string, value T, err error) facts.Fact[T] {
	switch {
	case err == nil:
		return facts.Known(value)
	case errors.Is(err, cluster.ErrOffline):
		g.skip(what)
		return facts.Fact[T]{}
	}
	return facts.Fact[T]{Why: explain(err)}
}

// lookUp is learn for one object, which the API server can prove absent.
func lookUp[T any](g *gathering, what string, value T, err error) facts.Fact[T] {
	if apierrors.IsNotFound(err) {
		return facts.Missing[T]()
	}
	return learn(g, what, value, err)
}

func explain(err error) string {
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return facts.TimeRanOut
	case meta.IsNoMatchError(err):
		return "OLM's APIs are not installed"
	}
	return err.Error()
}

func (g *gathering) skip(what string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.skipped = append(g.skipped, what)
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

func (g *gathering) gatherGroup(ctx context.Context) {
	s := g.snapshot
	groups, err := cluster.Groups(ctx, g.reader, s.Subscription.Namespace)
	s.Groups = learn(g, "OperatorGroups and install modes", groups, err)
	group := s.Group()
	if group == nil {
		return
	}
	if targets, valid, err := cluster.Targets(ctx, g.reader, group); valid {
		s.Targets = learn(g, "install modes against the group's selector", targets, err)
	}
	if name := group.Spec.ServiceAccountName; name != "" {
		err := g.reader.Get(ctx, types.NamespacedName{Namespace: group.Namespace, Name: name}, &corev1.ServiceAccount{})
		s.GroupAccount = lookUp(g, "the OperatorGroup's service account", struct{}{}, err)
	}
}

func (g *gathering) gatherNeighbours(ctx context.Context) {
	s := g.snapshot
	sub := s.Subscription
	// OLM creates a CSV after it has named it on the Subscription, so this order never shows a CSV without its owner.
	csvs, err := cluster.CSVs(ctx, g.reader, sub.Namespace)
	s.CSVs = learn(g, "installed operators", csvs, err)
	subs, err := cluster.Subscriptions(ctx, g.reader, sub.Namespace)
	// The API server reviews a patch against its own cached copy first, whose status may not name the CSV yet.
	at := slices.IndexFunc(subs, func(stored operators.Subscription) bool { return stored.UID == sub.UID })
	if at >= 0 && sub.UID != "" && !g.freshness.since.IsZero() {
		current := *sub
		current.Status = subs[at].Status
		sub, s.Subscription = &current, &current
	}
	subs = slices.DeleteFunc(subs, func(other operators.Subscription) bool { return other.Name == sub.Name || other.Spec == nil })
	s.Neighbours = learn(g, "other Subscriptions", subs, err)

	var orphans []string
	for _, candidate := range append(slices.Clip(subs), *sub) {
		plan, generated := candidate.Annotations[facts.GeneratedByAnnotation]
		if !generated || candidate.Status.InstallPlanRef != nil || candidate.Status.Install != nil {
			continue
		}
		if plan != "" {
			err := g.reader.Get(ctx, types.NamespacedName{Namespace: sub.Namespace, Name: plan}, &operators.InstallPlan{})
			if found := lookUp(g, "InstallPlans", struct{}{}, err); found.State != facts.Absent {
				s.Orphans.Why = cmp.Or(s.Orphans.Why, found.Why)
				continue
			}
		}
		orphans = append(orphans, candidate.Name)
	}
	s.Orphans.State, s.Orphans.Value = facts.Present, orphans
}
