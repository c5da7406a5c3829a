package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	configv1 "github.com/openshift/api/config/v1"
	openshiftoperator "github.com/openshift/api/operator/v1alpha1"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
)

// noCluster is what lies under the manifests when there is no cluster. It is empty of the kinds that the manifests
// must speak for if anything is to be checked at all, and knows nothing of the rest.
type noCluster struct {
	// made are the namespaces that the manifests create, which have no OperatorGroup but the manifests' own.
	made []string
}

// Manifests label these namespaces, which come with the cluster and with an OperatorGroup.
var namespacesWithGroup = []string{"olm", "operators", "openshift-operators", "openshift-monitoring", "openshift-operator-lifecycle-manager"}

func offlineUnder(objects []manifest.Object) (c noCluster) {
	for _, object := range objects {
		if _, ok := object.Object.(*corev1.Namespace); ok && object.Intent == manifest.Apply && !slices.Contains(namespacesWithGroup, object.GetName()) {
			c.made = append(c.made, object.GetName())
		}
	}
	return c
}

func (noCluster) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	switch into.(type) {
	case *operators.Subscription, *operators.CatalogSource, *operators.ClusterServiceVersion, *extensions.ClusterExtension, *extensions.ClusterCatalog,
		*v1alpha1.GatePolicy, *configv1.Image, *configv1.Proxy, *configv1.Scheduler:
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	return cluster.ErrOffline
}

func (c noCluster) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	switch into.(type) {
	case *operatorsv1.OperatorGroupList:
		if slices.Contains(c.made, new(client.ListOptions).ApplyOptions(options).Namespace) {
			return nil
		}
	case *operators.SubscriptionList, *operators.CatalogSourceList, *operators.ClusterServiceVersionList, *configv1.ImageList, *configv1.ProxyList,
		*configv1.ImageDigestMirrorSetList, *configv1.ImageTagMirrorSetList, *openshiftoperator.ImageContentSourcePolicyList,
		*configv1.ClusterImagePolicyList, *configv1.ImagePolicyList, *extensions.ClusterExtensionList, *extensions.ClusterCatalogList:
		return nil
	}
	return cluster.ErrOffline
}

// withoutCluster lists the skipped checks that the engine cannot know of.
var withoutCluster = []string{
	"conflicts with the cluster's installed operators, Subscriptions and catalogs",
	"the cluster's GatePolicy, mirrors and pull secrets",
	engine.SkippedNodes,
}

var usualGlobalNamespaces = []string{"openshift-marketplace", "olm"}

// globalNamespace is empty when it could not be discovered, which the engine then reports.
func (r *Runner) globalNamespace(objects []manifest.Object) string {
	switch {
	case r.Cluster == nil:
		r.assumed = append(r.assumed, withoutCluster...)
	case r.CatalogNamespace == "":
		return r.discoveredGlobal()
	}
	if r.CatalogNamespace != "" {
		return r.CatalogNamespace
	}

	// A Subscription can name another namespace than its own only if that is the global one.
	votes := map[string]int{}
	for _, object := range objects {
		if sub, ok := object.Object.(*operators.Subscription); ok && sub.Spec != nil && sub.Spec.CatalogSourceNamespace != "" {
			if named := sub.Spec.CatalogSourceNamespace; named != sub.Namespace || slices.Contains(usualGlobalNamespaces, named) {
				votes[named]++
			}
		}
	}
	if len(votes) == 0 {
		for _, catalog := range r.Catalogs {
			if slices.Contains(usualGlobalNamespaces, catalog.Namespace) {
				return catalog.Namespace
			}
		}
		return "olm"
	}
	guess := slices.MaxFunc(slices.Sorted(maps.Keys(votes)), func(a, b string) int {
		usual := func(name string) int { return min(slices.Index(usualGlobalNamespaces, name), 0) }
		return cmp.Or(cmp.Compare(usual(a), usual(b)), cmp.Compare(votes[a], votes[b]))
	})
	r.globalIsGuessed = true
	r.assumed = append(r.assumed, fmt.Sprintf("that %q is the global catalog namespace; --catalog-namespace sets it", guess))
	return guess
}

// dropUnknownCatalogSubscriptions drops the Subscriptions whose catalog only the cluster can have.
// They are still judged, but would otherwise seem to block their neighbours.
func dropUnknownCatalogSubscriptions(objects []manifest.Object) []manifest.Object {
	known := map[client.ObjectKey]bool{{}: true}
	for _, object := range objects {
		if _, ok := object.Object.(*operators.CatalogSource); ok {
			known[client.ObjectKeyFromObject(object)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(objects), func(object manifest.Object) bool {
		sub, ok := object.Object.(*operators.Subscription)
		return ok && sub.Spec != nil && !object.AnySource && !known[facts.SourceOf(sub)]
	})
}
