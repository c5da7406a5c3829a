package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
	"github.com/subgate/subgate/test/testbed/catalogserver"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

// bed is a cluster whose global catalog "bench" has a few healthy packages, each on a registry of its own,
// so that the first check of each finds no connection or token to reuse.
type bed struct {
	*testbed.Cluster
	// client has no rate limit.
	client     client.Client
	registries map[string]*ociregistry.Registry
	images     map[string][]string
	content    *fixture.Content
	cleanups   []func()
	// request makes what create creates: a Subscription, unless a row changes that.
	request func(namespace, pkg string) client.Object
	// late counts the repeat creates for which the gate ran out of time.
	late atomic.Int64
}

const benchCatalog = "bench"

// withImages is a package whose bundle has n images, each in a repository of its own.
func withImages(name string, n int) fixture.Package {
	var bundle fixture.Bundle
	for i := range n - 2 {
		bundle.Operands = append(bundle.Operands, fixture.Image{Name: fmt.Sprint("operand-", i)})
	}
	return fixture.Package{Name: name, Bundles: []fixture.Bundle{bundle}}
}

// onBed runs measure on a fresh bed that has the namespaces team(0) to team(teams-1).
func onBed(ctx context.Context, teams int, packages []fixture.Package, measure func(*bed) ([]figure, error)) ([]figure, error) {
	b := &bed{registries: map[string]*ociregistry.Registry{}, images: map[string][]string{}}
	b.request = func(namespace, pkg string) client.Object {
		return testbed.Subscription(namespace, pkg, testbed.GlobalNamespace, benchCatalog)
	}
	defer func() {
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
	}()
	if err := b.start(ctx); err != nil {
		return nil, err
	}
	if err := b.publish(ctx, packages); err != nil {
		return nil, err
	}
	err := inParallel(teams, 8, func(i int) error {
		return errors.Join(b.CreateNamespace(ctx, team(i), nil), b.CreateOperatorGroup(ctx, testbed.OperatorGroup(team(i), "group", team(i))))
	})
	if err != nil {
		return nil, err
	}
	return measure(b)
}

func (b *bed) start(ctx context.Context) (err error) {
	b.Cluster, err = testbed.Start(ctx, testbed.Options{AllCores: true})
	if err != nil {
		return err
	}
	b.cleanups = append(b.cleanups, func() {
		if err := b.Stop(); err != nil {
			log.Println("stopping the cluster:", err)
		}
	})
	config := rest.CopyConfig(b.Config)
	config.QPS = -1
	b.client, err = client.New(config, client.Options{Scheme: testbed.Scheme})
	if err != nil {
		return err
	}
	return b.CreateNode(ctx, "node", runtime.GOARCH)
}

func (b *bed) publish(ctx context.Context, packages []fixture.Package) error {
	all := &fixture.Content{}
	for _, pkg := range packages {
		registry, err := ociregistry.Start()
		if err != nil {
			return err
		}
		b.cleanups, b.registries[pkg.Name] = append(b.cleanups, registry.Close), registry
		content, err := fixture.Site{Public: registry.Host, Options: []remote.Option{remote.WithTransport(registry.Transport())}}.Build(pkg)
		if err != nil {
			return err
		}
		if err := content.Push(ctx); err != nil {
			return err
		}
		all.Packages, all.Bundles = append(all.Packages, content.Packages...), append(all.Bundles, content.Bundles...)
		b.images[pkg.Name] = []string{content.Bundles[0].Image}
		for _, related := range content.Bundles[0].CSV.Spec.RelatedImages {
			b.images[pkg.Name] = append(b.images[pkg.Name], related.Image)
		}
	}
	b.content = all
	server, err := testbed.Serve(all, fixture.CSVMetadata)
	if err != nil {
		return err
	}
	b.cleanups = append(b.cleanups, server.Close)
	return errors.Join(
		b.CreateReadyCatalog(ctx, testbed.CatalogSource(testbed.GlobalNamespace, benchCatalog, server.Addr)),
		b.SetPolicy(ctx, v1alpha1.GatePolicySpec{
			Network: v1alpha1.Network{Allow: []string{"127.0.0.0/8"}},
			Images:  v1alpha1.Images{CertificateAuthorities: []v1alpha1.CertificateAuthority{{PEM: b.registries[packages[0].Name].CA}}},
		}),
	)
}

// startGate returns once the gate has passed a Subscription to pkg.
func (b *bed) startGate(ctx context.Context, pkg string) (*testbed.Gate, error) {
	options, err := gateOptions()
	if err != nil {
		return nil, err
	}
	gate, err := b.StartGate(ctx, options)
	if err != nil {
		return nil, err
	}
	return gate, b.awaitVerdict(ctx, pkg, pass)
}

const pass = "pass"

func (b *bed) awaitVerdict(ctx context.Context, pkg, verdict string) error {
	return b.awaitVerdictIn(ctx, team(0), pkg, verdict)
}

func (b *bed) awaitVerdictIn(ctx context.Context, namespace, pkg, verdict string) error {
	return testbed.Poll(ctx, func() error {
		_, err := b.create(ctx, namespace, pkg, verdict, client.DryRunAll)
		return err
	})
}

var errLate = errors.New("the gate ran out of time")

// create times one create, and fails unless the object comes back with the verdict.
func (b *bed) create(ctx context.Context, namespace, pkg, verdict string, options ...client.CreateOption) (time.Duration, error) {
	object := b.request(namespace, pkg)
	start := time.Now()
	err := b.client.Create(ctx, object, options...)
	took := time.Since(start)
	got, message := object.GetAnnotations()[v1alpha1.VerdictAnnotation], object.GetAnnotations()[v1alpha1.MessageAnnotation]
	if err == nil && got != verdict {
		err = fmt.Errorf("the verdict on %s/%s is %q, not %q: %s", namespace, pkg, got, verdict, message)
		if got == "unverified" && strings.Contains(message, facts.TimeRanOut) {
			err = errors.Join(errLate, err)
		}
	}
	return took, err
}

func team(i int) string { return fmt.Sprint("team-", i) }

func inParallel(count, width int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(width)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// serveTogether pushes packages to the registry of probePackage, and serves a catalog of them until the bed ends.
func (b *bed) serveTogether(ctx context.Context, packages []fixture.Package) (*fixture.Content, *catalogserver.Server, error) {
	registry := b.registries[probePackage]
	content, err := fixture.Site{Public: registry.Host, Options: []remote.Option{remote.WithTransport(registry.Transport())}}.Build(packages...)
	if err != nil {
		return nil, nil, err
	}
	server, err := testbed.Serve(content, fixture.CSVMetadata)
	if err != nil {
		return nil, nil, err
	}
	b.cleanups = append(b.cleanups, server.Close)
	return content, server, content.Push(ctx)
}

// apps are packages of one bundle each.
func apps(count int, bundle fixture.Bundle) (packages []fixture.Package) {
	for i := range count {
		packages = append(packages, fixture.Package{Name: fmt.Sprint("app-", i), Bundles: []fixture.Bundle{bundle}})
	}
	return packages
}
