package resolver

import (
	"context"
	"errors"
	"slices"
	"strings"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/api/client/clientset/versioned"
	typed "github.com/operator-framework/operator-lifecycle-manager/pkg/api/client/clientset/versioned/typed/operators/v1alpha1"
	listersv1 "github.com/operator-framework/operator-lifecycle-manager/pkg/api/client/listers/operators/v1"
	listers "github.com/operator-framework/operator-lifecycle-manager/pkg/api/client/listers/operators/v1alpha1"
	olm "github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/registry/resolver/cache"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/lib/operatorlister"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
)

// installedEntries converts the namespace's CSVs with OLM's own CSV source.
func (ns *namespace) installedEntries() ([]*cache.Entry, error) {
	if len(ns.csvs) == 0 {
		return nil, nil
	}
	group := &operatorsv1.OperatorGroup{ObjectMeta: metav1.ObjectMeta{Name: "group", Namespace: ns.name}}
	if ns.failForward {
		group.Spec.UpgradeStrategy = operatorsv1.UpgradeStrategyUnsafeFailForward
	}
	csvs, subs, groups := newIndexer(), newIndexer(), newIndexer()
	err := groups.Add(group)
	for _, csv := range ns.csvs {
		local := *csv
		local.Namespace = ns.name
		err = errors.Join(err, csvs.Add(&local))
	}
	for _, sub := range ns.subs {
		err = errors.Join(err, subs.Add(sub))
	}
	if err != nil {
		return nil, err
	}

	lister := operatorlister.NewLister()
	lister.OperatorsV1().RegisterOperatorGroupLister(metav1.NamespaceAll, listersv1.NewOperatorGroupLister(groups))
	lister.OperatorsV1alpha1().RegisterClusterServiceVersionLister(metav1.NamespaceAll, listers.NewClusterServiceVersionLister(csvs))
	lister.OperatorsV1alpha1().RegisterSubscriptionLister(metav1.NamespaceAll, listers.NewSubscriptionLister(subs))
	finder := olm.NewOperatorCacheProvider(lister, coherentClient{}, cache.StaticSourceProvider{}, quiet).Namespaced(ns.name)

	entries := finder.Find()
	slices.SortFunc(entries, func(a, b *cache.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, finder.Error()
}

func newIndexer() toolscache.Indexer {
	return toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, toolscache.Indexers{toolscache.NamespaceIndex: toolscache.MetaNamespaceIndexFunc})
}

// coherentClient answers OLM's one live query, for Subscriptions that its listers missed. There are none.
type coherentClient struct{ versioned.Interface }

type coherentGroup struct {
	typed.OperatorsV1alpha1Interface
}

type coherentSubscriptions struct{ typed.SubscriptionInterface }

func (coherentClient) OperatorsV1alpha1() typed.OperatorsV1alpha1Interface { return coherentGroup{} }

func (coherentGroup) Subscriptions(string) typed.SubscriptionInterface {
	return coherentSubscriptions{}
}

func (coherentSubscriptions) List(context.Context, metav1.ListOptions) (*operators.SubscriptionList, error) {
	return &operators.SubscriptionList{}, nil
}
