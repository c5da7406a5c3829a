package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/pkg/checks"
)

// Judge answers before ctx ends, with what it knows by then.
func (e *Engine) Judge(ctx context.Context, request Request) (report Report) {
	defer func() {
		if cause := recover(); cause != nil {
			e.logPanic(cause)
			report = Report{Findings: []checks.Finding{checks.InternalError(cause)}, Facts: &facts.Snapshot{}}
		}
	}()
	if subject, is := request.Subject.(subscriptionPlanner); is && subject.sub.Spec == nil {
		return Report{
			Findings: []checks.Finding{{Code: checks.CheckIncomplete, Class: checks.Unverified, Summary: "the Subscription has no spec, so there is nothing to check"}},
			Facts:    &facts.Snapshot{Subscription: subject.sub},
		}
	}

	request.storedHolds = sync.OnceValues(func() ([]facts.Hold, error) { return e.options.Holds(ctx, request.Subject.subject().Namespace) })

	// Some time is kept for checking the catalog that was waited for.
	waitUntil := time.Now().Add(min(request.CatalogWait, timeLeft(ctx, 0.7)))
	for {
		report = e.judgeOnce(ctx, request)
		if !time.Now().Before(waitUntil) || !e.awaitCatalogs(ctx, request, report, waitUntil) {
			return report
		}
	}
}

func (e *Engine) logPanic(cause any) {
	e.options.Log.Error(fmt.Errorf("%v", cause), "panic while judging", "stack", string(debug.Stack()))
}

// timeLeft returns a share of the time until ctx's deadline.
func timeLeft(ctx context.Context, share float64) time.Duration {
	deadline, set := ctx.Deadline()
	if !set {
		return time.Hour
	}
	return time.Duration(float64(time.Until(deadline)) * share)
}

func (e *Engine) judgeOnce(ctx context.Context, request Request) Report {
	start := time.Now()
	// One slow registry must not use up the time needed to confirm what the others said.
	cachedCtx, cancel := context.WithTimeout(ctx, timeLeft(ctx, 0.6))
	defer cancel()
	objects, mayDeny := e.options.Cached, request.Freshness != Recent
	if request.Freshness == Live {
		objects = e.options.Live
	}
	cached := e.promptPass(cachedCtx, request, Reads{Reader: objects})
	news := slices.ContainsFunc(cached.Findings, func(f checks.Finding) bool {
		return request.needsConfirming(f) && !slices.ContainsFunc(request.Known, func(c checks.Finding) bool { return c.SameFault(f) && c.Class == f.Class })
	})
	// OLM may have seen a catalog's new content first.
	if !news && !cached.cutShort && len(cached.Facts.Unmatched) == 0 {
		return cached
	}

	reads := Reads{Reader: e.options.Live, Since: start, Catalogs: request.catalogProof(cached, start)}
	if refusal := cached.Facts.Refusal; !mayDeny && (refusal == nil || !refusal.IsTypo()) {
		reads.Catalogs = catalog.Freshness{}
	}
	live := e.promptPass(ctx, request, reads)
	if mayDeny && !covers(reads.Catalogs, request.catalogProof(live, start)) {
		reads.Catalogs = catalog.Freshness{Since: start}
		live = e.promptPass(ctx, request, reads)
	}
	if !live.cutShort {
		return live
	}
	if !mayDeny && !cached.cutShort {
		return cached
	}
	live.Findings = append(request.unconfirmed(cached, live.Findings), live.Findings...)
	checks.Sort(live.Findings)
	return live
}

// needsConfirming also holds for a stall that policy only warns of, since a cache that lags is the usual cause of one.
func (r Request) needsConfirming(f checks.Finding) bool {
	return f.Class.AtLeast(checks.Waiting) || r.Policy.Blocks(f, checks.Waiting)
}

// catalogProof returns how much of the live catalogs it takes to confirm a report.
func (r Request) catalogProof(report Report, since time.Time) catalog.Freshness {
	if len(report.Facts.Unmatched) > 0 && r.Freshness != Recent {
		return catalog.Freshness{Since: since}
	}
	if !slices.ContainsFunc(report.Findings, func(f checks.Finding) bool {
		return r.needsConfirming(f) && !codes.Of(f.Code).Is(codes.IndependentOfContent)
	}) {
		return catalog.Freshness{}
	}
	// Other refusals, a fallback and the choice of a dependency all rest on what the catalogs lack.
	s := report.Facts
	if s.Subscription == nil || s.Refusal != nil && !s.Refusal.IsTypo() || slices.ContainsFunc(s.Steps.Value, func(step facts.Step) bool { return !step.FirstChoice }) {
		return catalog.Freshness{Since: since}
	}
	return catalog.Freshness{Since: since, Packages: []string{s.Subscription.Spec.Package}}
}

func covers(done, needed catalog.Freshness) bool {
	return needed.Since.IsZero() || !done.Since.IsZero() && (done.Packages == nil || needed.Packages != nil)
}

// unconfirmed returns what the caches showed and time did not allow to read again, as the checks word it then.
func (r Request) unconfirmed(cached Report, live []checks.Finding) []checks.Finding {
	doubted := *cached.Facts
	doubted.Unconfirmed = true
	return slices.DeleteFunc(checks.Run(&doubted), func(f checks.Finding) bool {
		return slices.ContainsFunc(live, func(l checks.Finding) bool { return l.Code == f.Code }) ||
			!slices.ContainsFunc(cached.Findings, func(c checks.Finding) bool { return c.SameFault(f) && r.needsConfirming(c) })
	})
}

// awaitCatalogs waits for a change in a catalog that is about to serve. It reports whether to judge again.
func (e *Engine) awaitCatalogs(ctx context.Context, request Request, report Report, until time.Time) bool {
	s := report.Facts
	var awaited []*facts.Catalog
	var worthIt time.Time
	for i := range s.Catalogs.Value {
		if c := &s.Catalogs.Value[i]; cataloghealth.Assess(c, s).Imminent {
			deadline := until
			if request.mayHurryPast(c, s) && !report.needsEveryCatalog() {
				deadline = e.waits.deadline(c.Key())
			}
			awaited, worthIt = append(awaited, c), slices.MaxFunc([]time.Time{worthIt, deadline}, time.Time.Compare)
		}
	}
	if worthIt.Before(until) {
		until = worthIt
	}
	// An InstallPlan whose bundles have been found needs nothing more of a catalog.
	if len(awaited) == 0 || s.Subscription == nil && len(s.Unmatched) == 0 {
		return false
	}
	// A pod's progress does not show on the CatalogSource, so look again after a while regardless.
	const poll, lookAgain = 200 * time.Millisecond, 2 * time.Second
	waiting, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	start := time.Now()
	return wait.PollUntilContextCancel(waiting, poll, false, func(context.Context) (bool, error) {
		return time.Since(start) > lookAgain || slices.ContainsFunc(awaited, func(c *facts.Catalog) bool {
			var current operators.CatalogSource
			return e.options.Cached.Get(ctx, c.Key(), &current) == nil && facts.CatalogReady(&current) != facts.CatalogReady(c.Source)
		}), nil
	}) == nil
}
