package catalog

import (
	"context"
	"io"
	"log"
	"sync"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	listers "github.com/operator-framework/operator-lifecycle-manager/pkg/api/client/listers/operators/v1alpha1"
	olmregistry "github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"
	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/operator-framework/operator-registry/pkg/client"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// For each provider and catalog name that it converts for, OLM keeps a metric series for ever and a goroutine
// for 30 minutes. So the process has one provider, every batch goes through it under one name, and the
// builder puts the real name in afterwards.
var (
	converter = newConverter()
	batchKey  = olmregistry.CatalogKey{Name: "batch", Namespace: "subgate"}
)

// OLMTimer names the one goroutine that OLM's conversion leaves asleep, for leak checks to ignore.
const OLMTimer = "github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver.(*sourceInvalidator).GetValidChannel.func1"

type olmConverter struct {
	provider *resolver.RegistrySourceProvider

	mu   sync.Mutex
	next *batch
}

func newConverter() *olmConverter {
	c := &olmConverter{}
	c.provider = resolver.SourceProviderFromRegistryClientProvider(c, batchLister{}, log.New(io.Discard, "", 0))
	return c
}

// convert turns bundles into entries with OLM's own code. Every bundle's package must be in packages,
// since OLM would drop the bundle without a word.
func (c *olmConverter) convert(bundles []*api.Bundle, packages map[string]*api.Package) ([]*cache.Entry, error) {
	c.mu.Lock()
	c.next = &batch{bundles: bundles, packages: packages}
	source := c.provider.Sources(batchKey.Namespace)[cache.SourceKey(batchKey)]
	c.next = nil
	c.mu.Unlock()

	snapshot, err := source.Snapshot(context.Background())
	if err != nil {
		return nil, err
	}
	return snapshot.Entries, nil
}

func (c *olmConverter) ClientsForNamespaces(...string) map[olmregistry.CatalogKey]client.Interface {
	return map[olmregistry.CatalogKey]client.Interface{batchKey: c.next}
}

// batch is a catalog client that replays what has already been fetched.
type batch struct {
	client.Interface
	bundles  []*api.Bundle
	packages map[string]*api.Package
}

func (b *batch) ListBundles(context.Context) (*client.BundleIterator, error) {
	return client.NewBundleIterator(b), nil
}

func (b *batch) Recv() (*api.Bundle, error) {
	if len(b.bundles) == 0 {
		return nil, io.EOF
	}
	next := b.bundles[0]
	b.bundles = b.bundles[1:]
	return next, nil
}

func (b *batch) GetPackage(_ context.Context, name string) (*api.Package, error) {
	return b.packages[name], nil
}

// batchLister lists the one CatalogSource that batches pass as.
type batchLister struct {
	listers.CatalogSourceNamespaceLister
}

func (l batchLister) CatalogSources(string) listers.CatalogSourceNamespaceLister { return l }

func (batchLister) List(labels.Selector) ([]*operators.CatalogSource, error) {
	return []*operators.CatalogSource{{ObjectMeta: metav1.ObjectMeta{Name: batchKey.Name, Namespace: batchKey.Namespace}}}, nil
}
