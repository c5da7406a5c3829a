package integration

import (
	"errors"
	"io/fs"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/catalogserver"
)

// catalog is a CatalogSource of a test's own, with its server.
type catalog struct {
	*catalogserver.Server
	source *operators.CatalogSource
}

// prepare serves packages and describes their CatalogSource, without creating it.
func (s *space) prepare(name string, packages ...fixture.Package) catalog {
	s.t.Helper()
	server := catalogserver.NewFS(s.t, s.files(s.site, packages...))
	return catalog{server, testbed.CatalogSource(s.name, name, server.Addr)}
}

// serve serves packages from a READY catalog in the namespace.
func (s *space) serve(packages ...fixture.Package) catalog {
	s.t.Helper()
	return s.serveFrom(s.site, packages...)
}

// files publishes packages' images on a site, and returns their file-based catalog.
func (s *space) files(site *testbed.Site, packages ...fixture.Package) fs.FS {
	s.t.Helper()
	content, err := site.Publish(s.ctx, packages...)
	require.NoError(s.t, err)
	config, err := content.Config(fixture.CSVMetadata)
	require.NoError(s.t, err)
	files, err := catalogserver.Content(config)
	require.NoError(s.t, err)
	return files
}

// ownSite starts registries that the test may disturb.
func (s *space) ownSite() *testbed.Site {
	s.t.Helper()
	site, err := testbed.StartSite()
	require.NoError(s.t, err)
	s.t.Cleanup(site.Close)
	return site
}

// serveFrom is serve with the images on another site.
func (s *space) serveFrom(site *testbed.Site, packages ...fixture.Package) catalog {
	s.t.Helper()
	server := catalogserver.NewFS(s.t, s.files(site, packages...))
	c := catalog{server, testbed.CatalogSource(s.name, "own", server.Addr)}
	require.NoError(s.t, s.CreateReadyCatalog(s.ctx, c.source))
	return c
}

func (s *space) setState(c catalog, state string) {
	s.t.Helper()
	require.NoError(s.t, s.SetCatalogState(s.ctx, c.source, state, time.Now()))
}

func (c catalog) sub(pkg string) *operators.Subscription {
	return testbed.Subscription(c.source.Namespace, pkg, c.source.Namespace, c.source.Name)
}

// awaitListing waits until the gate has begun to list the catalog more often than before.
func (c catalog) awaitListing(t *testing.T, before int) {
	t.Helper()
	eventually(t, func() error {
		if c.Calls("ListBundles") == before {
			return errors.New("the gate has not listed the catalog")
		}
		return nil
	})
}
