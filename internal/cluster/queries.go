package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sort"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
)

// ByName orders objects by namespace, then name.
func ByName(a, b metav1.Object) int {
	return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}

// Sorted puts a list's items in that order. Every query does, so that messages do not depend on a cache's order.
func Sorted[T any, P interface {
	*T
	client.Object
}](items []T) []T {
	// slices.SortFunc would copy two large objects to the heap for each comparison.
	sort.Slice(items, func(i, j int) bool { return ByName(P(&items[i]), P(&items[j])) < 0 })
	return items
}

// wellFormed sorts a namespace's objects, and fails if the cache could not decode one of them.
func wellFormed[T any, P interface {
	*T
	client.Object
}](items []T, err error) ([]T, error) {
	for i := range Sorted[T, P](items) {
		err = cmp.Or(err, malformed(P(&items[i])))
	}
	return items, err
}

// Subscriptions lists a namespace's Subscriptions.
func Subscriptions(ctx context.Context, r client.Reader, namespace string) ([]operators.Subscription, error) {
	var list operators.SubscriptionList
	err := r.List(ctx, &list, client.InNamespace(namespace))
	return wellFormed(list.Items, err)
}

// CSVs lists a namespace's own ClusterServiceVersions, without the copies from other namespaces.
func CSVs(ctx context.Context, r client.Reader, namespace string) ([]operators.ClusterServiceVersion, error) {
	var list operators.ClusterServiceVersionList
	err := r.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: notCopied})
	return wellFormed(slices.DeleteFunc(list.Items, func(csv operators.ClusterServiceVersion) bool { return csv.IsCopied() }), err)
}

// Installed reports whether the Subscription's install has finished.
func Installed(sub *operators.Subscription, csvs []operators.ClusterServiceVersion) bool {
	return slices.ContainsFunc(csvs, func(csv operators.ClusterServiceVersion) bool {
		return csv.Name == sub.Status.InstalledCSV && csv.Status.Phase == operators.CSVPhaseSucceeded
	})
}

// Groups lists a namespace's OperatorGroups.
func Groups(ctx context.Context, r client.Reader, namespace string) ([]operatorsv1.OperatorGroup, error) {
	var list operatorsv1.OperatorGroupList
	err := r.List(ctx, &list, client.InNamespace(namespace))
	return wellFormed(list.Items, err)
}

// Targets computes a group's target namespaces from its spec, since a new group has no status. One empty name means all.
// It reports false for a spec that OLM refuses, unless OLM still holds the targets of an earlier one.
func Targets(ctx context.Context, r client.Reader, group *operatorsv1.OperatorGroup) (targets []string, valid bool, err error) {
	selector, err := metav1.LabelSelectorAsSelector(group.Spec.Selector)
	switch {
	case err != nil || slices.Contains(group.Spec.TargetNamespaces, ""):
		return group.Status.Namespaces, len(group.Status.Namespaces) > 0, nil
	case len(group.Spec.TargetNamespaces) > 0:
		return slices.Compact(slices.Sorted(slices.Values(group.Spec.TargetNamespaces))), true, nil
	case group.Spec.Selector == nil || selector.Empty():
		return []string{""}, true, nil
	}
	var list corev1.NamespaceList
	err = r.List(ctx, &list, client.MatchingLabelsSelector{Selector: selector})
	for _, namespace := range Sorted(list.Items) {
		targets = append(targets, namespace.Name)
	}
	return targets, true, err
}

// GroupsProviding lists the OperatorGroups, in every namespace, that provide one of the APIs.
func GroupsProviding(ctx context.Context, r client.Reader, apis []string) ([]operatorsv1.OperatorGroup, error) {
	var list operatorsv1.OperatorGroupList
	cached := indexed(r, &list)
	if cached == nil {
		err := r.List(ctx, &list)
		return Sorted(slices.DeleteFunc(list.Items, func(group operatorsv1.OperatorGroup) bool {
			return !slices.ContainsFunc(facts.GroupAPIs(&group), func(api string) bool { return slices.Contains(apis, api) })
		})), err
	}
	var groups []operatorsv1.OperatorGroup
	for _, api := range apis {
		if err := cached.List(ctx, &list, client.MatchingFields{indexField: api}); err != nil {
			return nil, err
		}
		groups = append(groups, list.Items...)
	}
	return slices.CompactFunc(Sorted(groups), func(a, b operatorsv1.OperatorGroup) bool { return a.UID == b.UID }), nil
}

// indexed returns the cache behind r if it can answer by indexField, else nil.
func indexed(r client.Reader, list client.ObjectList) client.Reader {
	if c, ok := r.(*Cache); ok {
		return c.current(list)
	}
	return nil
}

// Catalogs lists a namespace's CatalogSources.
func Catalogs(ctx context.Context, r client.Reader, namespace string) ([]operators.CatalogSource, error) {
	var list operators.CatalogSourceList
	err := r.List(ctx, &list, client.InNamespace(namespace))
	return wellFormed(list.Items, err)
}

// ServingPods lists the pods that serve a catalog, or are meant to.
func ServingPods(ctx context.Context, r client.Reader, source *operators.CatalogSource) ([]corev1.Pod, error) {
	var list corev1.PodList
	err := r.List(ctx, &list, client.InNamespace(source.Namespace), client.MatchingLabels{CatalogPodLabel: source.Name})
	return Sorted(list.Items), err
}

const down = "down"

func isDown(service *apiregistrationv1.APIService) bool {
	return service.Spec.Service != nil && unavailability(service) != nil
}

func unavailability(service *apiregistrationv1.APIService) *apiregistrationv1.APIServiceCondition {
	for i, condition := range service.Status.Conditions {
		if condition.Type == apiregistrationv1.Available && condition.Status != apiregistrationv1.ConditionTrue {
			return &service.Status.Conditions[i]
		}
	}
	return nil
}

// DownAPIServices names the aggregated APIs that are not Available, each with the reason.
func DownAPIServices(ctx context.Context, r client.Reader) (names []string, err error) {
	var list apiregistrationv1.APIServiceList
	if cached := indexed(r, &list); cached != nil {
		err = cached.List(ctx, &list, client.MatchingFields{indexField: down})
	} else {
		err = r.List(ctx, &list)
	}
	for _, service := range Sorted(list.Items) {
		if isDown(&service) {
			names = append(names, fmt.Sprintf("%s (%s)", service.Name, unavailability(&service).Reason))
		}
	}
	return names, err
}
