package engine

import (
	"slices"
	"time"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// Freshness says how recent the facts of a judgement must be.
type Freshness uint8

const (
	// Confirmed reads the caches, and then reads again from its source whatever could be denied. A denial or a hold needs at least this.
	Confirmed Freshness = iota
	// Live also reads the cluster's objects from the API server when the watches show nothing wrong.
	// It is for the rare request that no follow-up corrects.
	Live
	// Recent lets what is slow to confirm stand as cached. It is for annotations.
	Recent
)

// Request says how to judge a subject.
type Request struct {
	Policy    *policy.Policy
	Freshness Freshness
	// Settled, if set, picks the findings that need no confirming, as one that the last judgement had too.
	Settled func(checks.Finding) bool
	// Assumptions are the caller's. The engine adds those of the policy.
	facts.Assumptions
	// Deleted asks about the cluster as it will be without the subject.
	Deleted bool

	// Enforcing says that a Broken finding would be denied or held, so that a node is asked before a 404 counts.
	Enforcing bool
	// Holding says that broken upgrades are held in this namespace, so that the stored holds count.
	Holding bool
	// DryRun says that the judgement must create nothing.
	DryRun bool
	// CatalogWait is how long to wait for a catalog that is starting.
	CatalogWait time.Duration
	// Hurried says that a client is waiting, and should not for long on a catalog that it does not need.
	Hurried bool
	// SkipImages keeps the engine away from registries. AllImages adds those of the installed version, and every image of the later upgrades.
	SkipImages, AllImages bool
}

// Report is one judgement.
type Report struct {
	Findings []checks.Finding
	// Bundle is the CSV that will be picked, or is installed, if that is known.
	Bundle string
	Facts  *facts.Snapshot
	// Skipped lists what was left unchecked on purpose.
	Skipped []string

	planned Planned
	// cutShort says that a deadline ended some of the gathering.
	cutShort bool
}

// WithoutExempt returns the findings but for those about the bundles of exempt packages. An InstallPlan can hold several packages.
func (r Report) WithoutExempt(p *policy.Policy) []checks.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f checks.Finding) bool {
		return slices.ContainsFunc(r.Facts.Bundles, func(b facts.Bundle) bool { return b.Name == f.Bundle && p.Exempts("", "", b.Package) })
	})
}

// NeedsEveryCatalog reports whether an unread catalog may hold the solution, or disprove a denial.
func (r Report) NeedsEveryCatalog() bool {
	if refusal := r.Facts.Refusal; refusal != nil {
		return !refusal.IsTypo()
	}
	return r.Facts.Steps.State != facts.Present || slices.ContainsFunc(r.Findings, func(f checks.Finding) bool { return f.Class == checks.Broken })
}

// Late reports whether time ran out before all the facts were gathered, so that asking again may find more.
func (r Report) Late() bool {
	for _, image := range r.Facts.Images() {
		if image.NodeLate {
			return true
		}
	}
	return r.cutShort || r.planned.Hurried || slices.ContainsFunc(r.Facts.Bundles, func(b facts.Bundle) bool { return b.Objections.Kind == facts.GapTimedOut })
}
