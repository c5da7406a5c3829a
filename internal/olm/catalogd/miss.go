package catalogd

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
)

// explain finds the first filter that leaves nothing. OLM v1 says "no bundles found" of each.
func (q query) explain(catalogs []Catalog) *facts.Miss {
	if len(catalogs) == 0 {
		return &facts.Miss{Cause: facts.MissedCatalog}
	}
	inPackage := query{Filter: &extensions.Filter{PackageName: q.PackageName}}
	all := inPackage.matching(catalogs...)
	if len(all) == 0 {
		var names []string
		for _, c := range catalogs {
			names = append(names, c.Packages()...)
		}
		return &facts.Miss{Cause: facts.MissedPackage, Existing: sets.List(sets.New(names...).Delete(q.PackageName))}
	}
	inChannels := query{Filter: q.Filter}.matching(catalogs...)
	if len(inChannels) == 0 {
		return &facts.Miss{Cause: facts.MissedChannel, Existing: channelsOf(all)}
	}
	inRange := query{Filter: q.Filter, versions: q.versions}.matching(catalogs...)
	if len(inRange) == 0 {
		inPackage.versions = q.versions
		return &facts.Miss{Cause: facts.MissedVersion, Existing: versionsOf(inChannels), Elsewhere: channelsOf(inPackage.matching(catalogs...))}
	}
	wanted := versionsOf(inRange)[0]
	return &facts.Miss{Cause: facts.MissedEdge, Wanted: wanted, Downgrade: compareVersions(wanted, q.from.Version) < 0, Existing: q.wayInto(catalogs)}
}

func channelsOf(choices []Choice) []string {
	names := sets.New[string]()
	for _, c := range choices {
		names.Insert(c.channels()...)
	}
	return sets.List(names)
}

func versionsOf(choices []Choice) (versions []string) {
	slices.SortStableFunc(choices, highestFirst)
	for _, c := range choices {
		versions = append(versions, c.Version)
	}
	return slices.Compact(versions)
}

// wayInto returns the versions on a shortest way from the installed one into the range, within the channels. It is nil if there is none.
func (q query) wayInto(catalogs []Catalog) []string {
	const maxVisited = 512
	ways := map[string][]string{q.from.Name: nil}
	for queue := []extensions.Bundle{q.from}; len(queue) > 0 && len(ways) < maxVisited; queue = queue[1:] {
		next := query{Filter: q.Filter, from: queue[0]}.matching(catalogs...)
		slices.SortStableFunc(next, highestFirst)
		for _, c := range next {
			if _, visited := ways[c.Name]; visited {
				continue
			}
			ways[c.Name] = append(slices.Clip(ways[queue[0].Name]), c.Version)
			if q.inRange(c.Version) {
				return ways[c.Name]
			}
			queue = append(queue, extensions.Bundle{Name: c.Name, Version: c.Version})
		}
	}
	return nil
}
