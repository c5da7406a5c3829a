package catalog

import (
	"context"
	"io/fs"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/operator-framework/operator-registry/alpha/declcfg"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed/catalogserver"
)

const (
	patience = time.Minute
	tick     = 5 * time.Millisecond
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction(OLMTimer))
}

func named(names ...string) []fixture.Package {
	var packages []fixture.Package
	for _, name := range names {
		packages = append(packages, fixture.Package{Name: name})
	}
	return packages
}

func config(t *testing.T, form fixture.Form, packages ...fixture.Package) *declcfg.DeclarativeConfig {
	content, err := fixture.Site{Public: "registry.test:5000"}.Build(packages...)
	require.NoError(t, err)
	declared, err := content.Config(form)
	require.NoError(t, err)
	return declared
}

func files(t *testing.T, packages ...fixture.Package) fs.FS {
	content, err := catalogserver.Content(config(t, fixture.CSVMetadata, packages...))
	require.NoError(t, err)
	return content
}

func serve(t *testing.T, packages ...fixture.Package) (*catalogserver.Server, Source) {
	server := catalogserver.NewFS(t, files(t, packages...))
	return server, sourceAt("olm", server.Addr)
}

func sourceAt(namespace, address string) Source {
	return Source{
		Key: types.NamespacedName{Namespace: namespace, Name: "catalog"}, Address: address, Tenant: namespace != "olm",
		Dial: func(ctx context.Context, address string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, "tcp", address)
		},
	}
}

// testStore does nothing unasked, and times nothing out, unless a change says so.
func testStore(t *testing.T, changes ...func(*limits)) *Store {
	both := []limits{globalLimits, tenantLimits}
	for i := range both {
		l := &both[i]
		l.connect, l.silence, l.listing, l.retry, l.refresh = time.Hour, time.Hour, time.Hour, time.Hour, time.Hour
		for _, change := range changes {
			change(l)
		}
	}
	store := newStore(logr.Discard(), both[0], both[1])
	t.Cleanup(store.Close)
	return store
}

func mustIndex(t *testing.T, store *Store, source Source, fresh Freshness) *Index {
	t.Helper()
	index, err := store.Index(t.Context(), source, fresh)
	require.NoError(t, err)
	return index
}

func now(packages ...string) Freshness { return Freshness{Since: time.Now(), Packages: packages} }

func awaitCalls(t *testing.T, server *catalogserver.Server, method string, n int) {
	t.Helper()
	require.Eventually(t, func() bool { return server.Calls(method) >= n }, patience, tick)
}

func TestIndexHoldsWhatTheResolverNeeds(t *testing.T) {
	_, source := serve(t, fixture.Package{Name: "web"}, fixture.Package{Name: "db", Deprecated: "use web", Bundles: []fixture.Bundle{
		{Channels: []string{"stable", "fast"}, Deprecated: "old"},
		{Provides: []fixture.API{"Table.example.com"}},
	}})
	index := mustIndex(t, testStore(t), source, Freshness{})

	assert.Equal(t, []string{"db", "web"}, index.Packages())
	assert.Equal(t, []string{"registry.test:5000"}, index.BundleHosts())
	assert.Equal(t, []string{"db"}, index.Providers(APICapability("example.com", "v1", "Table")))
	entries := index.Entries("db")
	require.Len(t, entries, 3)
	fast, old, head := entries[0], entries[1], entries[2]
	assert.Equal(t, "db/fast in catalog/olm", fast.SourceInfo.String())
	assert.False(t, fast.SourceInfo.DefaultChannel)
	assert.True(t, head.SourceInfo.DefaultChannel)
	assert.Equal(t, "db.v1.0.0", head.Replaces)
	assert.Equal(t, "olm.bundle/db.v1.0.0: old", old.SourceInfo.Deprecations.Bundle.Message)
	assert.Nil(t, head.SourceInfo.Deprecations.Bundle)
	assert.Equal(t, "olm.package/db: use web", head.SourceInfo.Deprecations.Package.Message)
}

func TestCallersShareOneListingThatOutlivesThem(t *testing.T) {
	server, source := serve(t, named("db")...)
	store, release := testStore(t), make(chan struct{})
	server.SetFault(catalogserver.Hang(release))

	ctx, cancel := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			_, err := store.Index(ctx, source, Freshness{})
			assert.ErrorIs(t, err, context.Canceled)
		})
	}
	awaitCalls(t, server, "ListBundles", 1)
	cancel()
	callers.Wait()
	close(release)

	awaitCalls(t, server, "GetPackage", 1)
	assert.Equal(t, []string{"db"}, mustIndex(t, store, source, Freshness{}).Packages())
	assert.Equal(t, 1, server.Calls("ListBundles"))
}

func TestAListingThatBeganTooEarlyDoesNotCount(t *testing.T) {
	server, source := serve(t, named("old")...)
	store, release := testStore(t), make(chan struct{})
	listed := make(chan struct{}, 2)
	server.SetFault(func(call catalogserver.Call, serve func() error) error {
		err := serve()
		if call.Method == "ListBundles" {
			listed <- struct{}{}
			<-release
		}
		return err
	})
	store.Warm(source)
	<-listed
	require.NoError(t, server.Swap(files(t, named("new", "old")...)))
	fresh := now()
	go close(release)
	assert.Equal(t, []string{"new", "old"}, mustIndex(t, store, source, fresh).Packages())
}

func TestConfirmation(t *testing.T) {
	db := func(bundles ...fixture.Bundle) fixture.Package { return fixture.Package{Name: "db", Bundles: bundles} }
	v1, v2 := fixture.Bundle{Version: "1.0.0"}, fixture.Bundle{Version: "2.0.0"}
	for name, c := range map[string]struct {
		fixed    bool
		packages []string
		swap     []fixture.Package
		listings int
	}{
		"an absent package needs no listing":      {packages: []string{"web"}, listings: 1},
		"a package has appeared":                  {packages: []string{"web"}, swap: []fixture.Package{db(v2), {Name: "web"}}, listings: 2},
		"entries need a listing":                  {packages: []string{"db"}, listings: 2},
		"an entry has appeared below the head":    {packages: []string{"db"}, swap: []fixture.Package{db(v1, v2)}, listings: 2},
		"everything needs a listing":              {listings: 2},
		"a pod vouches for its entries":           {fixed: true, packages: []string{"db"}, listings: 1},
		"a pod vouches for everything":            {fixed: true, listings: 1},
		"a pod that shows a change is listed":     {fixed: true, packages: []string{"db"}, swap: []fixture.Package{db(v1)}, listings: 2},
		"a pod that has lost a package is listed": {fixed: true, swap: named("web"), listings: 2},
	} {
		t.Run(name, func(t *testing.T) {
			server, source := serve(t, db(v2))
			source.Fixed = c.fixed
			store := testStore(t)
			first := mustIndex(t, store, source, Freshness{})
			if c.swap != nil {
				require.NoError(t, server.Swap(files(t, c.swap...)))
			}
			assert.Same(t, first, mustIndex(t, store, source, Freshness{}))

			before := server.Calls("GetPackage") + server.Calls("ListPackages")
			second := mustIndex(t, store, source, now(c.packages...))
			assert.Equal(t, c.swap == nil, first == second, "only unchanged content keeps its index")
			assert.Equal(t, c.swap == nil, first.Digest() == second.Digest())
			assert.Equal(t, c.listings, server.Calls("ListBundles"))
			assert.Greater(t, server.Calls("GetPackage")+server.Calls("ListPackages"), before, "the live catalog was not asked")
		})
	}
}

func TestAnotherRevisionOrRouteIsReadAgain(t *testing.T) {
	server, source := serve(t, named("db")...)
	store := testStore(t)
	first := mustIndex(t, store, source, Freshness{})

	source.Revision = "2"
	assert.Same(t, first, mustIndex(t, store, source, Freshness{}))
	assert.Equal(t, 2, server.Calls("ListBundles"))

	source.Route = "strict"
	source.Dial = func(context.Context, string) (net.Conn, error) { return nil, assert.AnError }
	_, err := store.Index(t.Context(), source, Freshness{})
	assert.ErrorIs(t, err, assert.AnError)
}

func TestIndexesAgainUnasked(t *testing.T) {
	for name, c := range map[string]struct {
		tune   func(*limits)
		change func(*catalogserver.Server, fs.FS) error
	}{
		"after a dropped connection": {func(l *limits) { l.retry = tick }, (*catalogserver.Server).Replace},
		"from time to time":          {func(l *limits) { l.refresh, l.retry = tick, tick }, (*catalogserver.Server).Swap},
	} {
		t.Run(name, func(t *testing.T) {
			server, source := serve(t, named("old")...)
			store := testStore(t, c.tune)
			mustIndex(t, store, source, Freshness{})
			require.NoError(t, c.change(server, files(t, named("new")...)))
			assert.Eventually(t, func() bool {
				store.mu.Lock()
				defer store.mu.Unlock()
				return store.catalogs[source.Key].last.Entries("new") != nil
			}, patience, tick)
		})
	}
}

func TestTheAddressOnlyReachesDial(t *testing.T) {
	server, source := serve(t, named("db")...)
	dial := source.Dial
	for _, address := range []string{"unix:///nonexistent.sock", "dns:///catalog.test:1", "not an\naddress"} {
		source.Address = address
		source.Dial = func(ctx context.Context, got string) (net.Conn, error) {
			assert.Equal(t, address, got)
			return dial(ctx, server.Addr)
		}
		assert.Equal(t, []string{"db"}, mustIndex(t, testStore(t), source, Freshness{}).Packages())
	}
}

func TestBundleInEveryForm(t *testing.T) {
	large := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "large"},
		"data": map[string]any{"text": strings.Repeat("x", 5*mib)},
	}}
	pkg := fixture.Package{Name: "db", Bundles: []fixture.Bundle{{MinKubeVersion: "1.30.0", Manifests: []*unstructured.Unstructured{large}}}}
	pick := facts.Pick{Package: "db", Channel: "stable", Name: "db.v1.0.0"}
	for form, want := range map[fixture.Form]struct {
		csv                  bool
		deployments, objects int
	}{
		fixture.CSVMetadata:  {csv: true},
		fixture.BundleObject: {csv: true, deployments: 1},
		fixture.NoImage:      {csv: true, deployments: 1, objects: 2},
		fixture.ImageOnly:    {},
	} {
		t.Run(string(form), func(t *testing.T) {
			server := catalogserver.New(t, config(t, form, pkg))
			store, source := testStore(t), sourceAt("team", server.Addr)
			listing, err := store.Bundle(t.Context(), source, pick)
			require.NoError(t, err)
			assert.Len(t, listing.Objects, want.objects)
			if assert.Equal(t, want.csv, listing.CSV != nil) && want.csv {
				assert.Equal(t, "1.30.0", listing.CSV.Spec.MinKubeVersion)
				assert.Len(t, listing.CSV.Spec.InstallStrategy.StrategySpec.DeploymentSpecs, want.deployments)
			}
			assert.Less(t, mustIndex(t, store, source, Freshness{}).size, int64(mib), "the index holds manifests")

			again, err := store.Bundle(t.Context(), source, pick)
			require.NoError(t, err)
			assert.Same(t, listing, again)
		})
	}
}

// A CSV's metadata is not in the listing, so it can change while the index stays the same.
func TestBundleIsAsFreshAsTheIndex(t *testing.T) {
	db := func(version string) fixture.Package {
		return fixture.Package{Name: "db", Bundles: []fixture.Bundle{{MinKubeVersion: version}}}
	}
	declared := config(t, fixture.CSVMetadata, db("1.99.0"))
	server := catalogserver.New(t, declared)
	store, source := testStore(t), sourceAt("olm", server.Addr)
	minimum := func() string {
		listing, err := store.Bundle(t.Context(), source, facts.Pick{Package: "db", Channel: "stable", Name: "db.v1.0.0"})
		require.NoError(t, err)
		return listing.CSV.Spec.MinKubeVersion
	}
	assert.Equal(t, "1.99.0", minimum())

	declared.Bundles[0].Properties = config(t, fixture.CSVMetadata, db("1.20.0")).Bundles[0].Properties
	content, err := catalogserver.Content(declared)
	require.NoError(t, err)
	require.NoError(t, server.Swap(content))
	assert.Same(t, mustIndex(t, store, source, Freshness{}), mustIndex(t, store, source, now("db")))
	assert.Equal(t, "1.20.0", minimum())
}
