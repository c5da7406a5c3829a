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
	providers    map[Capability][]string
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

// Providers returns the sorted names of the packages in which some bundle has the capability.
func (x *Index) Providers(t Capability) []string { return x.providers[t] }

// Capability is something that a bundle can be required by: its package, an API or a label.
type Capability struct {
	// Type is the type of the property that declares it.
	Type string
	// Name is the package, the label or the API's kind.
	Name           string
	Group, Version string
}

// PackageCapability is the capability of belonging to a package.
func PackageCapability(name string) Capability {
	return Capability{Type: registry.PackageType, Name: name}
}

// LabelCapability is the capability of having an olm.label.
func LabelCapability(label string) Capability {
	return Capability{Type: registry.LabelType, Name: label}
}

// APICapability is the capability of providing an API.
func APICapability(group, version, kind string) Capability {
	return Capability{Type: registry.GVKType, Name: kind, Group: group, Version: version}
}

// CapabilityOf returns the capability that a property declares. Like OLM, it ignores a property that does not parse.
func CapabilityOf(p *api.Property) (Capability, bool) {
	switch p.Type {
	case registry.PackageType:
		var v registry.PackageProperty
		err := json.Unmarshal([]byte(p.Value), &v)
		return PackageCapability(v.PackageName), err == nil
	case registry.GVKType:
		var v registry.GVKProperty
		err := json.Unmarshal([]byte(p.Value), &v)
		return APICapability(v.Group, v.Version, v.Kind), err == nil
	case registry.LabelType:
		var v registry.LabelProperty
		err := json.Unmarshal([]byte(p.Value), &v)
		return LabelCapability(v.Label), err == nil
	}
	return Capability{}, false
}
