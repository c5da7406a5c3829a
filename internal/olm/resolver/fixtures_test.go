package resolver

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/blang/semver/v4"
	"github.com/operator-framework/api/pkg/lib/version"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/projection"
	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/operator-framework/operator-registry/pkg/client"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/olm/catalog"
)

const (
	team   = "team"
	global = "olm"
)

// content is a catalog in memory. It can hold what a real server refuses to load, such as a channel with two
// heads, which a sqlite catalog does serve. A package's default channel is the first one listed.
type content struct {
	client.Interface
	key      types.NamespacedName
	priority int
	bundles  []*api.Bundle
}

func mainCatalog(bundles ...*api.Bundle) *content {
	return &content{key: types.NamespacedName{Namespace: global, Name: "main"}, bundles: bundles}
}

func (c *content) GetPackage(_ context.Context, name string) (*api.Package, error) {
	first := slices.IndexFunc(c.bundles, func(b *api.Bundle) bool { return b.PackageName == name })
	return &api.Package{Name: name, DefaultChannelName: c.bundles[first].ChannelName}, nil
}

func (c *content) ListBundles(context.Context) (*client.BundleIterator, error) {
	stream := bundleStream(c.copies())
	return client.NewBundleIterator(&stream), nil
}

func (c *content) copies() []*api.Bundle {
	var copies []*api.Bundle
	for _, b := range c.bundles {
		copies = append(copies, proto.CloneOf(b))
	}
	return copies
}

type bundleStream []*api.Bundle

func (s *bundleStream) Recv() (*api.Bundle, error) {
	if len(*s) == 0 {
		return nil, io.EOF
	}
	next := (*s)[0]
	*s = (*s)[1:]
	return next, nil
}

func indexes(t testing.TB, contents ...*content) []Catalog {
	var catalogs []Catalog
	for _, c := range contents {
		var packages []*api.Package
		for i, b := range c.bundles {
			if i == 0 || b.PackageName != c.bundles[i-1].PackageName {
				pkg, err := c.GetPackage(t.Context(), b.PackageName)
				require.NoError(t, err)
				packages = append(packages, pkg)
			}
		}
		index, err := catalog.NewIndex(c.key, c.key.Namespace != global, packages, c.copies())
		require.NoError(t, err)
		catalogs = append(catalogs, Catalog{Index: index, Priority: c.priority})
	}
	return catalogs
}

// bundle makes "pkg.vN" of version N.0.0 in channel "stable", which replaces "pkg.v(N-1)".
func bundle(pkg string, major int, properties ...*api.Property) *api.Bundle {
	v := fmt.Sprintf("%d.0.0", major)
	return &api.Bundle{
		PackageName: pkg, ChannelName: "stable", Version: v,
		CsvName: fmt.Sprintf("%s.v%d", pkg, major), Replaces: fmt.Sprintf("%s.v%d", pkg, major-1),
		BundlePath: fmt.Sprintf("registry.test/%s:%s", pkg, v),
		Properties: append([]*api.Property{property("olm.package", `{"packageName":%q,"version":%q}`, pkg, v)}, properties...),
	}
}

func inChannel(channel string, b *api.Bundle) *api.Bundle {
	b = proto.CloneOf(b)
	b.ChannelName = channel
	return b
}

func property(kind, format string, args ...any) *api.Property {
	return &api.Property{Type: kind, Value: fmt.Sprintf(format, args...)}
}

func gvk(kind string) string {
	return fmt.Sprintf(`{"group":"example.com","kind":%q,"version":"v1"}`, kind)
}

func provides(kind string) *api.Property { return property("olm.gvk", "%s", gvk(kind)) }

func needsAPI(kind string) *api.Property { return property("olm.gvk.required", "%s", gvk(kind)) }

func needs(pkg, versions string) *api.Property {
	return property("olm.package.required", `{"packageName":%q,"versionRange":%q}`, pkg, versions)
}

func needsRule(rule string) *api.Property {
	return property("olm.constraint", `{"cel":{"rule":%q}}`, rule)
}

func prohibited() *api.Property { return property("olm.deprecated", "{}") }

// subscription takes "package", "package/channel" or "package/channel/startingCSV".
func subscription(name, to string) *operators.Subscription {
	parts := append(strings.Split(to, "/"), "", "")
	return &operators.Subscription{
		ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: name},
		Spec: &operators.SubscriptionSpec{
			Package: parts[0], Channel: parts[1], StartingCSV: parts[2], CatalogSource: "main", CatalogSourceNamespace: global,
		},
	}
}

func withInstalled(sub *operators.Subscription, csv string) *operators.Subscription {
	sub.Status.CurrentCSV, sub.Status.InstalledCSV = csv, csv
	return sub
}

// installed is the CSV that OLM makes of a bundle.
func installed(t testing.TB, b *api.Bundle) operators.ClusterServiceVersion {
	properties, err := projection.PropertiesAnnotationFromPropertyList(b.Properties)
	require.NoError(t, err)
	return operators.ClusterServiceVersion{
		ObjectMeta: metav1.ObjectMeta{Namespace: team, Name: b.CsvName, Annotations: map[string]string{projection.PropertiesAnnotationKey: properties}},
		Spec:       operators.ClusterServiceVersionSpec{Version: version.OperatorVersion{Version: semver.MustParse(b.Version)}},
		Status:     operators.ClusterServiceVersionStatus{Phase: operators.CSVPhaseSucceeded},
	}
}

func newResolver(t testing.TB) *Resolver {
	r := New()
	t.Cleanup(r.Close)
	return r
}
