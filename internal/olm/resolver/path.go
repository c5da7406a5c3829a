package resolver

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/projection"
	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/operator-framework/operator-registry/pkg/registry"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalog"
)

// Find returns a catalog's bundle of that name, from the given channel if that has it. An empty package means any.
func Find(index *catalog.Index, pkg, channel, name string) (hop facts.Hop, found bool) {
	packages := []string{pkg}
	if pkg == "" {
		packages = index.Packages()
	}
	for _, pkg := range packages {
		for _, e := range index.Entries(pkg) {
			if e.Name == name && (!found || e.Channel() == channel) {
				hop, found = hopTo(e), true
			}
		}
	}
	return hop, found
}

// Path follows the upgrades that OLM would take one after another, if nothing but the edges decided.
// An empty channel means all of them, the default first.
func Path(index *catalog.Index, pkg, channelName, from string, version semver.Version) facts.Path {
	all := newPackageEntries(packageKey{index, pkg}).channels
	channels := slices.DeleteFunc(slices.Clone(all), func(c channel) bool { return channelName != "" && c.name != channelName })
	path, seen := facts.Path{From: from, Version: version.String()}, map[string]bool{from: true}
	for name, version := from, version; ; {
		e := nextAfter(channels, name, version)
		if e == nil || seen[e.Name] {
			break
		}
		hop := hopTo(e)
		hop.Replaces = name
		path.Hops, seen[e.Name] = append(path.Hops, hop), true
		name, version = e.Name, ptr.Deref(e.Version, semver.Version{})
	}
	if len(path.Hops) > 0 || len(channels) == 0 || slices.ContainsFunc(channels, func(c channel) bool { return c.order[0].Name == from }) {
		return path
	}
	path.Head, path.Oldest = channels[0].order[0].Name, channels[0].order[len(channels[0].order)-1].Name
	for _, e := range index.Entries(pkg) {
		if e.Replaces == from && e.Channel() == channels[0].name {
			path.Skipped = e.Name
		}
	}
	for _, c := range all {
		// A channel that ends at this version may yet go on, unless the publisher has carried on in the other one.
		if nextAfter([]channel{c}, from, version) != nil || (c.order[0].Name == from && path.Skipped == "") {
			path.Channels = append(path.Channels, c.name)
		}
	}
	return path
}

// Elsewhere returns the upgrades from a version in each of a package's channels but one.
func Elsewhere(index *catalog.Index, pkg, except, from string, version semver.Version) (hops []facts.Hop) {
	for _, c := range newPackageEntries(packageKey{index, pkg}).channels {
		if c.name != except {
			hops = append(hops, Path(index, pkg, c.name, from, version).Hops...)
		}
	}
	return hops
}

// DefaultChannel returns a package's, or "".
func DefaultChannel(index *catalog.Index, pkg string) string {
	for _, e := range index.Entries(pkg) {
		if e.SourceInfo.DefaultChannel {
			return e.Channel()
		}
	}
	return ""
}

// nextAfter returns the entry nearest the head that replaces or skips a version.
func nextAfter(channels []channel, name string, version semver.Version) *cache.Entry {
	upgrades := cache.Or(cache.SkipRangeIncludesPredicate(version), cache.ReplacesPredicate(name))
	for _, c := range channels {
		if at := slices.IndexFunc(c.order, func(e *cache.Entry) bool { return e.Name != name && upgrades.Test(e) }); at >= 0 {
			return c.order[at]
		}
	}
	return nil
}

func hopTo(e *cache.Entry) facts.Hop {
	return facts.Hop{Pick: describe(e), Version: ptr.Deref(e.Version, semver.Version{}).String(), MaxOpenShift: maxOpenShift(e.Properties)}
}

// MaxOpenShift returns an installed CSV's olm.maxOpenShiftVersion, or "".
func MaxOpenShift(csv *operators.ClusterServiceVersion) string {
	properties, _ := projection.PropertyListFromPropertiesAnnotation(csv.Annotations[projection.PropertiesAnnotationKey])
	return maxOpenShift(properties)
}

func maxOpenShift(properties []*api.Property) string {
	for _, p := range properties {
		if p.Type == facts.MaxOpenShiftProperty {
			return strings.Trim(p.Value, `"`)
		}
	}
	return ""
}

// AsInstalled makes up the CSV that OLM would have installed under that name, for a Subscription that was exported without it.
// If the catalog no longer has the bundle, all that is known is the package and the version in its name.
func AsInstalled(index *catalog.Index, pkg, name string) (csv *operators.ClusterServiceVersion, listed bool, err error) {
	csv = &operators.ClusterServiceVersion{ObjectMeta: metav1.ObjectMeta{Name: name}}
	csv.Status.Phase = operators.CSVPhaseSucceeded
	var properties []*api.Property
	if entries := cache.Filter(index.Entries(pkg), cache.CSVNamePredicate(name)); len(entries) > 0 {
		listed, properties, csv.Spec.Version.Version = true, entries[0].Properties, ptr.Deref(entries[0].Version, semver.Version{})
	} else {
		_, version, _ := strings.Cut(name, ".")
		csv.Spec.Version.Version, err = semver.ParseTolerant(version)
		if err != nil {
			return nil, false, fmt.Errorf("the version of %s is in neither the catalog nor its name; export its ClusterServiceVersion too", name)
		}
		value, _ := json.Marshal(registry.PackageProperty{PackageName: pkg, Version: csv.Spec.Version.String()}) // two strings
		properties = []*api.Property{{Type: registry.PackageType, Value: string(value)}}
	}
	annotation, err := projection.PropertiesAnnotationFromPropertyList(properties)
	csv.Annotations = map[string]string{projection.PropertiesAnnotationKey: annotation}
	return csv, listed, err
}
