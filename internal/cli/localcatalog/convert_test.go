package localcatalog

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/operator-framework/operator-registry/pkg/lib/config"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed/catalogserver"
	"github.com/subgate/subgate/test/testbed/realdata"
)

// assertServedAsByOPM compares all that the engine reads: the index, and each bundle's CSV and manifests.
func assertServedAsByOPM(t *testing.T, dir string) {
	ours, err := FromFolder(t.Context(), dir)
	require.NoError(t, err)
	defer ours.Close()
	opm := catalogserver.NewFS(t, os.DirFS(dir))
	type reading struct {
		digest  catalog.Digest
		bundles map[string]*catalog.Listing
	}
	read := func(dial func(context.Context, string) (net.Conn, error)) reading {
		store := catalog.NewStore(logr.Discard())
		defer store.Close()
		source := catalog.Source{Key: types.NamespacedName{Name: "main"}, Address: opm.Addr, Dial: dial}
		index, err := store.Index(t.Context(), source, catalog.Freshness{})
		require.NoError(t, err)
		r := reading{index.Digest(), map[string]*catalog.Listing{}}
		for _, pkg := range index.Packages() {
			e := index.Entries(pkg)[0]
			r.bundles[e.Name], err = store.Bundle(t.Context(), source, facts.Pick{Package: pkg, Channel: e.Channel(), Name: e.Name})
			require.NoError(t, err)
		}
		return r
	}
	assert.Equal(t, read(func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}), read(ours.Dial))
}

func TestEveryFormIsServedAsByOPM(t *testing.T) {
	content, err := fixture.Site{Public: "registry.test"}.Build(fixture.Package{
		Name: "app", Deprecated: "<gone>", DeprecatedChannels: map[string]string{"fast": "slow"},
		Bundles: []fixture.Bundle{{Channels: []string{"stable", "fast"}, Deprecated: "old", Provides: []fixture.API{"Widget.app.test"}}, {Requires: map[string]string{"db": ">=1.0.0"}}},
	})
	require.NoError(t, err)
	for _, form := range []fixture.Form{fixture.CSVMetadata, fixture.BundleObject, fixture.NoImage, fixture.ImageOnly} {
		encoded, err := content.CatalogJSON(form)
		require.NoError(t, err)
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "catalog.json"), encoded, 0o600))
		assertServedAsByOPM(t, dir)
	}
}

func TestRealCatalogIsServedAsByOPM(t *testing.T) {
	assertServedAsByOPM(t, filepath.Join(realdata.Dir(t), "catalog"))
}

func TestWhatOPMRefusesIsRefused(t *testing.T) {
	sound := catalogOf("app")
	with := func(property string) string {
		return strings.Replace(sound, `"properties": [`, `"properties": [`+property+",", 1)
	}
	for _, text := range []string{
		with(`{"type": "olm.csv.metadata", "value": {"installModes": 1}}`),
		with(`{"type": "olm.bundle.object", "value": {"data": "not base64"}}`),
		with(`{"type": "olm.bundle.object", "value": {"data": "YTogWw=="}}`),
		strings.Replace(sound, `"image"`, `"Image": "x", "image"`, 1),
		strings.Replace(sound, `"package": "app", "name": "app.v1"`, `"package": "other", "name": "app.v1"`, 1),
		sound + sound, sound + "{}", sound + "[]", sound + `{"schema": "olm.channel"}`,
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "catalog.json"), []byte(text), 0o600))
		require.Error(t, config.Validate(t.Context(), os.DirFS(dir)), text)
		_, err := FromFolder(t.Context(), dir)
		assert.ErrorContains(t, err, "not a valid file-based catalog", text)
	}
}
