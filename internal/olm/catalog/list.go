package catalog

import (
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/operator-framework/operator-registry/pkg/api"
	"google.golang.org/protobuf/proto"
)

// Bundles are converted a batch at a time, so that a whole catalog is never in memory in its loose form.
const (
	batchEntries = 256
	batchBytes   = mib
)

// list reads the whole catalog. It reports the index's size to grow as it goes, and stops if grow fails.
func (s *session) list(ctx context.Context, source Source, grow func(size int64) error) (*Index, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(s.limits.silence, func() { cancel(timedOut("the catalog sent nothing for %s", s.limits.silence)) })
	defer silence.Stop()

	stream, err := s.ListBundles(ctx, &api.ListBundlesRequest{})
	if err != nil {
		return nil, s.failed(ctx, "ListBundles", err)
	}
	l := &listing{session: s, stream: stream, heard: func() { silence.Reset(s.limits.silence) }}
	b := newBuilder(source.Key, source.Tenant)
	for !l.ended {
		bundles, err := l.nextBatch(ctx)
		if err != nil {
			return nil, err
		}
		for _, bundle := range bundles {
			if b.packages[bundle.PackageName] != nil {
				continue
			}
			// OLM leaves out a package whose call fails. Here that would turn a hiccup into PackageNotFound.
			pkg, err := s.getPackage(ctx, bundle.PackageName)
			if err != nil {
				return nil, err
			}
			l.heard()
			b.addPackage(pkg)
			if err := grow(b.index.size); err != nil {
				return nil, err
			}
		}
		if err := b.add(bundles); err != nil {
			return nil, err
		}
		if err := grow(b.index.size); err != nil {
			return nil, err
		}
	}
	return b.finish(), nil
}

// listing is a ListBundles call in progress.
type listing struct {
	*session
	stream api.Registry_ListBundlesClient
	heard  func()

	entries int
	bytes   int64
	ended   bool
}

func (l *listing) nextBatch(ctx context.Context) ([]*api.Bundle, error) {
	var bundles []*api.Bundle
	for start := l.bytes; len(bundles) < batchEntries && l.bytes-start < batchBytes; {
		bundle, err := l.stream.Recv()
		if errors.Is(err, io.EOF) {
			l.ended = true
			break
		}
		if err != nil {
			return nil, l.failed(ctx, "ListBundles", err)
		}
		l.heard()
		l.entries++
		l.bytes += int64(proto.Size(bundle))
		switch {
		case l.entries > l.limits.entries:
			return nil, overLimit("a catalog may have %d channel entries", l.limits.entries)
		case l.bytes > l.limits.listed:
			return nil, overLimit("a catalog's listing may have %d MiB", l.limits.listed/mib)
		case bundle.CsvName == "" || bundle.PackageName == "":
			return nil, errNonsense
		}
		bundle.CsvJson, bundle.Object = "", nil
		bundles = append(bundles, bundle)
	}
	return bundles, nil
}

func (s *session) getPackage(ctx context.Context, name string) (*api.Package, error) {
	pkg, err := s.GetPackage(ctx, &api.GetPackageRequest{Name: name})
	if err != nil {
		return nil, s.failed(ctx, "GetPackage", err)
	}
	if pkg.Name != name {
		return nil, errNonsense
	}
	return pkg, nil
}

func (s *session) failed(ctx context.Context, method string, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return s.callFailure(method, err)
}

// withoutDeadline returns a context that ends when ctx has. Told of a deadline, a server would race the gate to report it.
func withoutDeadline(ctx context.Context) (context.Context, func()) {
	calls, cancel := context.WithCancelCause(context.Background())
	unhook := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	return calls, func() {
		unhook()
		cancel(nil)
	}
}

// confirms reports whether a few cheap calls prove that index, which was read over this session, is still
// true of the packages.
//
// They can prove that a package is absent. No call but ListBundles shows all of a channel's entries, so for the
// rest the proof is that the server is still the same process, and one whose content is fixed.
func (s *session) confirms(ctx context.Context, index *Index, packages []string, fixed bool) bool {
	served := slices.DeleteFunc(slices.Clone(packages), func(name string) bool {
		_, ok := index.served[name]
		return !ok
	})
	if !fixed && (packages == nil || len(served) > 0) {
		return false
	}
	ctx, stop := withoutDeadline(ctx)
	defer stop()
	for _, name := range served {
		if pkg, err := s.getPackage(ctx, name); err != nil || packageDigest(pkg) != index.served[name] {
			return false
		}
	}
	if len(served) > 0 && len(served) == len(packages) {
		return true
	}
	return s.servesOnly(ctx, index)
}

// servesOnly reports whether the live catalog has exactly the packages of index.
func (s *session) servesOnly(ctx context.Context, index *Index) bool {
	stream, err := s.ListPackages(ctx, &api.ListPackageRequest{})
	if err != nil {
		return false
	}
	seen := make(map[string]bool, len(index.served))
	for {
		pkg, err := stream.Recv()
		if err != nil {
			return errors.Is(err, io.EOF) && len(seen) == len(index.served)
		}
		if _, known := index.served[pkg.Name]; !known || seen[pkg.Name] {
			return false
		}
		seen[pkg.Name] = true
	}
}
