package resolver

import (
	"cmp"
	"slices"
	"strings"

	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"
	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/operator-framework/operator-registry/pkg/registry"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/internal/text"
)

// picks describes OLM's solution: the judged Subscription's bundle, then its dependencies, then the rest.
func (p *problem) picks(solution []*cache.Entry, judged *member) []facts.Pick {
	slices.SortFunc(solution, func(a, b *cache.Entry) int { return strings.Compare(a.Name, b.Name) })
	entries, picks := make([]*cache.Entry, len(solution)), make([]facts.Pick, len(solution))
	root := judged.current
	for i, solved := range solution {
		entries[i] = p.original(solved)
		picks[i] = describe(entries[i])
		if slices.ContainsFunc(p.subs, func(m *member) bool { return m.current != nil && m.current.Name == solved.Replaces && m.wants(solved) }) {
			picks[i].Replaces = solved.Replaces
		}
		if judged.wants(solved) {
			picks[i].Reason, root = facts.Subscribed, entries[i]
			picks[i].FirstChoice = judged.candidates[0].Name == solved.Name
		}
	}

	if root != nil {
		for _, e := range p.dependencies(root, entries) {
			picks[slices.Index(entries, e)].Reason = facts.Dependency
		}
	}
	slices.SortStableFunc(picks, func(a, b facts.Pick) int {
		return cmp.Or(trueFirst(a.Reason == facts.Subscribed, b.Reason == facts.Subscribed), trueFirst(a.Reason == facts.Dependency, b.Reason == facts.Dependency))
	})
	return picks
}

// dependencies returns the bundles of a solution that root needs, directly or not.
func (p *problem) dependencies(root *cache.Entry, solution []*cache.Entry) []*cache.Entry {
	needed := []*cache.Entry{root}
	for i := 0; i < len(needed); i++ {
		requirements, _ := p.requirements(needed[i])
		for _, r := range requirements {
			// What is installed meets it whether or not a neighbour's upgrade goes well.
			if len(p.installedOffers(r)) > 0 || slices.ContainsFunc(needed, r.Test) {
				continue
			}
			if provider := slices.IndexFunc(solution, r.Test); provider >= 0 {
				needed = append(needed, solution[provider])
			}
		}
	}
	return needed[1:]
}

// wants reports whether a bundle of OLM's solution is one of m's candidates.
func (m *member) wants(solved *cache.Entry) bool {
	return slices.ContainsFunc(m.candidates, func(e *cache.Entry) bool {
		return e.Name == solved.Name && e.SourceInfo.Catalog == solved.SourceInfo.Catalog && e.Package() == solved.Package() &&
			(m.sub.Spec.Channel == "" || e.Channel() == solved.Channel())
	})
}

// original returns the index's entry for OLM's copy, which lacks the deprecations.
//
// For a Subscription with no channel, OLM takes the bundle from any channel that has it, at random.
// The preferred channel stands for all of them, so that the answer is always the same.
func (p *problem) original(solved *cache.Entry) *cache.Entry {
	channel := solved.Channel()
	wanting := slices.DeleteFunc(slices.Clone(p.subs), func(m *member) bool { return !m.wants(solved) })
	if len(wanting) > 0 && !slices.ContainsFunc(wanting, func(m *member) bool { return m.sub.Spec.Channel != "" }) {
		channel = cache.Filter(wanting[0].candidates, cache.CSVNamePredicate(solved.Name), cache.CatalogPredicate(solved.SourceInfo.Catalog))[0].Channel()
	}
	entries := p.catalog(solved.SourceInfo.Catalog).Index.Entries(solved.Package())
	return cache.Filter(entries, cache.CSVNamePredicate(solved.Name), cache.ChannelPredicate(channel))[0]
}

func describe(e *cache.Entry) facts.Pick {
	pick := facts.Pick{
		Name: e.Name, Package: e.Package(), Channel: e.Channel(), Image: e.BundlePath,
		Catalog: types.NamespacedName{Namespace: e.SourceInfo.Catalog.Namespace, Name: e.SourceInfo.Catalog.Name},
	}
	for _, property := range e.Properties {
		if t, ok := catalog.CapabilityOf(property); ok && t.Type == registry.GVKType {
			pick.Provides = append(pick.Provides, schema.GroupVersionKind{Group: t.Group, Version: t.Version, Kind: t.Name})
		}
	}
	slices.SortFunc(pick.Provides, func(a, b schema.GroupVersionKind) int {
		return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.Version, b.Version), strings.Compare(a.Kind, b.Kind))
	})
	pick.Provides = slices.Compact(pick.Provides)
	if d := e.SourceInfo.Deprecations; d != nil {
		for _, notice := range []*api.Deprecation{d.Package, d.Channel, d.Bundle} {
			if notice != nil {
				pick.Deprecations = append(pick.Deprecations, text.Truncate(notice.Message, maxText))
			}
		}
	}
	return pick
}
