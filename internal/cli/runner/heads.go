package runner

import (
	"context"
	"maps"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Heads returns a Subscription in the namespace to each channel of the given catalogs. With a bundle among them, it returns only that one's.
func (r *Runner) Heads(ctx context.Context, namespace string) ([]*operators.Subscription, error) {
	keys := slices.SortedFunc(maps.Keys(r.given), func(a, b client.ObjectKey) int { return strings.Compare(a.String(), b.String()) })
	if at := slices.IndexFunc(keys, func(key client.ObjectKey) bool { return r.given[key].Bundle }); at >= 0 {
		keys = keys[at : at+1]
	}
	var subs []*operators.Subscription
	for _, key := range keys {
		if err := r.loadCatalogs(ctx, []string{key.Namespace}); err != nil {
			return nil, err
		}
		channels := r.local[key].server.Channels()
		for _, pkg := range slices.Sorted(maps.Keys(channels)) {
			for _, channel := range slices.Sorted(slices.Values(channels[pkg])) {
				sub := &operators.Subscription{
					ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pkg},
					Spec:       &operators.SubscriptionSpec{Package: pkg, Channel: channel, CatalogSource: key.Name, CatalogSourceNamespace: key.Namespace},
				}
				if key.Namespace != r.global {
					sub.Namespace = key.Namespace
				}
				subs = append(subs, sub)
			}
		}
	}
	return subs, nil
}
