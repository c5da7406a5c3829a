package catalog

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-registry/pkg/api"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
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
	key := bundleKey{reading: r.serial, pkg: pick.Package, channel: pick.Channel, name: pick.Name}
	return r.owner.budget.bundles.Get(ctx, key, time.Time{}, func(context.Context) memo.Answer[*Listing] {
		listing, size, err := r.fetch(key)
		if err != nil {
			count(err)
			return memo.Answer[*Listing]{Err: err}
		}
		return memo.Answer[*Listing]{Value: listing, Bytes: size, TTL: time.Hour}
	})
}

type bundleKey struct {
	reading            uint64
	pkg, channel, name string
}

// fetch ends when the catalog is dropped, at the latest.
func (r *reading) fetch(key bundleKey) (_ *Listing, size int, err error) {
	s := r.session
	ctx, cancel := context.WithCancelCause(r.owner.ctx)
	defer cancel(nil)
	defer time.AfterFunc(s.limits.silence, func() { cancel(timedOut("the catalog sent nothing for %s", s.limits.silence)) }).Stop()
	if s.fetches.Acquire(ctx, 1) != nil {
		return nil, 0, context.Cause(ctx)
	}
	defer s.fetches.Release(1)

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
			size += len(object) + stringCost
		}
	}
	return listing, size, nil
}

// parseCSV returns the CSV without what only a console shows, and roughly its size in memory.
func parseCSV(text string) (*operators.ClusterServiceVersion, int) {
	csv := &operators.ClusterServiceVersion{}
	if json.Unmarshal([]byte(text), csv) != nil || csv.Name == "" {
		return nil, 0
	}
	csv.Spec.Icon, csv.Spec.Description = nil, ""
	delete(csv.Annotations, "alm-examples")
	facts.TrimCRDs(csv.Spec.CustomResourceDefinitions)
	// What was just decoded encodes.
	kept, _ := json.Marshal(csv)
	return csv, 4 * len(kept)
}
