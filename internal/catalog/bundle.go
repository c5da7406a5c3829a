package catalog

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-registry/pkg/api"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/metrics"
)

// Listing is what a catalog itself holds of a bundle. It is shared: never change one.
type Listing struct {
	// CSV has no icon, descriptions or examples. It is nil when the catalog has none that parses,
	// as for all but the channel heads of a sqlite catalog.
	CSV *operators.ClusterServiceVersion
	// Objects are the manifests of a bundle that has no image.
	Objects []string
}

// Bundle returns the catalog's copy of a bundle, which is as fresh as the catalog's index. Its errors are those of Index.
func (s *Store) Bundle(ctx context.Context, source Source, pick facts.Pick) (*Listing, error) {
	r, err := s.read(ctx, source, Freshness{})
	if err != nil {
		return nil, err
	}
	bundles := r.owner.budget.bundles
	key := bundleKey{reading: r.serial, pkg: pick.Package, channel: pick.Channel, name: pick.Name}
	f, isNew := bundles.get(key)
	metrics.CacheLookup("catalog-bundle", !isNew)
	if isNew {
		s.mu.Lock()
		if s.closed {
			bundles.finish(key, nil, 0, errClosed)
		} else {
			s.work.Go(func() {
				listing, size, err := r.fetch(key)
				count(err)
				bundles.finish(key, listing, size, err)
			})
		}
		s.mu.Unlock()
	}
	select {
	case <-f.done:
		return f.listing, f.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (r *reading) fetch(key bundleKey) (_ *Listing, size int64, err error) {
	defer survive(&err)
	s := r.session
	ctx, cancel := context.WithCancelCause(r.owner.ctx)
	defer cancel(nil)
	defer time.AfterFunc(s.limits.silence, func() { cancel(timedOut("the catalog sent nothing for %s", s.limits.silence)) }).Stop()
	select {
	case s.fetches <- struct{}{}:
		defer func() { <-s.fetches }()
	case <-ctx.Done():
		return nil, 0, context.Cause(ctx)
	}

	bundle, err := s.GetBundle(ctx, &api.GetBundleRequest{PkgName: key.pkg, ChannelName: key.channel, CsvName: key.name})
	switch {
	case err != nil:
		return nil, 0, s.failed(ctx, "GetBundle", err)
	case bundle.CsvName != key.name:
		return nil, 0, errNonsense
	case strings.Count(bundle.CsvJson, ",") > maxCSVValues:
		return nil, 0, overLimit("a CSV may have %d values", maxCSVValues)
	}

	listing := &Listing{}
	listing.CSV, size = parseCSV(bundle.CsvJson)
	if bundle.BundlePath == "" {
		listing.Objects = bundle.Object
		for _, object := range bundle.Object {
			size += int64(len(object) + stringCost)
		}
	}
	return listing, size, nil
}

// parseCSV returns the CSV without what only a console shows, and roughly its size in memory.
func parseCSV(text string) (*operators.ClusterServiceVersion, int64) {
	csv := &operators.ClusterServiceVersion{}
	if json.Unmarshal([]byte(text), csv) != nil || csv.Name == "" {
		return nil, 0
	}
	csv.Spec.Icon, csv.Spec.Description = nil, ""
	delete(csv.Annotations, "alm-examples")
	for _, crds := range [][]operators.CRDDescription{csv.Spec.CustomResourceDefinitions.Owned, csv.Spec.CustomResourceDefinitions.Required} {
		for i, crd := range crds {
			crds[i] = operators.CRDDescription{Name: crd.Name, Version: crd.Version, Kind: crd.Kind}
		}
	}
	// What was just decoded encodes.
	kept, _ := json.Marshal(csv)
	return csv, 4 * int64(len(kept))
}

type bundleKey struct {
	reading            uint64
	pkg, channel, name string
}

type bundleFetch struct {
	done    chan struct{}
	listing *Listing
	size    int64
	err     error
}

// bundleCache shares fetches in flight and keeps the most recently used results up to a total size.
type bundleCache struct {
	mu      sync.Mutex
	pending map[bundleKey]*bundleFetch
	kept    *simplelru.LRU[bundleKey, *bundleFetch]
	room    int64
}

func newBundleCache(room int64) *bundleCache {
	c := &bundleCache{pending: map[bundleKey]*bundleFetch{}, room: room}
	// NewLRU fails only for a size below one.
	c.kept, _ = simplelru.NewLRU(4096, func(_ bundleKey, f *bundleFetch) { c.room += f.size })
	return c
}

// get returns the fetch for key. If it is new, the caller must finish it.
func (c *bundleCache) get(key bundleKey) (f *bundleFetch, isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f, ok := c.kept.Get(key); ok {
		return f, false
	}
	if f, ok := c.pending[key]; ok {
		return f, false
	}
	f = &bundleFetch{done: make(chan struct{})}
	c.pending[key] = f
	return f, true
}

func (c *bundleCache) finish(key bundleKey, listing *Listing, size int64, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.pending[key]
	delete(c.pending, key)
	f.listing, f.size, f.err = listing, size, err
	close(f.done)
	if err != nil {
		return
	}
	c.kept.Add(key, f)
	for c.room -= size; c.room < 0 && c.kept.Len() > 1; {
		c.kept.RemoveOldest()
	}
}
