package resolver

import (
	"cmp"
	"context"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"
	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/operator-framework/operator-registry/pkg/registry"

	"github.com/subgate/subgate/internal/olm/catalog"
)

// visibleCatalogs answers questions about the visible catalogs for one resolution, and remembers the answers.
type visibleCatalogs struct {
	ctx      context.Context
	ns       *namespace
	limits   limits
	searches *lru.Cache[key, searched]

	packages     map[packageKey]*packageEntries
	parsed       map[[2]string]*requirement // nil for one that does not parse
	suppliers    map[*requirement][]*packageEntries
	matches      map[*requirement][]*cache.Entry
	capabilities map[*cache.Entry][]catalog.Capability
	apis         map[*api.Property]catalog.Capability
}

func newVisibleCatalogs(ctx context.Context, ns *namespace, b *budget) *visibleCatalogs {
	return &visibleCatalogs{
		ctx: ctx, ns: ns, limits: b.limits, searches: b.searches,
		packages:     map[packageKey]*packageEntries{},
		parsed:       map[[2]string]*requirement{},
		suppliers:    map[*requirement][]*packageEntries{},
		matches:      map[*requirement][]*cache.Entry{},
		capabilities: map[*cache.Entry][]catalog.Capability{},
		apis:         map[*api.Property]catalog.Capability{},
	}
}

func sourceKey(index *catalog.Index) cache.SourceKey {
	return cache.SourceKey{Name: index.Key().Name, Namespace: index.Key().Namespace}
}

func (w *visibleCatalogs) catalog(key cache.SourceKey) Catalog {
	for _, c := range w.ns.catalogs {
		if sourceKey(c.Index) == key {
			return c
		}
	}
	return Catalog{}
}

// Priority makes this OLM's cache.SourcePriorityProvider.
func (w *visibleCatalogs) Priority(key cache.SourceKey) int { return w.catalog(key).Priority }

func (w *visibleCatalogs) packageEntries(index *catalog.Index, pkg string) *packageEntries {
	key := packageKey{index, pkg}
	if w.packages[key] == nil {
		w.packages[key] = newPackageEntries(key)
	}
	return w.packages[key]
}

// namesakes returns the packages whose bundles OLM counts as of a package: its own, and any that claim to be in a property.
func (w *visibleCatalogs) namesakes(index *catalog.Index, pkg string) []*packageEntries {
	var packages []*packageEntries
	for _, name := range index.Providers(catalog.PackageCapability(pkg)) {
		packages = append(packages, w.packageEntries(index, name))
	}
	return packages
}

// requirements returns an entry's dependencies in OLM's order, and whether all of them parse.
func (w *visibleCatalogs) requirements(e *cache.Entry) (all []*requirement, ok bool) {
	ok = true
	for _, p := range e.Properties {
		if !isRequirement(p) {
			continue
		}
		if r := w.parse(p); r == nil {
			ok = false
		} else {
			all = append(all, r)
		}
	}
	return all, ok
}

func (w *visibleCatalogs) parse(p *api.Property) *requirement {
	key := [2]string{p.Type, p.Value}
	r, known := w.parsed[key]
	if !known {
		checkDeadline(w.ctx)
		var err error
		r, err = requirementParsers[p.Type]([]byte(p.Value))
		if err != nil {
			r = nil
		}
		w.parsed[key] = r
	}
	return r
}

func (w *visibleCatalogs) meets(e *cache.Entry, r *requirement) bool {
	checkDeadline(w.ctx)
	return r.Test(e)
}

// suppliersOf returns the packages that may hold a match for r. No other does.
func (w *visibleCatalogs) suppliersOf(r *requirement) []*packageEntries {
	suppliers, known := w.suppliers[r]
	if known {
		return suppliers
	}
	for _, c := range w.ns.catalogs {
		var packages []string
		if r.anywhere {
			packages = slices.DeleteFunc(slices.Clone(c.Index.Packages()), func(pkg string) bool {
				return !slices.ContainsFunc(c.Index.Entries(pkg), func(e *cache.Entry) bool { return w.meets(e, r) })
			})
		} else {
			for _, capability := range r.capabilities {
				packages = append(packages, c.Index.Providers(capability)...)
			}
			slices.Sort(packages)
		}
		for _, pkg := range slices.Compact(packages) {
			suppliers = append(suppliers, w.packageEntries(c.Index, pkg))
		}
	}
	w.suppliers[r] = suppliers
	return suppliers
}

// offers returns the catalog entries that OLM would consider for r, in no order across channels.
func (w *visibleCatalogs) offers(r *requirement) []*cache.Entry {
	entries, known := w.matches[r]
	if known {
		return entries
	}
	for _, s := range w.suppliersOf(r) {
		for _, c := range s.channels {
			for _, e := range c.order {
				if w.meets(e, r) {
					entries = append(entries, e)
				}
			}
		}
	}
	w.matches[r] = entries
	return entries
}

// rankedOffers returns offers in OLM's order of preference for a dependent from the given catalog.
func (w *visibleCatalogs) rankedOffers(r *requirement, from cache.SourceKey) []*cache.Entry {
	entries := slices.Clone(w.offers(r))
	slices.SortStableFunc(entries, func(a, b *cache.Entry) int {
		x, y := a.SourceInfo.Catalog, b.SourceInfo.Catalog
		if x == y {
			return channelOrder(a, b)
		}
		return cmp.Or(
			trueFirst(x == from, y == from),
			cmp.Compare(w.Priority(y), w.Priority(x)),
			trueFirst(x.Namespace == w.ns.name, y.Namespace == w.ns.name),
			strings.Compare(x.Name, y.Name),
		)
	})
	return entries
}

// exclusiveCapabilities returns what only one bundle in a namespace may have: its package, then its APIs.
func (w *visibleCatalogs) exclusiveCapabilities(e *cache.Entry) []catalog.Capability {
	capabilities, known := w.capabilities[e]
	if known {
		return capabilities
	}
	if e.Package() != "" {
		capabilities = append(capabilities, catalog.PackageCapability(e.Package()))
	}
	for _, p := range e.Properties {
		if p.Type == registry.GVKType && w.api(p) != (catalog.Capability{}) {
			capabilities = append(capabilities, w.api(p))
		}
	}
	w.capabilities[e] = capabilities
	return capabilities
}

// api parses each property once, since the versions of a package share them.
func (w *visibleCatalogs) api(p *api.Property) catalog.Capability {
	if _, known := w.apis[p]; !known {
		if capability, ok := catalog.CapabilityOf(p); ok {
			w.apis[p] = capability
		}
	}
	return w.apis[p]
}

func isInstalled(e *cache.Entry) bool { return e.SourceInfo.Catalog.Virtual() }

func isProhibited(e *cache.Entry) bool {
	return slices.ContainsFunc(e.Properties, func(p *api.Property) bool { return p.Type == registry.DeprecatedType })
}
