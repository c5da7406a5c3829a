// Package oracle runs OLM's resolver on whole catalogs, wired as the catalog operator wires it.
// It uses none of the gate's code, so that tests and benchmarks can compare the two.
package oracle

import (
	"context"
	"errors"
	"io"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/api/client/clientset/versioned"
	typed "github.com/operator-framework/operator-lifecycle-manager/pkg/api/client/clientset/versioned/typed/operators/v1alpha1"
	listersv1 "github.com/operator-framework/operator-lifecycle-manager/pkg/api/client/listers/operators/v1"
	listers "github.com/operator-framework/operator-lifecycle-manager/pkg/api/client/listers/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/lib/operatorlister"
	"github.com/operator-framework/operator-registry/pkg/client"
	"github.com/sirupsen/logrus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
)

// Catalog is a CatalogSource and a client of its server.
type Catalog struct {
	Namespace, Name string
	Priority        int
	Client          client.Interface
}

// Cluster is all that OLM's resolver reads, for one namespace.
type Cluster struct {
	Namespace, GlobalNamespace string
	Catalogs                   []Catalog
	CSVs                       []operators.ClusterServiceVersion
	FailForward                bool
}

// OLM keeps its snapshots of the catalogs from one Resolve to the next, as the real one does.
type OLM struct {
	namespaces []string
	resolver   *resolver.Resolver
	subs       toolscache.Indexer
}

type clients map[registry.CatalogKey]client.Interface

func (c clients) ClientsForNamespaces(...string) map[registry.CatalogKey]client.Interface { return c }

// New wires OLM's resolver to a cluster.
func New(c Cluster) (*OLM, error) {
	group := &operatorsv1.OperatorGroup{ObjectMeta: metav1.ObjectMeta{Namespace: c.Namespace, Name: "group"}}
	if c.FailForward {
		group.Spec.UpgradeStrategy = operatorsv1.UpgradeStrategyUnsafeFailForward
	}
	sources, csvs, groups, subs, connected := indexer(), indexer(), indexer(), indexer(), clients{}
	err := groups.Add(group)
	for _, catalog := range c.Catalogs {
		connected[registry.CatalogKey{Namespace: catalog.Namespace, Name: catalog.Name}] = catalog.Client
		err = errors.Join(err, sources.Add(&operators.CatalogSource{
			ObjectMeta: metav1.ObjectMeta{Namespace: catalog.Namespace, Name: catalog.Name},
			Spec:       operators.CatalogSourceSpec{Priority: catalog.Priority},
		}))
	}
	for i := range c.CSVs {
		err = errors.Join(err, csvs.Add(&c.CSVs[i]))
	}

	lister := operatorlister.NewLister()
	lister.OperatorsV1().RegisterOperatorGroupLister(metav1.NamespaceAll, listersv1.NewOperatorGroupLister(groups))
	lister.OperatorsV1alpha1().RegisterCatalogSourceLister(metav1.NamespaceAll, listers.NewCatalogSourceLister(sources))
	lister.OperatorsV1alpha1().RegisterClusterServiceVersionLister(metav1.NamespaceAll, listers.NewClusterServiceVersionLister(csvs))
	lister.OperatorsV1alpha1().RegisterSubscriptionLister(metav1.NamespaceAll, listers.NewSubscriptionLister(subs))

	log := logrus.New()
	log.SetOutput(io.Discard)
	provider := resolver.SourceProviderFromRegistryClientProvider(connected, lister.OperatorsV1alpha1().CatalogSourceLister(), log)
	return &OLM{
		namespaces: []string{c.Namespace, c.GlobalNamespace},
		resolver:   resolver.NewDefaultResolver(resolver.NewOperatorCacheProvider(lister, liveClient{}, provider, log), log),
		subs:       subs,
	}, err
}

// Resolve returns the new bundles that OLM would install for these Subscriptions.
func (o *OLM) Resolve(subs ...*operators.Subscription) ([]*cache.Entry, error) {
	objects := make([]any, len(subs))
	for i, sub := range subs {
		objects[i] = sub
	}
	if err := o.subs.Replace(objects, ""); err != nil {
		return nil, err
	}
	return o.resolver.Resolve(o.namespaces, subs)
}

func indexer() toolscache.Indexer {
	return toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc})
}

// OLM double-checks an unowned CSV against the API server, which here knows nothing that the listers do not.
type (
	liveClient struct{ versioned.Interface }
	liveGroup  struct {
		typed.OperatorsV1alpha1Interface
	}
	liveSubscriptions struct{ typed.SubscriptionInterface }
)

func (liveClient) OperatorsV1alpha1() typed.OperatorsV1alpha1Interface { return liveGroup{} }

func (liveGroup) Subscriptions(string) typed.SubscriptionInterface { return liveSubscriptions{} }

func (liveSubscriptions) List(context.Context, metav1.ListOptions) (*operators.SubscriptionList, error) {
	return &operators.SubscriptionList{}, nil
}
