package catalog

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"
	"github.com/operator-framework/operator-registry/pkg/api"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/types"
)

// Heap bytes taken by each kind of thing that an index keeps, apart from its text.
const (
	entryCost    = 360
	propertyCost = 96
	mapItemCost  = 128
	pointerCost  = 8
	stringCost   = 16
	// OLM compiles a skipRange into closures, which are far larger than its text.
	skipRangeFactor = 24
)

// builder makes an Index. Bundles of one package repeat nearly all of each other, so it keeps each distinct part once.
type builder struct {
	index    *Index
	packages map[string]*api.Package
	hashes   []Digest

	strings    map[string]string
	properties map[[2]string]sharedProperty
	origins    map[origin]*cache.OperatorSourceInfo
	provides   map[provision]struct{}
	repos      map[string]struct{}
}

type sharedProperty struct {
	property *api.Property
	// pkg is the last package that was seen to have it.
	pkg string
}

type origin struct{ pkg, channel, bundleNotice string }

type provision struct {
	capability Capability
	pkg        string
}

func newBuilder(key types.NamespacedName, tenant bool) *builder {
	return &builder{
		index: &Index{
			key: key, tenant: tenant,
			entries: map[string][]*cache.Entry{}, providers: map[Capability][]string{}, served: map[string]Digest{},
		},
		packages:   map[string]*api.Package{},
		strings:    map[string]string{},
		properties: map[[2]string]sharedProperty{},
		origins:    map[origin]*cache.OperatorSourceInfo{},
		provides:   map[provision]struct{}{},
		repos:      map[string]struct{}{},
	}
}

// NewIndex indexes a catalog that is already in memory, given its replies to GetPackage and ListBundles.
func NewIndex(key types.NamespacedName, tenant bool, packages []*api.Package, bundles []*api.Bundle) (*Index, error) {
	b := newBuilder(key, tenant)
	for _, p := range packages {
		b.addPackage(p)
	}
	if err := b.add(bundles); err != nil {
		return nil, err
	}
	return b.finish(), nil
}

func (b *builder) addPackage(p *api.Package) {
	digest := packageDigest(p)
	b.packages[p.Name] = p
	b.index.served[b.text(p.Name)] = digest
	b.hashes = append(b.hashes, digest)
	b.index.size += int64(3*mapItemCost + len(p.Channels)*propertyCost + proto.Size(p))
}

func (b *builder) add(bundles []*api.Bundle) error {
	for _, bundle := range bundles {
		if b.packages[bundle.PackageName] == nil {
			return errNonsense
		}
		b.hashes = append(b.hashes, digestOf(bundle))
		b.index.size += int64(len(bundle.SkipRange) * skipRangeFactor)
	}
	entries, err := converter.convert(bundles, b.packages)
	if err != nil {
		return err
	}
	for _, e := range entries {
		b.keep(e)
	}
	return nil
}

func (b *builder) keep(e *cache.Entry) {
	// The resolver reads none of these: it takes the APIs from the properties.
	e.Bundle, e.ProvidedAPIs, e.RequiredAPIs = nil, nil, nil
	e.Name, e.Replaces, e.BundlePath = b.text(e.Name), b.text(e.Replaces), b.text(e.BundlePath)
	e.SourceInfo = b.origin(e.SourceInfo)
	for i, skip := range e.Skips {
		e.Skips[i] = b.text(skip)
	}

	pkg := e.Package()
	b.provide(PackageCapability(pkg), pkg)
	properties := make([]*api.Property, len(e.Properties))
	for i, p := range e.Properties {
		properties[i] = b.property(p, pkg)
	}
	e.Properties = properties

	if repo, _, _ := strings.Cut(e.BundlePath, "@"); repo != "" {
		b.repos[repo] = struct{}{}
	}
	b.index.entries[pkg] = append(b.index.entries[pkg], e)
	b.index.size += int64(entryCost + len(properties)*pointerCost + cap(e.Skips)*stringCost)
	if v := e.Version; v != nil && len(v.Pre)+len(v.Build) > 0 {
		b.index.size += int64(len(v.String()) * stringCost)
	}
}

func (b *builder) text(s string) string {
	if known, ok := b.strings[s]; ok {
		return known
	}
	b.strings[s] = s
	b.index.size += int64(len(s) + stringCost)
	return s
}

// property returns the shared copy of a package's property, and notes the capability that it declares.
func (b *builder) property(p *api.Property, pkg string) *api.Property {
	shared, known := b.properties[[2]string{p.Type, p.Value}]
	if !known {
		shared.property = &api.Property{Type: b.text(p.Type), Value: p.Value}
		b.index.size += int64(propertyCost + len(p.Value))
	}
	if shared.pkg != pkg {
		if capability, ok := CapabilityOf(p); ok {
			b.provide(capability, pkg)
		}
		b.properties[[2]string{shared.property.Type, shared.property.Value}] = sharedProperty{shared.property, pkg}
	}
	return shared.property
}

func (b *builder) origin(info *cache.OperatorSourceInfo) *cache.OperatorSourceInfo {
	key := origin{pkg: b.text(info.Package), channel: b.text(info.Channel)}
	notices := cmp.Or(info.Deprecations, &cache.Deprecations{})
	key.bundleNotice = notices.Bundle.GetMessage()
	if known, ok := b.origins[key]; ok {
		return known
	}
	info.Package, info.Channel = key.pkg, key.channel
	info.Catalog = cache.SourceKey{Name: b.index.key.Name, Namespace: b.index.key.Namespace}
	b.origins[key] = info
	b.index.size += int64(mapItemCost + len(key.bundleNotice) + len(notices.Package.GetMessage()) + len(notices.Channel.GetMessage()))
	return info
}

func (b *builder) provide(t Capability, pkg string) {
	if _, ok := b.provides[provision{t, pkg}]; ok {
		return
	}
	b.provides[provision{t, pkg}] = struct{}{}
	b.index.providers[t] = append(b.index.providers[t], pkg)
	b.index.size += int64(mapItemCost + len(t.Name) + len(t.Group) + len(t.Version))
}

// finish sorts everything, because a server lists its bundles in no fixed order.
func (b *builder) finish() *Index {
	x := b.index
	x.names = slices.Sorted(maps.Keys(x.entries))
	for _, entries := range x.entries {
		slices.SortStableFunc(entries, func(a, b *cache.Entry) int {
			return cmp.Or(strings.Compare(a.Channel(), b.Channel()), strings.Compare(a.Name, b.Name))
		})
	}
	for _, packages := range x.providers {
		slices.Sort(packages)
	}

	hosts := map[string]struct{}{}
	for repo := range b.repos {
		if name, err := reference.ParseNormalizedNamed(repo); err == nil {
			hosts[reference.Domain(name)] = struct{}{}
		}
	}
	x.hosts = slices.Sorted(maps.Keys(hosts))

	slices.SortFunc(b.hashes, func(a, b Digest) int { return bytes.Compare(a[:], b[:]) })
	sum := sha256.New()
	sum.Write([]byte(x.key.String() + "\n"))
	for i := range b.hashes {
		sum.Write(b.hashes[i][:])
	}
	sum.Sum(x.digest[:0])
	return x
}

func packageDigest(p *api.Package) Digest {
	slices.SortFunc(p.Channels, func(a, b *api.Channel) int { return strings.Compare(a.Name, b.Name) })
	return digestOf(p)
}

func digestOf(m proto.Message) Digest {
	// Only invalid UTF-8 fails to encode, and that would have failed to decode.
	wire, _ := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	return sha256.Sum256(wire)
}
