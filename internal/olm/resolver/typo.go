package resolver

import (
	"slices"

	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalog"
)

// typo returns the refusal for a Subscription that names a catalog, package, channel or CSV that is not there.
func (p *problem) typo(m *member) *facts.Refusal {
	spec := m.sub.Spec
	inPackage := p.installedNamesakes(m)
	for _, s := range m.packages {
		if s.pkg == spec.Package {
			inPackage = append(inPackage, s.entries...)
		} else {
			inPackage = append(inPackage, cache.Filter(s.entries, cache.PkgPredicate(spec.Package))...)
		}
	}
	if len(inPackage) == 0 {
		return p.missingPackage(m)
	}

	inChannel := cache.Filter(inPackage, cache.ChannelPredicate(spec.Channel))
	if len(inChannel) == 0 {
		return &facts.Refusal{Cause: facts.NoChannel, Existing: distinct(inPackage, (*cache.Entry).Channel)}
	}
	if named := cache.CSVNamePredicate(spec.StartingCSV); m.current == nil && spec.StartingCSV != "" && !slices.ContainsFunc(inChannel, named.Test) {
		return &facts.Refusal{
			Cause:     facts.NoStartingCSV,
			Existing:  distinct(inChannel, func(e *cache.Entry) string { return e.Name }),
			Elsewhere: distinct(cache.Filter(inPackage, named), (*cache.Entry).Channel),
		}
	}
	return nil
}

func (p *problem) missingPackage(m *member) *facts.Refusal {
	refusal := &facts.Refusal{Cause: facts.NoPackage}
	if sources := p.sources(m.sub); len(sources) == 1 {
		refusal.Existing = sources[0].Packages()
	} else {
		for _, index := range sources {
			refusal.Existing = append(refusal.Existing, index.Packages()...)
		}
		slices.Sort(refusal.Existing)
		refusal.Existing = slices.Compact(refusal.Existing)
	}
	if len(refusal.Existing) == 0 {
		refusal.Cause = facts.NoCatalog
	}
	for _, c := range p.ns.catalogs {
		if len(c.Index.Providers(catalog.PackageCapability(m.sub.Spec.Package))) > 0 {
			refusal.Elsewhere = append(refusal.Elsewhere, c.Index.Key().String())
		}
	}
	return refusal
}

// distinct returns the sorted values of a field, without the empty one.
func distinct(entries []*cache.Entry, field func(*cache.Entry) string) []string {
	var values []string
	for _, e := range entries {
		if value := field(e); value != "" {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return slices.Clone(slices.Compact(values))
}
