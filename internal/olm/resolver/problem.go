package resolver

import (
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"

	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/olm/catalog"
)

// problem is what one solve is about: the whole namespace, or a part of it.
type problem struct {
	*visibleCatalogs
	subs      []*member
	installed []*cache.Entry
}

// member is something that a solution must have one bundle for: a Subscription, or a CSV that none owns.
type member struct {
	sub     *operators.Subscription // nil for a CSV
	current *cache.Entry
	// packages are those that hold the Subscription's package.
	packages []*packageEntries
	// candidates are in OLM's order of preference, with current last.
	candidates []*cache.Entry
}

func (w *visibleCatalogs) problem(subs []*operators.Subscription, installed []*cache.Entry) *problem {
	p := &problem{visibleCatalogs: w, installed: installed}
	for _, sub := range subs {
		m := &member{sub: sub}
		if i := slices.IndexFunc(installed, func(e *cache.Entry) bool { return e.Name == sub.Status.InstalledCSV }); i >= 0 {
			m.current = installed[i]
		}
		for _, index := range w.sources(sub) {
			m.packages = append(m.packages, w.namesakes(index, sub.Spec.Package)...)
		}
		m.candidates = m.rank()
		p.subs = append(p.subs, m)
	}
	return p
}

// sources returns the catalog that sub names, or all of them if it names none.
func (w *visibleCatalogs) sources(sub *operators.Subscription) []*catalog.Index {
	var indexes []*catalog.Index
	for _, c := range w.ns.catalogs {
		if key := namedCatalog(sub); key.Empty() || key == sourceKey(c.Index) {
			indexes = append(indexes, c.Index)
		}
	}
	return indexes
}

func namedCatalog(sub *operators.Subscription) cache.SourceKey {
	return cache.SourceKey{Name: sub.Spec.CatalogSource, Namespace: sub.Spec.CatalogSourceNamespace}
}

func (m *member) rank() []*cache.Entry {
	spec := m.sub.Spec
	var candidates []*cache.Entry
	for _, s := range m.packages {
		for _, c := range s.channels {
			switch {
			case spec.Channel != "" && c.name != spec.Channel:
			case m.current != nil:
				upgrades := cache.Or(cache.SkipRangeIncludesPredicate(*m.current.Version), cache.ReplacesPredicate(m.current.Name))
				candidates = append(candidates, cache.Filter(c.order, upgrades)...)
			case spec.StartingCSV != "":
				candidates = append(candidates, cache.Filter(c.entries, cache.CSVNamePredicate(spec.StartingCSV))...)
			default:
				candidates = append(candidates, c.order...)
			}
		}
	}
	if m.current != nil {
		candidates = append(candidates, m.current)
	}
	return candidates
}

// members returns the unowned CSVs, then the Subscriptions.
func (p *problem) members() []*member {
	var all []*member
	for _, e := range p.installed {
		if e.SourceInfo.Subscription == nil {
			all = append(all, &member{current: e, candidates: []*cache.Entry{e}})
		}
	}
	return append(all, p.subs...)
}

// only returns the problem of one member in an otherwise empty namespace.
func (p *problem) only(m *member) *problem {
	part := &problem{visibleCatalogs: p.visibleCatalogs}
	if m.sub != nil {
		part.subs = []*member{m}
	}
	if m.current != nil {
		part.installed = []*cache.Entry{m.current}
	}
	return part
}

// without returns the problem less one Subscription. Its CSV stays for those that depend on it, but need not.
func (p *problem) without(m *member) *problem {
	subs := slices.DeleteFunc(slices.Clone(p.subs), func(other *member) bool { return other == m })
	return &problem{visibleCatalogs: p.visibleCatalogs, subs: subs, installed: p.installed}
}

// scope returns the packages that OLM's resolver could look at, and whether all that it would see is regular.
func (p *problem) scope() (packages []*packageEntries, regular bool) {
	regular = true
	seenPackages, seenRequirements := map[*packageEntries]bool{}, map[*requirement]bool{}
	add := func(more []*packageEntries) {
		for _, s := range more {
			if !seenPackages[s] {
				seenPackages[s], regular = true, regular && s.regular
				packages = append(packages, s)
			}
		}
	}
	follow := func(e *cache.Entry) {
		requirements, ok := p.requirements(e)
		regular = regular && ok
		for _, r := range requirements {
			if !seenRequirements[r] {
				seenRequirements[r] = true
				add(p.suppliersOf(r))
				// OLM orders the installed matches as if they were a channel, and two can make two heads.
				regular = regular && len(p.installedOffers(r)) < 2
			}
		}
	}

	for _, m := range p.subs {
		add(m.packages)
		regular = regular && len(m.packages) == 1 && m.packages[0].pkg == m.sub.Spec.Package && len(p.installedNamesakes(m)) == 0
	}
	for _, e := range p.installed {
		follow(e)
	}
	for i := 0; i < len(packages); i++ {
		if namesakes := p.namesakes(packages[i].index, packages[i].pkg); len(namesakes) > 1 {
			regular = false
			add(namesakes)
		}
		for _, e := range packages[i].entries {
			follow(e)
		}
	}
	return packages, regular
}

func (p *problem) installedOffers(r *requirement) []*cache.Entry {
	return cache.Filter(p.installed, deadline{p.ctx}, r)
}

// installedNamesakes returns the CSVs that OLM takes for catalog entries, as it does when a Subscription names no catalog.
func (p *problem) installedNamesakes(m *member) []*cache.Entry {
	if key := namedCatalog(m.sub); !key.Empty() {
		return nil
	}
	return cache.Filter(p.installed, cache.PkgPredicate(m.sub.Spec.Package))
}

// solve returns the new bundles of OLM's solution, or OLM's error.
func (p *problem) solve() ([]*cache.Entry, error) {
	for _, m := range slices.Backward(p.subs) {
		if p.typo(m) != nil {
			// That dooms the namespace whatever else is in it.
			alone := &problem{visibleCatalogs: p.visibleCatalogs, subs: []*member{m}}
			return alone.ask(p.entriesOf(m.packages))
		}
	}
	packages, regular := p.scope()
	if !regular {
		return p.search(packages)
	}
	if picks, ok := p.askFirstChoices(); ok {
		return picks, nil
	}
	return p.solveByParts(packages)
}

// askFirstChoices returns the bundles that OLM would try first, if it takes them for a solution.
func (p *problem) askFirstChoices() ([]*cache.Entry, bool) {
	first, ok := p.firstChoices()
	if !ok {
		return nil, false
	}
	p.checkEntries(len(first))
	picks, err := p.ask(first)
	return picks, err == nil && len(picks) == len(first)
}

// search gives OLM every bundle of the packages.
func (p *problem) search(packages []*packageEntries) ([]*cache.Entry, error) {
	entries := p.entriesOf(packages)
	p.checkEntries(len(entries))
	release, err := memo.Reserve(p.ctx, bytesPerTerm*p.checkFormula())
	if err != nil {
		panic(abort{err})
	}
	defer release()
	return p.ask(entries)
}

func (p *problem) entriesOf(packages []*packageEntries) []*cache.Entry {
	var entries []*cache.Entry
	for _, s := range packages {
		entries = append(entries, s.entries...)
	}
	// OLM would call a catalog empty if none of it were in scope.
	for _, c := range p.ns.catalogs {
		if names := c.Index.Packages(); len(names) > 0 && !slices.ContainsFunc(packages, func(s *packageEntries) bool { return s.index == c.Index }) {
			entries = append(entries, c.Index.Entries(names[0])[0])
		}
	}
	return entries
}
