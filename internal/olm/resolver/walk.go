package resolver

import (
	"slices"

	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"

	"github.com/subgate/subgate/internal/olm/catalog"
)

// walk follows the path that OLM's search takes before it first backtracks: a bundle for each member, then one
// for each requirement, breadth first. It decides nothing. Where the path is clear it gives the bundles to ask
// OLM about, and where OLM has refused it shows what was in the way.
type walk struct {
	*problem
	placed  []*placement
	holders map[catalog.Capability]*placement
	// dead holds the reason why an entry can be in no solution, or nil if it may be.
	dead map[*cache.Entry]*obstacle

	// detoured is set once a choice has depended on an earlier one, which OLM might have undone instead.
	detoured  bool
	obstacles []*obstacle
}

// placement is a bundle on the path.
type placement struct {
	entry *cache.Entry
	// owner is the member that it is there for, directly unless it is a dependency.
	owner        *member
	isDependency bool
}

// obstacle is why a member or a requirement got no bundle.
type obstacle struct {
	owner *member
	// If a requirement is unmet, dependent is the bundle that has it.
	dependent   *cache.Entry
	requirement *requirement
	// candidate is the best bundle that would have done. It is prohibited, or else holder has one of its capabilities.
	candidate  *cache.Entry
	holder     *placement
	capability catalog.Capability
}

func (p *problem) newWalk() *walk {
	return &walk{problem: p, holders: map[catalog.Capability]*placement{}, dead: map[*cache.Entry]*obstacle{}}
}

// firstChoices returns the new bundles that OLM would try first, if nothing stands between them and a solution.
func (p *problem) firstChoices() ([]*cache.Entry, bool) {
	w := p.newWalk()
	w.run(p.members())
	var entries []*cache.Entry
	for _, placed := range w.placed {
		if !isInstalled(placed.entry) {
			entries = append(entries, placed.entry)
		}
	}
	return entries, !w.detoured && len(w.obstacles) == 0
}

func (w *walk) run(members []*member) {
	for _, m := range members {
		if !slices.ContainsFunc(m.candidates, w.has) {
			w.choose(m.candidates, placement{owner: m}, obstacle{owner: m})
		} else if !w.has(m.candidates[0]) || m.current != nil {
			// Two Subscriptions share a bundle, and which one depends on which OLM takes first.
			w.detoured = true
		}
	}
	for i := 0; i < len(w.placed); i++ {
		dependent := w.placed[i]
		requirements, _ := w.requirements(dependent.entry)
		for _, r := range requirements {
			if offers := w.candidatesFor(r, dependent.entry); !slices.ContainsFunc(offers, w.has) {
				w.choose(offers,
					placement{owner: dependent.owner, isDependency: true},
					obstacle{owner: dependent.owner, dependent: dependent.entry, requirement: r})
			}
		}
	}
}

func (w *walk) candidatesFor(r *requirement, dependent *cache.Entry) []*cache.Entry {
	return append(w.installedOffers(r), w.rankedOffers(r, dependent.SourceInfo.Catalog)...)
}

func (w *walk) has(e *cache.Entry) bool {
	if capabilities := w.exclusiveCapabilities(e); len(capabilities) > 0 {
		holder := w.holders[capabilities[0]]
		return holder != nil && holder.entry == e
	}
	return slices.ContainsFunc(w.placed, func(p *placement) bool { return p.entry == e })
}

// choose places the first candidate that fits, or else records what stopped the best one.
func (w *walk) choose(candidates []*cache.Entry, place placement, failure obstacle) {
	var firstDead *obstacle
	for _, e := range candidates {
		if why := w.whyDead(e); why != nil {
			if firstDead == nil {
				firstDead = why
			}
			continue
		}
		holder, capability := w.rival(e)
		if holder == nil {
			place.entry = e
			w.placed = append(w.placed, &place)
			for _, t := range w.exclusiveCapabilities(e) {
				w.holders[t] = &place
			}
			return
		}
		w.detoured = true
		if failure.holder == nil {
			failure.candidate, failure.holder, failure.capability = e, holder, capability
		}
	}
	if failure.holder == nil && firstDead != nil {
		owner := failure.owner
		failure = *firstDead
		failure.owner = owner
	}
	w.obstacles = append(w.obstacles, &failure)
}

// rival returns the placed bundle that e cannot be installed beside.
func (w *walk) rival(e *cache.Entry) (*placement, catalog.Capability) {
	for _, capability := range w.exclusiveCapabilities(e) {
		if holder := w.holders[capability]; holder != nil {
			return holder, capability
		}
	}
	if isInstalled(e) {
		for _, placed := range w.placed {
			if !placed.isDependency && placed.owner.current == e {
				return placed, catalog.PackageCapability(placed.entry.Package())
			}
		}
	}
	return nil, catalog.Capability{}
}

// whyDead returns the obstacle that rules e out whatever else is installed: it is prohibited, or so is everything
// that could meet one of its requirements. Bundles that require each other count as alive.
func (w *walk) whyDead(e *cache.Entry) *obstacle {
	why, known := w.dead[e]
	if known {
		return why
	}
	w.dead[e] = nil
	if isProhibited(e) {
		why = &obstacle{candidate: e}
	}
	requirements, _ := w.requirements(e)
	for i := 0; why == nil && i < len(requirements); i++ {
		r := requirements[i]
		alive := func(offer *cache.Entry) bool { return w.whyDead(offer) == nil }
		if slices.ContainsFunc(w.installedOffers(r), alive) || slices.ContainsFunc(w.offers(r), alive) {
			continue
		}
		why = &obstacle{dependent: e, requirement: r}
		if offers := w.candidatesFor(r, e); len(offers) > 0 {
			why = w.dead[offers[0]]
		}
	}
	w.dead[e] = why
	return why
}
