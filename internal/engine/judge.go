package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/catalog"
	"github.com/subgate/subgate/internal/cataloghealth"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/pkg/checks"
)

// Judge answers before ctx ends, with what it knows by then. Unless the request says NoDenial,
// whatever could be denied has been read from its source during the call.
func (e *Engine) Judge(ctx context.Context, request Request) (report Report) {
	defer func() {
		if cause := recover(); cause != nil {
			e.logPanic(cause)
			report = Report{Findings: []checks.Finding{checks.InternalError(cause)}, Facts: &facts.Snapshot{Subscription: request.Subscription}}
		}
	}()
	if request.Subscription.Spec == nil {
		return Report{
			Findings: []checks.Finding{{Code: checks.CheckIncomplete, Class: checks.Unverified, Summary: "the Subscription has no spec, so there is nothing to check"}},
			Facts:    &facts.Snapshot{Subscription: request.Subscription},
		}
	}

	// Some time is kept for checking the catalog that was waited for.
	waitUntil := time.Now().Add(min(request.CatalogWait, timeLeft(ctx, 0.7)))
	for {
		report = e.judgeOnce(ctx, request)
		if !time.Now().Before(waitUntil) || !e.awaitCatalogs(ctx, report.Facts, waitUntil) {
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
	hasty, cancel := context.WithTimeout(ctx, timeLeft(ctx, 0.6))
	defer cancel()
	cached := e.pass(hasty, request, e.options.Cached, freshness{})
	if !slices.ContainsFunc(cached.Findings, request.mayDeny) && !cached.cutShort {
		return cached
	}

	proof := request.catalogProof(cached, start)
	if refusal := cached.Facts.Resolution.Value.Refusal; request.NoDenial && (refusal == nil || !refusal.IsTypo()) {
		proof = catalog.Freshness{}
	}
	live := e.pass(ctx, request, e.options.Live, freshness{start, proof})
	if !request.NoDenial && !covers(proof, request.catalogProof(live, start)) {
		live = e.pass(ctx, request, e.options.Live, freshness{start, catalog.Freshness{Since: start}})
	}
	if !live.cutShort {
		return live
	}
	if request.NoDenial && !cached.cutShort {
		return cached
	}
	live.Findings = append(request.unconfirmed(cached.Findings, live.Findings), live.Findings...)
	checks.Sort(live.Findings)
	return live
}

func (r Request) mayDeny(f checks.Finding) bool {
	return f.Class.AtLeast(checks.Waiting) || f.Class == checks.Advisory && r.Policy.Spec().Actions[string(f.Code)] == v1alpha1.ActionDeny
}

// Listing a large catalog takes seconds, so these faults, which no catalog's content can cause, do not pay for it.
var independentOfContent = []checks.Code{
	checks.CatalogNotFound, checks.CatalogNotVisible, checks.CatalogStarting, checks.CatalogUnhealthy, checks.OtherCatalogUnhealthy,
	checks.OperatorGroupMissing, checks.OperatorGroupAmbiguous, checks.OperatorGroupInvalid, checks.OperatorGroupNoTargets, checks.OperatorGroupAccountMissing,
}

// catalogProof returns how much of the live catalogs it takes to confirm a report.
func (r Request) catalogProof(report Report, since time.Time) catalog.Freshness {
	if !slices.ContainsFunc(report.Findings, func(f checks.Finding) bool { return r.mayDeny(f) && !slices.Contains(independentOfContent, f.Code) }) {
		return catalog.Freshness{}
	}
	// Other refusals, a fallback and the choice of a dependency all rest on what the catalogs lack.
	resolution := report.Facts.Resolution.Value
	if resolution.Refusal != nil && !resolution.Refusal.IsTypo() || slices.ContainsFunc(resolution.Picks, func(p facts.Pick) bool { return !p.FirstChoice }) {
		return catalog.Freshness{Since: since}
	}
	return catalog.Freshness{Since: since, Packages: []string{report.Facts.Subscription.Spec.Package}}
}

func covers(done, needed catalog.Freshness) bool {
	return needed.Since.IsZero() || !done.Since.IsZero() && (done.Packages == nil || needed.Packages != nil)
}

// unconfirmed returns what the caches showed and time did not allow to read again, as Unverified.
func (r Request) unconfirmed(cached, live []checks.Finding) (findings []checks.Finding) {
	for _, f := range cached {
		if r.mayDeny(f) && !slices.ContainsFunc(live, func(l checks.Finding) bool { return l.Code == f.Code }) {
			f.Class, f.Summary = checks.Unverified, f.Summary+" (not confirmed in time)"
			findings = append(findings, f)
		}
	}
	return findings
}

// awaitCatalogs waits for a change in a catalog that is about to serve. It reports whether to judge again.
func (e *Engine) awaitCatalogs(ctx context.Context, s *facts.Snapshot, until time.Time) bool {
	var awaited []*facts.Catalog
	for i := range s.Catalogs.Value {
		if c := &s.Catalogs.Value[i]; cataloghealth.Assess(c, s.Now, s.GracePeriod).Imminent {
			awaited = append(awaited, c)
		}
	}
	if len(awaited) == 0 {
		return false
	}
	// A pod's progress does not show on the CatalogSource, so look again after a while regardless.
	const poll, lookAgain = 200 * time.Millisecond, 2 * time.Second
	for start := time.Now(); time.Now().Before(until); {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(poll):
		}
		for _, c := range awaited {
			var current operators.CatalogSource
			if e.options.Cached.Get(ctx, c.Key(), &current) == nil && facts.CatalogReady(&current) != facts.CatalogReady(c.Source) {
				return true
			}
		}
		if time.Since(start) > lookAgain {
			return true
		}
	}
	return false
}
