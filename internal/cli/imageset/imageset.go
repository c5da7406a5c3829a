// Package imageset writes oc-mirror v2's ImageSetConfiguration, and finds what one would leave out.
package imageset

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/blang/semver/v4"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/facts"
)

const apiVersion = "mirror.openshift.io/v2alpha1"

// Configuration has the fields that bear on operators.
type Configuration struct {
	metav1.TypeMeta `json:",inline"`
	// elsewhere marks one of another target, which may be meant for another cluster.
	elsewhere bool
	Mirror    struct {
		Operators        []Catalog `json:"operators,omitempty"`
		AdditionalImages []Named   `json:"additionalImages,omitempty"`
	} `json:"mirror"`
}

// Catalog selects from one catalog image. No packages means all.
type Catalog struct {
	Catalog       string    `json:"catalog"`
	TargetCatalog string    `json:"targetCatalog,omitempty"`
	TargetTag     string    `json:"targetTag,omitempty"`
	Full          bool      `json:"full,omitempty"`
	Packages      []Package `json:"packages,omitempty"`
	// These have no bearing on which bundles are mirrored.
	TargetCatalogSourceTemplate string          `json:"targetCatalogSourceTemplate,omitempty"`
	SkipDependencies            bool            `json:"skipDependencies,omitempty"`
	Platforms                   json.RawMessage `json:"platforms,omitempty"`
}

// Package selects from one package. No channels means all.
type Package struct {
	Selection      `json:",inline"`
	DefaultChannel string      `json:"defaultChannel,omitempty"`
	Channels       []Selection `json:"channels,omitempty"`
}

// Selection is a package or a channel with an inclusive range of versions. With no range, only the head is kept.
type Selection struct {
	Name       string `json:"name"`
	MinVersion string `json:"minVersion,omitempty"`
	MaxVersion string `json:"maxVersion,omitempty"`
}

// Named is an image.
type Named struct {
	Name string `json:"name"`
}

// Need is one bundle that a mirror must hold.
type Need struct {
	facts.Pick
	// CatalogImage is the one that was read, and NamedImage the one that the CatalogSource names. Each is empty if it is not known.
	CatalogImage, NamedImage string
	// DefaultChannel is the package's.
	DefaultChannel string
	// Version is nil if the bundle could not be read. Head says that it is known to be its channel's.
	Version *semver.Version
	Head    bool
	// Unlisted are the images that the catalog does not relate to the bundle, which oc-mirror leaves out.
	Unlisted []string
}

// Bundles returns all of a Subscription's bundles whose images were looked up, oldest first.
func Bundles(s *facts.Snapshot) []facts.Bundle {
	bundles := slices.Concat(s.Bundles, s.LaterBundles)
	if s.InstalledBundle != nil {
		return slices.Insert(bundles, 0, *s.InstalledBundle)
	}
	return bundles
}

// Needs lists them for a judgement. images has the catalogs whose CatalogSource does not give their real image, and named what it did give.
func Needs(s *facts.Snapshot, images, named map[types.NamespacedName]string) (needs []Need) {
	for _, b := range Bundles(s) {
		need := Need{Pick: b.Pick, DefaultChannel: b.DefaultChannel}
		image, given := images[b.Catalog]
		need.CatalogImage = image
		if !given && s.Catalog(b.Catalog) != nil {
			need.CatalogImage = s.Catalog(b.Catalog).Source.Spec.Image
		}
		need.NamedImage = cmp.Or(named[b.Catalog], need.CatalogImage)
		if csv := b.CSV(); csv != nil {
			need.Version = &csv.Spec.Version.Version
		}
		if hops := s.Path.Hops; len(hops) > 0 {
			need.Head = b.Name == hops[len(hops)-1].Name
		} else {
			need.Head = s.Path.Head == "" && ((b.Reason == facts.Subscribed && b.FirstChoice) || (b.Reason == facts.Running && len(s.Bundles) == 0))
		}
		for _, image := range b.Images {
			listed := b.Listed != nil && slices.ContainsFunc(b.Listed.Spec.RelatedImages, func(r operators.RelatedImage) bool { return r.Image == image.Reference })
			if !listed && image.Role != facts.BundleImage && image.Status != facts.ImageInvalid {
				need.Unlisted = append(need.Unlisted, image.Reference)
			}
		}
		needs = append(needs, need)
	}
	return needs
}

// For returns the configuration that mirrors all the needs, and from each channel's oldest one on to its head.
func For(needs []Need) (*Configuration, error) {
	c := &Configuration{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: Kind}}
	needs = slices.SortedFunc(slices.Values(needs), func(a, b Need) int {
		return cmp.Or(cmp.Compare(a.CatalogImage, b.CatalogImage), cmp.Compare(a.Package, b.Package), cmp.Compare(a.Channel, b.Channel),
			ptr.Deref(a.Version, semver.Version{}).Compare(ptr.Deref(b.Version, semver.Version{})))
	})
	var images []string
	for _, need := range needs {
		if need.CatalogImage == "" {
			return nil, fmt.Errorf("catalog %s has no image for oc-mirror to read; give it as an image, or add its CatalogSource to the manifests", need.Catalog)
		}
		catalog := last(&c.Mirror.Operators, Catalog{Catalog: need.CatalogImage}, func(c Catalog) string { return c.Catalog })
		// The package's own default channel may not be among those that are kept.
		pkg := last(&catalog.Packages, Package{Selection: Selection{Name: need.Package}, DefaultChannel: need.Channel}, func(p Package) string { return p.Name })
		channel := Selection{Name: need.Channel}
		if !need.Head && need.Version != nil {
			channel.MinVersion = need.Version.String()
		}
		last(&pkg.Channels, channel, func(s Selection) string { return s.Name })
		images = append(images, need.Unlisted...)
	}
	for _, image := range slices.Compact(slices.Sorted(slices.Values(images))) {
		c.Mirror.AdditionalImages = append(c.Mirror.AdditionalImages, Named{image})
	}
	return c, nil
}

// last returns the list's last entry, after adding entry unless that has the same name.
func last[T any](list *[]T, entry T, name func(T) string) *T {
	if len(*list) == 0 || name((*list)[len(*list)-1]) != name(entry) {
		*list = append(*list, entry)
	}
	return &(*list)[len(*list)-1]
}
