package resolver

import (
	"cmp"
	"slices"
	"strings"

	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"
	"github.com/operator-framework/operator-registry/pkg/api"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/facts"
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

	for queue := []*cache.Entry{root}; len(queue) > 0 && queue[0] != nil; queue = queue[1:] {
		requirements, _ := p.requirements(queue[0])
		for _, r := range requirements {
			// What is installed already meets it, whether or not a neighbour's upgrade goes well.
			if len(p.installedOffers(r)) > 0 {
				continue
			}
			// One provider is enough, so a neighbour's bundle that would also do is not needed.
			i := slices.IndexFunc(entries, func(e *cache.Entry) bool {
				return p.meets(e, r) && picks[slices.Index(entries, e)].Reason != facts.ForNeighbour
			})
			if i < 0 {
				if i = slices.IndexFunc(entries, r.Test); i >= 0 {
					picks[i].Reason = facts.Dependency
					queue = append(queue, entries[i])
				}
			}
		}
	}
	slices.SortStableFunc(picks, func(a, b facts.Pick) int {
		return cmp.Or(trueFirst(a.Reason == facts.Subscribed, b.Reason == facts.Subscribed), trueFirst(a.Reason == facts.Dependency, b.Reason == facts.Dependency))
	})
	return picks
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
	for key := range e.ProvidedAPIs {
		pick.Provides = append(pick.Provides, schema.GroupVersionKind{Group: key.Group, Version: key.Version, Kind: key.Kind})
	}
	slices.SortFunc(pick.Provides, func(a, b schema.GroupVersionKind) int {
		return cmp.Or(strings.Compare(a.Group, b.Group), strings.Compare(a.Version, b.Version), strings.Compare(a.Kind, b.Kind))
	})
	if d := e.SourceInfo.Deprecations; d != nil {
		for _, notice := range []*api.Deprecation{d.Package, d.Channel, d.Bundle} {
			if notice != nil {
				pick.Deprecations = append(pick.Deprecations, text.Truncate(notice.Message, maxText))
			}
		}
	}
	return pick
}
