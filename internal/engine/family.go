package engine

import (
	"context"
	"fmt"
	"sync"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalog"
)

// Family makes Engines that each see a cluster of their own, and share what is costly and the same for all: catalogs, solutions and registries' answers.
type Family struct {
	root *Engine

	mu sync.Mutex
	// stores has one for each route, since two sets of manifests may give one catalog name different content.
	stores map[string]*catalog.Store
}

// NewFamily takes only the Discovery, Workstation and Log of options. The caller must close it after its Engines.
func NewFamily(options Options) *Family {
	return &Family{root: New(options), stores: map[string]*catalog.Store{}}
}

// New returns an Engine, which the caller must close.
func (f *Family) New(options Options) *Engine {
	e := New(options)
	e.catalogs.Close()
	e.resolver.Close()
	e.images.ShareAnswersOf(f.root.images)
	e.forks, e.catalogs, e.resolver, e.discovery = f, familyStore{f.root.catalogs, f}, f.root.resolver, f.root.discovery
	return e
}

// Close ends the shared work.
func (f *Family) Close() {
	for _, store := range f.stores {
		store.Close()
	}
	f.root.Close()
}

type familyStore struct {
	catalogStore
	family *Family
}

func (s familyStore) of(source catalog.Source) *catalog.Store {
	f := s.family
	f.mu.Lock()
	defer f.mu.Unlock()
	key := fmt.Sprint(source.Route, source.Address, source.Revision)
	if f.stores[key] == nil {
		f.stores[key] = catalog.NewStore(f.root.options.Log)
	}
	return f.stores[key]
}

func (s familyStore) Index(ctx context.Context, source catalog.Source, fresh catalog.Freshness) (*catalog.Index, error) {
	// What the caller serves itself cannot change.
	if source.Address == standaloneAddress && source.Route != "caller" {
		fresh = catalog.Freshness{}
	}
	return s.of(source).Index(ctx, source, fresh)
}

func (s familyStore) Bundle(ctx context.Context, source catalog.Source, pick facts.Pick) (*catalog.Listing, error) {
	return s.of(source).Bundle(ctx, source, pick)
}
