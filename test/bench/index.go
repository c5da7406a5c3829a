package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	"github.com/operator-framework/operator-registry/alpha/declcfg"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/internal/olm/catalogd"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// indexSize is what one way of reading a catalog costs.
type indexSize struct {
	// heapMiB is the index alone, and gate the whole process that has read it.
	heapMiB float64
	gate    footprint
}

// indexBed has both OLMs, and a gate that is restarted for each catalog.
type indexBed struct {
	*bed
	gate   *testbed.Gate
	v1     *testbed.OLMv1
	source *realCatalog
}

// indexV1 compares the memory that a catalog takes when it is read from catalogd and from OLM v0's catalog server.
func indexV1(ctx context.Context) ([]figure, error) {
	if runtime.GOOS != "linux" {
		return nil, skipped("it reads /proc")
	}
	source, err := readRealCatalog(ctx)
	if err != nil {
		return nil, err
	}
	return onBed(ctx, 1, []fixture.Package{withImages(probePackage, 3)}, func(shared *bed) (figures []figure, err error) {
		b := &indexBed{bed: shared, source: source}
		b.v1, err = b.InstallOLMv1(ctx)
		if err != nil {
			return nil, err
		}
		b.gate, err = b.startGate(ctx, probePackage)
		if err != nil {
			return nil, err
		}
		for _, copies := range []int{1, usualCopies} {
			log.Printf("the catalog, %d times", copies)
			v0, v0Err := b.fromCatalogServer(ctx, copies)
			v1, v1Err := b.fromCatalogd(ctx, copies)
			if err := errors.Join(v0Err, v1Err); err != nil {
				return figures, err
			}
			compare := func(what string, v1, v0 float64) figure {
				what = fmt.Sprintf("%dx catalog from catalogd, %s", copies, what)
				return figure{what, fmt.Sprintf("%.2f MiB", v1), fmt.Sprintf("%.2f MiB", v0), fmt.Sprintf("%.2fx", v1/v0), "no more than from v0", v1 <= v0}
			}
			figures = append(figures, compare("its index", v1.heapMiB, v0.heapMiB), compare("the gate's peak", v1.gate.peakMiB, v0.gate.peakMiB))
		}
		return figures, nil
	})
}

func dialTCP(ctx context.Context, address string) (net.Conn, error) {
	return (&net.Dialer{}).DialContext(ctx, "tcp", address)
}

func (b *indexBed) fromCatalogServer(ctx context.Context, copies int) (size indexSize, err error) {
	scaled, stop, err := b.source.serve(copies)
	if err != nil {
		return size, err
	}
	defer stop()
	size.heapMiB, err = b.weigh(copies, func() (packageLister, error) {
		store := catalog.NewStore(logr.Discard())
		defer store.Close()
		return store.Index(ctx, catalog.Source{Key: types.NamespacedName{Namespace: testbed.GlobalNamespace, Name: scaledName}, Address: scaled.address, Dial: dialTCP}, catalog.Freshness{})
	})
	if err != nil {
		return size, err
	}
	source := testbed.CatalogSource(testbed.GlobalNamespace, scaledName, scaled.address)
	if err := b.CreateReadyCatalog(ctx, source); err != nil {
		return size, err
	}
	typo := testbed.Subscription(team(0), b.somePackage(), source.Namespace, source.Name)
	typo.Spec.Channel = "absent"
	size.gate, err = b.restartAndAsk(ctx, typo)
	return size, errors.Join(err, b.client.Delete(ctx, source))
}

func (b *indexBed) fromCatalogd(ctx context.Context, copies int) (size indexSize, err error) {
	address := b.v1.Addr().String()
	lines, err := scaledLines(ctx, copies, address)
	if err != nil {
		return size, err
	}
	served := testbed.ClusterCatalog(scaledName, "")
	if err := errors.Join(b.v1.ServeLines(ctx, scaledName, lines), b.client.Get(ctx, client.ObjectKeyFromObject(served), served)); err != nil {
		return size, err
	}
	base, err := url.Parse(served.Status.URLs.Base)
	if err != nil {
		return size, err
	}
	size.heapMiB, err = b.weigh(copies, func() (packageLister, error) {
		body, err := catalogd.Fetch(ctx, base, b.v1.CA, func(ctx context.Context, _ string) (net.Conn, error) { return dialTCP(ctx, address) })
		if err != nil {
			return nil, err
		}
		defer func() { _ = body.Close() }()
		return catalogd.Read(body, false)
	})
	if err != nil {
		return size, err
	}
	size.gate, err = b.restartAndAsk(ctx, testbed.Extension(team(0), b.somePackage(), scaledName, "absent"))
	return size, errors.Join(err, b.client.Delete(ctx, served))
}

func (b *indexBed) somePackage() string { return copyPrefix(0) + b.source.bundles[0].PackageName }

type packageLister interface{ Packages() []string }

// weigh returns by how much this process's live heap grows with each index that it keeps, as the median of five.
func (b *indexBed) weigh(copies int, read func() (packageLister, error)) (float64, error) {
	heap := func() float64 {
		// The second collection empties the buffer pools.
		runtime.GC()
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	kept, growth := make([]packageLister, 5), make([]float64, 5)
	for i := range kept {
		before := heap()
		index, err := read()
		if err != nil {
			return 0, err
		}
		if got, want := len(index.Packages()), copies*len(b.source.packages); got != want {
			return 0, fmt.Errorf("the index has %d packages, not %d", got, want)
		}
		kept[i] = index
		growth[i] = heap() - before
	}
	runtime.KeepAlive(kept)
	slices.Sort(growth)
	return growth[len(growth)/2], nil
}

// restartAndAsk has a new gate find that a channel is missing. That takes the index, and no image.
func (b *indexBed) restartAndAsk(ctx context.Context, typo client.Object) (footprint, error) {
	if err := errors.Join(b.gate.Terminate(ctx), b.gate.Start(), b.gate.WaitReady(ctx)); err != nil {
		return footprint{}, err
	}
	err := testbed.Poll(ctx, func() error {
		asked := typo.DeepCopyObject().(client.Object)
		if err := b.client.Create(ctx, asked, client.DryRunAll); err != nil || strings.Contains(asked.GetAnnotations()[v1alpha1.FindingsAnnotation], "ChannelNotFound") {
			return err
		}
		return fmt.Errorf("the annotations are %v", asked.GetAnnotations())
	})
	if err != nil {
		return footprint{}, err
	}
	return readFootprint(b.gate.PID())
}

// scaledLines is the real catalog as catalogd serves it, many times over, with the names that scaledCatalog gives the copies.
func scaledLines(ctx context.Context, copies int, registry string) ([]byte, error) {
	folder, _, err := realFolder()
	if err != nil {
		return nil, err
	}
	config, err := declcfg.LoadFS(ctx, os.DirFS(folder))
	if err != nil {
		return nil, err
	}
	var lines bytes.Buffer
	out := json.NewEncoder(&lines)
	for i := range copies {
		for _, document := range renamedDocuments(config, copyPrefix(i), registry) {
			if err := out.Encode(document); err != nil {
				return nil, err
			}
		}
	}
	return lines.Bytes(), nil
}

func renamedDocuments(config *declcfg.DeclarativeConfig, prefix, registry string) (documents []any) {
	rename := func(names ...*string) {
		for _, name := range names {
			if *name != "" {
				*name = prefix + *name
			}
		}
	}
	for _, p := range config.Packages {
		rename(&p.Name)
		documents = append(documents, p)
	}
	for _, c := range config.Channels {
		c.Package, c.Entries = prefix+c.Package, slices.Clone(c.Entries)
		for i := range c.Entries {
			e := &c.Entries[i]
			e.Skips = slices.Clone(e.Skips)
			rename(&e.Name, &e.Replaces)
			for j := range e.Skips {
				rename(&e.Skips[j])
			}
		}
		documents = append(documents, c)
	}
	for _, b := range config.Bundles {
		b.Package, b.Name, b.Image, b.Properties = prefix+b.Package, prefix+b.Name, registry+"/"+prefix+b.Image, slices.Clone(b.Properties)
		for i := range b.Properties {
			b.Properties[i].Value = namesInJSON.ReplaceAll(b.Properties[i].Value, []byte("${0}"+prefix))
		}
		documents = append(documents, b)
	}
	for _, d := range config.Deprecations {
		d.Package = prefix + d.Package
		documents = append(documents, d)
	}
	return documents
}
