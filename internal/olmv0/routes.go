package olmv0

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/go-logr/logr"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalog"
)

// Route is a caller's own way to a catalog. The network guard does not apply to it.
type Route struct {
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Content identifies what is served there. The children of one Installer share what they read of the same content.
	Content string
	// Standalone says that the caller serves the content, so that the CatalogSource's status and pods are not judged.
	Standalone bool
	// Image is what the caller got for the catalog's image, if it asked.
	Image facts.Image
}

// routedStores keeps a store for each route, since two sets of manifests may give one catalog name different content.
type routedStores struct {
	catalogStore
	log logr.Logger

	mu      sync.Mutex
	byRoute map[string]*catalog.Store
}

func (s *routedStores) of(source catalog.Source) *catalog.Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := fmt.Sprint(source.Route, source.Address, source.Revision)
	if s.byRoute[key] == nil {
		s.byRoute[key] = catalog.NewStore(s.log)
	}
	return s.byRoute[key]
}

func (s *routedStores) Index(ctx context.Context, source catalog.Source, fresh catalog.Freshness) (*catalog.Index, error) {
	// What the caller serves itself cannot change.
	if source.Address == standaloneAddress && source.Route != "caller" {
		fresh = catalog.Freshness{}
	}
	return s.of(source).Index(ctx, source, fresh)
}

func (s *routedStores) Bundle(ctx context.Context, source catalog.Source, pick facts.Pick) (*catalog.Listing, error) {
	return s.of(source).Bundle(ctx, source, pick)
}

func (s *routedStores) Close() {
	for _, store := range s.byRoute {
		store.Close()
	}
	s.catalogStore.Close()
}
