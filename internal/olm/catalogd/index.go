// Package catalogd reads the catalogs of OLM v1, and picks a bundle from them as its manager does.
package catalogd

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-registry/alpha/declcfg"
	"github.com/operator-framework/operator-registry/alpha/property"

	"github.com/subgate/subgate/internal/facts"
)

// Index is what resolution reads of one catalog. It never changes.
type Index struct {
	packages map[string]*catalogPackage
}

type catalogPackage struct {
	defaultChannel string
	channels       []channel
	bundles        []Bundle
	deprecations   []deprecation
}

type channel struct {
	name    string
	entries []entry
}

type entry struct {
	Name, Replaces, SkipRange string
	Skips                     []string
}

type deprecation struct {
	Reference struct{ Schema, Name string }
	Message   string
}

// Bundle is one of a catalog's.
type Bundle struct {
	Name, Version, Image string
	// rare is nil for most bundles.
	*rare
}

type rare struct {
	requires     []string
	maxOpenShift string
	related      []operators.RelatedImage
}

// Requires words the bundle's dependencies.
func (b *Bundle) Requires() []string { return cmp.Or(b.rare, &rare{}).requires }

// MaxOpenShift returns its olm.maxOpenShiftVersion, or "".
func (b *Bundle) MaxOpenShift() string { return cmp.Or(b.rare, &rare{}).maxOpenShift }

// RelatedImages returns those that the catalog lists, if the index was asked to keep them.
func (b *Bundle) RelatedImages() []operators.RelatedImage { return cmp.Or(b.rare, &rare{}).related }

// Packages returns the names, in no order.
func (x *Index) Packages() []string { return slices.Collect(maps.Keys(x.packages)) }

// Offers reports whether the catalog has a bundle of the package.
func (x *Index) Offers(pkg string) bool {
	return x.packages[pkg] != nil && len(x.packages[pkg].bundles) > 0
}

// The limits of one catalog.
const (
	maxDocumentBytes = 32 << 20
	maxIndexBytes    = 64 << 20
)

// document has the fields of every schema that are read.
type document struct {
	Schema, Package, Name, Image, DefaultChannel string
	Entries                                      json.RawMessage
	RelatedImages                                json.RawMessage
	Properties                                   []struct {
		Type  string
		Value smallValue
	}
}

// smallValue drops a property's value that is too large to be one that is read. Such values are nine tenths of a catalog.
type smallValue []byte

func (v *smallValue) UnmarshalJSON(raw []byte) error {
	if len(raw) <= 1<<10 {
		*v = bytes.Clone(raw)
	}
	return nil
}

type builder struct {
	Index
	withRelated bool
	size        int
	// strings lets the entries of all channels share a name with its bundle.
	strings map[string]string
}

// Read indexes a file-based catalog that has one JSON document a line.
func Read(lines io.Reader, withRelatedImages bool) (*Index, error) {
	b := &builder{Index: Index{packages: map[string]*catalogPackage{}}, withRelated: withRelatedImages, strings: map[string]string{}}
	scanner := bufio.NewScanner(lines)
	scanner.Buffer(nil, maxDocumentBytes)
	for line := 1; scanner.Scan(); line++ {
		// A reply that breaks off ends in half a document, and that is not the cause.
		if err := b.add(scanner.Bytes()); err != nil && scanner.Err() == nil {
			return nil, fmt.Errorf("line %d: %w", line, err)
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("a document is over the limit of %d MiB", maxDocumentBytes>>20)
	} else if scanner.Err() != nil {
		return nil, scanner.Err()
	}
	for _, p := range b.packages {
		p.bundles = slices.Clone(p.bundles) // without spare capacity
	}
	return &Index{b.packages}, nil
}

func (b *builder) shared(s string) string {
	if _, known := b.strings[s]; !known {
		b.strings[s] = s
		b.size += len(s)
	}
	b.size += 16
	return b.strings[s]
}

func (b *builder) of(name string) *catalogPackage {
	if b.packages[name] == nil {
		b.packages[b.shared(name)] = &catalogPackage{}
		b.size += 128
	}
	return b.packages[name]
}

func (b *builder) add(line []byte) error {
	var d document
	if len(bytes.TrimSpace(line)) == 0 {
		return nil
	}
	// Other schemas may give the same fields any type.
	if err := json.Unmarshal(line, &d); err != nil && (d.Schema == "" || strings.HasPrefix(d.Schema, "olm.")) {
		return err
	}
	var err error
	switch d.Schema {
	case declcfg.SchemaPackage:
		b.of(d.Name).defaultChannel = b.shared(d.DefaultChannel)
	case declcfg.SchemaChannel:
		err = b.addChannel(&d)
	case declcfg.SchemaBundle:
		err = b.addBundle(&d)
	case declcfg.SchemaDeprecation:
		b.size += len(d.Entries)
		err = decode(d.Entries, &b.of(d.Package).deprecations)
	}
	if b.size > maxIndexBytes {
		return fmt.Errorf("its index is over the limit of %d MiB", maxIndexBytes>>20)
	}
	return err
}

func decode(raw []byte, into any) error {
	if len(raw) == 0 {
		return nil
	}
	return json.Unmarshal(raw, into)
}

func (b *builder) addChannel(d *document) error {
	var entries []entry
	err := decode(d.Entries, &entries)
	for i := range entries {
		e := &entries[i]
		e.Name, e.Replaces, e.SkipRange, e.Skips = b.shared(e.Name), b.shared(e.Replaces), b.shared(e.SkipRange), slices.Clone(e.Skips)
		for j := range e.Skips {
			e.Skips[j] = b.shared(e.Skips[j])
		}
	}
	p := b.of(d.Package)
	p.channels = append(p.channels, channel{b.shared(d.Name), slices.Clone(entries)})
	return err
}

func (b *builder) addBundle(d *document) error {
	bundle := Bundle{Name: b.shared(d.Name), Image: b.shared(d.Image)}
	var more rare
	for _, p := range d.Properties {
		var value struct{ PackageName, Version, Group, Kind string }
		switch p.Type {
		case property.TypePackage:
			_ = json.Unmarshal(p.Value, &value) // a bundle without a version is picked last
			bundle.Version = b.shared(value.Version)
		case property.TypePackageRequired, property.TypeGVKRequired:
			_ = json.Unmarshal(p.Value, &value) // the type alone decides
			more.requires = append(more.requires, b.shared(cmp.Or(value.PackageName, value.Kind+"."+value.Group)))
		case property.TypeConstraint:
			more.requires = append(more.requires, b.shared("an "+property.TypeConstraint))
		case facts.MaxOpenShiftProperty:
			more.maxOpenShift = b.shared(strings.Trim(string(p.Value), `"`))
		}
	}
	if b.withRelated {
		if err := decode(d.RelatedImages, &more.related); err != nil {
			return err
		}
	}
	if len(more.requires)+len(more.related) > 0 || more.maxOpenShift != "" {
		bundle.rare = &more
	}
	p := b.of(d.Package)
	p.bundles = append(p.bundles, bundle)
	return nil
}
