package cluster

import (
	"context"
	"errors"
	"time"

	packages "github.com/operator-framework/operator-lifecycle-manager/pkg/package-server/apis/operators/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
)

// Packages asks OLM's package server about a catalog that the gate cannot reach.
type Packages struct {
	live  client.Reader
	found *memo.Cache[packageKey, facts.PackageListing]
}

type packageKey struct {
	catalog types.NamespacedName
	name    string
}

// NewPackages reads from live.
func NewPackages(live client.Reader, work *memo.Group) *Packages {
	return &Packages{live, memo.NewCache[packageKey, facts.PackageListing]("package", work, 2<<20)}
}

// Listing returns what is listed of a package, as read no earlier than since.
func (p *Packages) Listing(ctx context.Context, catalog types.NamespacedName, name string, since time.Time) (facts.PackageListing, error) {
	return p.found.Get(ctx, packageKey{catalog, name}, since, func(ctx context.Context) memo.Answer[facts.PackageListing] {
		listing, err := p.read(ctx, catalog, name)
		answer := keep(listing, err)
		answer.Bytes = 64 * (len(listing.Channels) + len(listing.Heads) + len(listing.Others))
		return answer
	})
}

func (p *Packages) read(ctx context.Context, catalog types.NamespacedName, name string) (listing facts.PackageListing, err error) {
	// A get would give the package of that name from any one catalog.
	inCatalog := []client.ListOption{client.InNamespace(catalog.Namespace), client.MatchingLabels{"catalog": catalog.Name, "catalog-namespace": catalog.Namespace}}
	var manifests packages.PackageManifestList
	if err := p.live.List(ctx, &manifests, append(inCatalog, client.MatchingFields{metav1.ObjectNameField: name})...); err != nil {
		return listing, err
	}
	listing.Heads = map[string]string{}
	for i := range manifests.Items {
		status := &manifests.Items[i].Status
		for _, channel := range status.Channels {
			listing.Channels, listing.Heads[channel.Name] = append(listing.Channels, channel.Name), channel.CurrentCSV
		}
		listing.Heads[""] = listing.Heads[status.DefaultChannel]
	}
	if len(listing.Channels) > 0 {
		return listing, nil
	}
	var all metav1.PartialObjectMetadataList
	all.SetGroupVersionKind(packages.SchemeGroupVersion.WithKind("PackageManifestList"))
	err = p.live.List(ctx, &all, inCatalog...)
	if err == nil && len(all.Items) == 0 {
		err = errors.New("OLM's package server lists nothing of that catalog yet")
	}
	for i := range all.Items {
		listing.Others = append(listing.Others, all.Items[i].Name)
	}
	return listing, err
}
