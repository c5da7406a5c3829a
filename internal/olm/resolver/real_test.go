package resolver

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-logr/logr"
	"github.com/operator-framework/operator-registry/pkg/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/test/oracle"
	"github.com/subgate/subgate/test/testbed/catalogserver"
	"github.com/subgate/subgate/test/testbed/realdata"
)

func TestRealCatalog(t *testing.T) {
	server := catalogserver.NewFS(t, os.DirFS(filepath.Join(realdata.Dir(t), "catalog")))
	store := catalog.NewStore(logr.Discard())
	defer store.Close()
	source := catalog.Source{Key: mainCatalog().key, Address: server.Addr, Dial: func(ctx context.Context, address string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "tcp", address)
	}}
	index, err := store.Index(t.Context(), source, catalog.Freshness{})
	require.NoError(t, err)
	require.Len(t, index.Packages(), 37)

	direct, err := client.NewClient(server.Addr)
	require.NoError(t, err)
	defer func() { _ = direct.Close() }()
	olm, err := oracle.New(oracle.Cluster{Namespace: team, GlobalNamespace: global, Catalogs: []oracle.Catalog{{Namespace: global, Name: "main", Client: direct}}})
	require.NoError(t, err)

	r, refusals := newResolver(t), map[string]*facts.Refusal{}
	for _, pkg := range index.Packages() {
		sub := subscription("mine", pkg)
		answer := mustResolve(t, r, Input{Subscription: sub, Catalogs: []Catalog{{Index: index}}})
		entries, refused := olm.Resolve(sub)
		require.Equal(t, refused != nil, answer.Refusal != nil, pkg)
		if refused != nil {
			refusals[pkg] = answer.Refusal
		}

		var want, got []string
		for _, e := range entries {
			want = append(want, e.Name+" "+e.BundlePath)
		}
		for _, pick := range answer.Picks {
			got = append(got, pick.Name+" "+pick.Image)
			listing, err := store.Bundle(t.Context(), source, pick)
			require.NoError(t, err)
			assert.NotEmpty(t, listing.CSV.Spec.InstallModes, pick.Name)
		}
		assert.ElementsMatch(t, want, got, pkg)
	}

	require.Len(t, refusals, 1)
	refusal := refusals["alloydb-omni-operator"]
	require.NotNil(t, refusal)
	assert.Equal(t, facts.UnmetDependency, refusal.Cause)
	assert.Contains(t, refusal.Requirement, "cert-manager")
}
