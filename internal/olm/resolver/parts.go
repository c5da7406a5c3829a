package resolver

import (
	"strings"

	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"

	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/internal/text"
)

// parts splits a problem into those that share no package, API or bundle, and so cannot change each other's solution.
// The solver's time grows much faster than its input, so one hard part is far cheaper alone.
func (p *problem) parts(packages []*packageEntries) []*problem {
	links := linkedCapabilities{}
	for _, s := range packages {
		for _, e := range s.entries {
			p.link(links, catalog.PackageCapability(s.pkg), e)
		}
	}
	for _, e := range p.installed {
		p.link(links, nameOf(e), e)
	}
	for _, m := range p.subs {
		if m.current != nil {
			links.join(catalog.PackageCapability(m.sub.Spec.Package), nameOf(m.current))
		}
	}

	var parts []*problem
	byRoot := map[catalog.Capability]*problem{}
	partOf := func(t catalog.Capability) *problem {
		root := links.root(t)
		if byRoot[root] == nil {
			byRoot[root] = &problem{visibleCatalogs: p.visibleCatalogs}
			parts = append(parts, byRoot[root])
		}
		return byRoot[root]
	}
	for _, m := range p.subs {
		part := partOf(catalog.PackageCapability(m.sub.Spec.Package))
		part.subs = append(part.subs, m)
	}
	for _, e := range p.installed {
		part := partOf(nameOf(e))
		part.installed = append(part.installed, e)
	}
	return parts
}

// link joins a capability to all that an entry rules out or may need.
func (p *problem) link(links linkedCapabilities, to catalog.Capability, e *cache.Entry) {
	links.join(to, nameOf(e))
	for _, t := range p.exclusiveCapabilities(e) {
		links.join(to, t)
	}
	requirements, _ := p.requirements(e)
	for _, r := range requirements {
		for _, s := range p.suppliersOf(r) {
			links.join(to, catalog.PackageCapability(s.pkg))
		}
		for _, offer := range p.installedOffers(r) {
			links.join(to, nameOf(offer))
		}
	}
}

// OLM takes two bundles of one name for the same one.
func nameOf(e *cache.Entry) catalog.Capability { return catalog.Capability{Name: e.Name} }

// linkedCapabilities is a union-find: each capability leads to the root of its group.
type linkedCapabilities map[catalog.Capability]catalog.Capability

func (l linkedCapabilities) root(t catalog.Capability) catalog.Capability {
	parent, linked := l[t]
	if !linked {
		return t
	}
	l[t] = l.root(parent)
	return l[t]
}

func (l linkedCapabilities) join(a, b catalog.Capability) {
	a, b = l.root(a), l.root(b)
	if a != b {
		l[b] = a
	}
}

// solveByParts searches only the parts that need it, and asks about all the others at once.
func (p *problem) solveByParts(packages []*packageEntries) ([]*cache.Entry, error) {
	var solution []*cache.Entry
	plain := &problem{visibleCatalogs: p.visibleCatalogs}
	for _, part := range p.parts(packages) {
		if _, unobstructed := part.firstChoices(); unobstructed {
			plain.subs, plain.installed = append(plain.subs, part.subs...), append(plain.installed, part.installed...)
			continue
		}
		picks, err := part.searchOnce()
		if err != nil {
			return nil, err
		}
		solution = append(solution, picks...)
	}
	picks, ok := plain.askFirstChoices()
	if ok {
		return append(solution, picks...), nil
	}
	picks, err := plain.searchOnce()
	return append(solution, picks...), err
}

// searched is the outcome of a search. Every Subscription of a namespace leads to the same ones.
type searched struct {
	picks []*cache.Entry
	err   error
}

// unsatisfiable is solver.NotSatisfiable without the clauses, which are large.
type unsatisfiable string

func (u unsatisfiable) Error() string { return string(u) }

func (p *problem) searchOnce() ([]*cache.Entry, error) {
	key := p.key()
	if known, ok := p.searches.Get(key); ok {
		return known.picks, known.err
	}
	packages, _ := p.scope()
	picks, err := p.search(packages)
	if isUnsatisfiable(err) {
		err = unsatisfiable(strings.Clone(text.Truncate(err.Error(), maxText)))
	} else if err != nil {
		return nil, err
	}
	p.searches.Add(key, searched{picks, err})
	return picks, err
}
