package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/pkg/checks"
)

// Judge answers before ctx ends, with what it knows by then.
func (e *Engine) Judge(ctx context.Context, subject facts.Subject, plan Planner, request Request) (report Report) {
	defer func() {
		if cause := recover(); cause != nil {
			e.logPanic(cause)
			report = Report{Findings: []checks.Finding{checks.InternalError(cause)}, Facts: &facts.Snapshot{}}
		}
	}()
	j := judgement{e, subject, plan, request}
	waitUntil := time.Now().Add(min(request.CatalogWait, TimeLeft(ctx, shareOfWaiting)))
	for {
		report = j.gatherAndConfirm(ctx)
		if await := report.planned.Await; await == nil || !time.Now().Before(waitUntil) || !await(ctx, report, waitUntil) {
			return report
		}
	}
}

func (e *Engine) logPanic(cause any) {
	e.Log.Error(fmt.Errorf("%v", cause), "panic while judging", "stack", string(debug.Stack()))
}

// judgement is one call of Judge.
type judgement struct {
	*Engine
	subject facts.Subject
	plan    Planner
	request Request
}

// gather makes one gathering, and a second with no hurry if the first has left out a slow catalog that turns out to matter.
func (j *judgement) gather(ctx context.Context, reads Reads) Report {
	report := j.NewGathering(j.subject, j.request, reads).run(ctx, j.plan)
	if report.planned.Hurried && report.NeedsEveryCatalog() {
		j.request.Hurried = false
		return j.gather(ctx, reads)
	}
	return report
}

// gatherAndConfirm judges from the caches, and again from the sources if that finds something that could be denied.
func (j *judgement) gatherAndConfirm(ctx context.Context) Report {
	start, objects := time.Now(), j.Cached
	if j.request.Freshness == Live {
		objects = j.Live
	}
	cachedCtx, cancel := context.WithTimeout(ctx, TimeLeft(ctx, shareOfCaches))
	defer cancel()
	cached := j.gather(cachedCtx, Reads{Reader: objects})
	unsettled := slices.ContainsFunc(cached.Findings, func(f checks.Finding) bool {
		return j.needsConfirming(f) && (j.request.Settled == nil || !j.request.Settled(f))
	})
	// A CSV that the index lacks calls for a second look too, since OLM may have seen the catalog's new content before the gate.
	if !unsettled && !cached.cutShort && len(cached.Facts.Unmatched) == 0 {
		return cached
	}

	reads := Reads{Reader: j.Live, Since: start, Catalogs: j.catalogProof(cached, start)}
	live := j.gather(ctx, reads)
	if j.request.Freshness != Recent && !covers(reads.Catalogs, j.catalogProof(live, start)) {
		reads.Catalogs = catalog.Freshness{Since: start}
		live = j.gather(ctx, reads)
	}
	switch {
	case !live.cutShort:
		return live
	case j.request.Freshness == Recent && !cached.cutShort:
		return cached
	}
	live.Findings = append(j.unconfirmed(cached, live.Findings), live.Findings...)
	checks.Sort(live.Findings)
	return live
}

// needsConfirming reports whether a finding could be denied. It also holds for a stall that policy only warns of, since a cache that lags is the usual cause of one.
func (j *judgement) needsConfirming(f checks.Finding) bool {
	return f.Class.AtLeast(checks.Waiting) || j.request.Policy.Blocks(f, checks.Waiting)
}

// catalogProof returns how much of the live catalogs it takes to confirm a report: nothing, the subject's package, or all.
func (j *judgement) catalogProof(report Report, since time.Time) catalog.Freshness {
	s := report.Facts
	typo := s.Refusal != nil && s.Refusal.IsTypo()
	restsOnContent := slices.ContainsFunc(report.Findings, func(f checks.Finding) bool {
		return j.needsConfirming(f) && !codes.Of(f.Code).Is(codes.IndependentOfContent)
	})
	// A refusal that is no typo, a fallback and the choice of a dependency can each be overturned by any package.
	restsOnAll := (s.Refusal != nil && !typo) || slices.ContainsFunc(s.Steps.Value, func(step facts.Step) bool { return !step.FirstChoice })
	switch {
	case j.request.Freshness == Recent && !typo, !restsOnContent && len(s.Unmatched) == 0:
		return catalog.Freshness{}
	case restsOnAll || j.subject.Package == "":
		return catalog.Freshness{Since: since}
	}
	return catalog.Freshness{Since: since, Packages: []string{j.subject.Package}}
}

func covers(done, needed catalog.Freshness) bool {
	return needed.Since.IsZero() || (!done.Since.IsZero() && (done.Packages == nil || needed.Packages != nil))
}

// unconfirmed returns, as Unverified, the findings from the caches that there was no time to confirm.
func (j *judgement) unconfirmed(cached Report, live []checks.Finding) []checks.Finding {
	doubted := *cached.Facts
	doubted.Unconfirmed = true
	return slices.DeleteFunc(checks.Run(&doubted), func(f checks.Finding) bool {
		return slices.ContainsFunc(live, func(l checks.Finding) bool { return l.Code == f.Code }) ||
			!slices.ContainsFunc(cached.Findings, func(c checks.Finding) bool { return c.SameFault(f) && j.needsConfirming(c) })
	})
}
