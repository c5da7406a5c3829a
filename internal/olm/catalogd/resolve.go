package catalogd

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	ranges "github.com/Masterminds/semver/v3"
	"github.com/blang/semver/v4"
	"github.com/operator-framework/operator-registry/alpha/declcfg"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
)

// Catalog is one that an extension selects.
type Catalog struct {
	*Index
	Name     string
	Priority int32
}

// Choice is a bundle with the catalog that it is from.
type Choice struct {
	*Bundle
	Catalog Catalog
	// OtherBuild names a bundle that differs only in build metadata, and that would have done as well.
	OtherBuild string
	pkg        *catalogPackage
}

// query is a filter, ready to be applied.
type query struct {
	*extensions.Filter
	// versions is nil if any will do.
	versions *ranges.Constraints
	// from has no name if any bundle may be next.
	from extensions.Bundle
}

// Resolve picks the bundle that OLM v1 installs next, which may be the installed one, or says why there is none.
func Resolve(catalogs []Catalog, filter *extensions.Filter, installed extensions.Bundle) (Choice, *facts.Miss) {
	q := query{Filter: filter}
	_, err := metav1.LabelSelectorAsSelector(filter.Selector)
	if err == nil && filter.Version != "" {
		q.versions, err = ranges.NewConstraint(filter.Version)
	}
	if err != nil {
		return Choice{}, &facts.Miss{Cause: facts.InvalidFilter, Existing: []string{err.Error()}}
	}
	if filter.FollowsEdges() {
		q.from = installed
	}
	var best []Choice
	for _, c := range catalogs {
		if matching := q.matching(c); len(matching) > 0 {
			best = append(best, bestOf(matching))
		}
	}
	if len(best) == 0 {
		return Choice{}, q.explain(catalogs)
	}
	order := func(a, b Choice) int {
		return cmp.Or(deprecatedLast(a, b), cmp.Compare(b.Catalog.Priority, a.Catalog.Priority))
	}
	winner := slices.MinFunc(best, order)
	tie := &facts.Miss{Cause: facts.Tied}
	for _, choice := range best {
		if order(choice, winner) == 0 {
			tie.Existing = append(tie.Existing, choice.Catalog.Name)
		}
	}
	if len(tie.Existing) > 1 {
		return Choice{}, tie
	}
	return winner, nil
}

func bestOf(choices []Choice) Choice {
	best := slices.MinFunc(choices, func(a, b Choice) int { return cmp.Or(deprecatedLast(a, b), highestFirst(a, b)) })
	version, _, rebuilt := strings.Cut(best.Version, "+")
	for _, other := range choices {
		if rebuilt && other.Bundle != best.Bundle && compareVersions(other.Version, version) == 0 && deprecatedLast(other, best) == 0 {
			best.OtherBuild = other.Name
		}
	}
	return best
}

// Onward returns the upgrades that follow a bundle, one after another. OLM v1 takes them without a pause.
func Onward(catalogs []Catalog, filter *extensions.Filter, from Choice) (hops []Choice) {
	for seen := sets.New(from.Name); ; seen.Insert(from.Name) {
		next, miss := Resolve(catalogs, filter, extensions.Bundle{Name: from.Name, Version: from.Version})
		if miss != nil || seen.Has(next.Name) {
			return hops
		}
		hops, from = append(hops, next), next
	}
}

// Find returns a package's bundle of that name from the first catalog that has it.
func Find(catalogs []Catalog, pkg, name string) (Choice, bool) {
	all := query{Filter: &extensions.Filter{PackageName: pkg}}.matching(catalogs...)
	if at := slices.IndexFunc(all, func(c Choice) bool { return c.Name == name }); at >= 0 {
		return all[at], true
	}
	return Choice{}, false
}

func (q query) inChannels(p *catalogPackage) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for _, c := range p.channels {
			for i := 0; i < len(c.entries) && (len(q.Channels) == 0 || slices.Contains(q.Channels, c.name)); i++ {
				if !yield(&c.entries[i]) {
					return
				}
			}
		}
	}
}

// matching returns the bundles that pass every filter.
func (q query) matching(catalogs ...Catalog) (found []Choice) {
	for _, c := range catalogs {
		p := cmp.Or(c.packages[q.PackageName], &catalogPackage{})
		listed, successors := sets.New[string](), sets.New[string]()
		for e := range q.inChannels(p) {
			listed.Insert(e.Name)
			if q.from.Name != "" && e.follows(q.from) {
				successors.Insert(e.Name)
			}
		}
		for i := range p.bundles {
			b := &p.bundles[i]
			reached := q.from.Name == "" || successors.Has(b.Name) || compareBuilds(b.Version, q.from.Version) == 0
			if reached && (len(q.Channels) == 0 || listed.Has(b.Name)) && q.inRange(b.Version) {
				found = append(found, Choice{Bundle: b, Catalog: c, pkg: p})
			}
		}
	}
	return found
}

func (q query) inRange(version string) bool {
	if q.versions == nil {
		return true
	}
	parsed, err := ranges.StrictNewVersion(version)
	return err == nil && q.versions.Check(parsed)
}

func (e *entry) follows(installed extensions.Bundle) bool {
	if e.Replaces == installed.Name || slices.Contains(e.Skips, installed.Name) {
		return true
	}
	skipped, err := semver.ParseRange(e.SkipRange)
	version, _ := semver.Parse(installed.Version) // OLM v1 wrote it
	return e.SkipRange != "" && err == nil && skipped(version)
}

// compareVersions takes one that does not parse for the lowest.
func compareVersions(a, b string) int {
	first, _ := semver.Parse(a)
	second, _ := semver.Parse(b)
	return first.Compare(second)
}

// compareBuilds also orders build metadata as if it were a pre-release, except that none is the lowest.
func compareBuilds(a, b string) int {
	if order := compareVersions(a, b); order != 0 {
		return order
	}
	_, a, _ = strings.Cut(a, "+")
	_, b, _ = strings.Cut(b, "+")
	return compareVersions("1.0.0-"+a, "1.0.0-"+b)
}

func highestFirst(a, b Choice) int { return compareBuilds(b.Version, a.Version) }

func deprecatedLast(a, b Choice) int {
	rank := func(c Choice) int { return min(len(c.notices(declcfg.SchemaBundle, c.Name)), 1) }
	return cmp.Compare(rank(a), rank(b))
}

func (c Choice) notices(schema string, names ...string) (messages []string) {
	for _, d := range c.pkg.deprecations {
		if d.Reference.Schema == schema && slices.Contains(names, d.Reference.Name) {
			messages = append(messages, d.Message)
		}
	}
	return messages
}

// Pick describes the choice for an extension with that filter.
func (c Choice) Pick(filter *extensions.Filter) facts.Pick {
	pick := facts.Pick{
		Name: c.Name, Package: filter.PackageName, Catalog: types.NamespacedName{Name: c.Catalog.Name}, Image: c.Image, Requires: c.Requires(),
		Reason: facts.Subscribed, FirstChoice: true,
		Deprecations: slices.Concat(c.notices(declcfg.SchemaPackage, ""), c.notices(declcfg.SchemaChannel, filter.Channels...), c.notices(declcfg.SchemaBundle, c.Name)),
	}
	for _, name := range c.channels() {
		if (pick.Channel == "" || name == c.pkg.defaultChannel) && (len(filter.Channels) == 0 || slices.Contains(filter.Channels, name)) {
			pick.Channel = name
		}
	}
	return pick
}

// DefaultChannel returns the package's. OLM v1 takes no notice of it.
func (c Choice) DefaultChannel() string { return c.pkg.defaultChannel }

// channels returns those that list the bundle.
func (c Choice) channels() (names []string) {
	for _, channel := range c.pkg.channels {
		if slices.ContainsFunc(channel.entries, func(e entry) bool { return e.Name == c.Name }) {
			names = append(names, channel.name)
		}
	}
	return names
}

// Above reports whether the choice has a higher version than another.
func (c Choice) Above(other Choice) bool { return highestFirst(c, other) < 0 }
