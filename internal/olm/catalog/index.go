package catalog

import (
	"encoding/json"

	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"
	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/operator-framework/operator-registry/pkg/registry"
	"k8s.io/apimachinery/pkg/types"
)

// Index is one catalog's content, as OLM's resolver reads it. Nothing that it returns may be changed.
type Index struct {
	key    types.NamespacedName
	tenant bool
	digest Digest
	size   int64

	names, hosts []string
	entries      map[string][]*cache.Entry
	providers    map[Trait][]string
	// served holds a hash of each GetPackage reply, to compare with the live catalog.
	served map[string]Digest
}

// Digest identifies content.
type Digest [32]byte

// Key returns the CatalogSource's namespace and name.
func (x *Index) Key() types.NamespacedName { return x.key }

// Tenant reports whether the catalog is outside the global namespace.
func (x *Index) Tenant() bool { return x.tenant }

// Digest is the same for two indexes only if they have the same key and content.
func (x *Index) Digest() Digest { return x.digest }

// Packages returns the package names, sorted.
func (x *Index) Packages() []string { return x.names }

// BundleHosts returns the registry hosts of the bundle images, sorted.
func (x *Index) BundleHosts() []string { return x.hosts }

// Entries returns a package's channel entries, sorted by channel and name.
func (x *Index) Entries(pkg string) []*cache.Entry { return x.entries[pkg] }

// Providers returns the sorted names of the packages in which some bundle has the trait.
func (x *Index) Providers(t Trait) []string { return x.providers[t] }

// Trait is something that a bundle can be required by: its package, an API or a label.
type Trait struct {
	// Type is the type of the property that declares it.
	Type string
	// Name is the package, the label or the API's kind.
	Name           string
	Group, Version string
}

// PackageTrait is the trait of belonging to a package.
func PackageTrait(name string) Trait { return Trait{Type: registry.PackageType, Name: name} }

// LabelTrait is the trait of having an olm.label.
func LabelTrait(label string) Trait { return Trait{Type: registry.LabelType, Name: label} }

// APITrait is the trait of providing an API.
func APITrait(group, version, kind string) Trait {
	return Trait{Type: registry.GVKType, Name: kind, Group: group, Version: version}
}

// TraitOf returns the trait that a property declares. Like OLM, it ignores a property that does not parse.
func TraitOf(p *api.Property) (Trait, bool) {
	switch p.Type {
	case registry.PackageType:
		var v registry.PackageProperty
		err := json.Unmarshal([]byte(p.Value), &v)
		return PackageTrait(v.PackageName), err == nil
	case registry.GVKType:
		var v registry.GVKProperty
		err := json.Unmarshal([]byte(p.Value), &v)
		return APITrait(v.Group, v.Version, v.Kind), err == nil
	case registry.LabelType:
		var v registry.LabelProperty
		err := json.Unmarshal([]byte(p.Value), &v)
		return LabelTrait(v.Label), err == nil
	}
	return Trait{}, false
}
