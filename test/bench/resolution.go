package main

import (
	"context"
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	registryclient "github.com/operator-framework/operator-registry/pkg/client"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/internal/olm/resolver"
	"github.com/subgate/subgate/test/oracle"
	"github.com/subgate/subgate/test/testbed"
)

const usualCopies = 12

// answers holds, for each package in turn, the time that its resolution took and the bundles that it chose.
type answers struct {
	times   []time.Duration
	bundles []string
}

func (a *answers) add(start time.Time, refused bool, names []string) {
	a.times = append(a.times, time.Since(start))
	slices.Sort(names)
	a.bundles = append(a.bundles, fmt.Sprintf("refused=%t %v", refused, names))
}

// resolution resolves each package of the 12x catalog once, with no channel, in the gate's way and in OLM's.
// Both already hold their copy of the catalog.
func resolution(ctx context.Context) ([]figure, error) {
	source, err := readRealCatalog(ctx)
	if err != nil {
		return nil, err
	}
	scaled, stop, err := source.serve(usualCopies)
	if err != nil {
		return nil, err
	}
	defer stop()

	store := catalog.NewStore(logr.Discard())
	defer store.Close()
	index, err := store.Index(ctx, catalog.Source{
		Key: types.NamespacedName{Namespace: testbed.GlobalNamespace, Name: benchCatalog}, Address: scaled.address,
		Dial: dialTCP,
	}, catalog.Freshness{})
	if err != nil {
		return nil, err
	}
	packages := index.Packages()
	gate, err := resolveWithGate(ctx, index, packages)
	if err != nil {
		return nil, err
	}
	// OLM takes about a minute for each copy, and the copies differ only in their names. So it does the first.
	olm, err := resolveWithOLM(ctx, scaled.address, packages[:len(source.packages)])
	if err != nil {
		return nil, err
	}

	for i, pkg := range packages {
		prefix, _, _ := strings.Cut(pkg, "-")
		if want := strings.ReplaceAll(olm.bundles[i%len(olm.bundles)], copyPrefix(0), prefix+"-"); gate.bundles[i] != want {
			return nil, fmt.Errorf("for %s the gate says %s, and OLM %s", pkg, gate.bundles[i], want)
		}
	}
	return []figure{
		faster("First resolution, median", percentile(gate.times, 50), percentile(olm.times, 50), 20),
		faster("First resolution, worst", slices.Max(gate.times), slices.Max(olm.times), 10),
		{"First resolution, same answers", fmt.Sprint(len(gate.bundles)), fmt.Sprint(len(olm.bundles), " of one copy"), "", "all", true},
	}, nil
}

func resolveWithGate(ctx context.Context, index *catalog.Index, packages []string) (*answers, error) {
	r := resolver.New()
	defer r.Close()
	runtime.GC()
	all := &answers{}
	for _, pkg := range packages {
		start := time.Now()
		answer, err := r.Resolve(ctx, resolver.Input{
			Subscription: testbed.Subscription(team(0), pkg, testbed.GlobalNamespace, benchCatalog),
			Catalogs:     []resolver.Catalog{{Index: index}},
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", pkg, err)
		}
		var names []string
		for _, pick := range answer.Picks {
			names = append(names, pick.Name)
		}
		all.add(start, answer.Refusal != nil, names)
	}
	return all, nil
}

func resolveWithOLM(ctx context.Context, address string, packages []string) (*answers, error) {
	client, err := registryclient.NewClient(address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Close() }()
	olm, err := oracle.New(oracle.Cluster{
		Namespace: team(0), GlobalNamespace: testbed.GlobalNamespace,
		Catalogs: []oracle.Catalog{{Namespace: testbed.GlobalNamespace, Name: benchCatalog, Client: client}},
	})
	if err != nil {
		return nil, err
	}
	// With no Subscription, this only takes the snapshot.
	if _, err := olm.Resolve(); err != nil {
		return nil, err
	}
	all := &answers{}
	for i, pkg := range packages {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if i%10 == 0 {
			log.Printf("OLM's resolver: %d of %d", i, len(packages))
		}
		start := time.Now()
		entries, refusal := olm.Resolve(testbed.Subscription(team(0), pkg, testbed.GlobalNamespace, benchCatalog))
		var names []string
		for _, e := range entries {
			names = append(names, e.Name)
		}
		all.add(start, refusal != nil, names)
	}
	return all, nil
}
