package runner

import (
	"context"
	"slices"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	openshiftoperator "github.com/openshift/api/operator/v1alpha1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cli/overlay"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/gatepolicy"
	"github.com/subgate/subgate/internal/images"
	"github.com/subgate/subgate/pkg/policy"
)

// guardPod sets up the network guard of a command that runs in a pod, so that a manifest's author cannot aim it at the
// cluster's network. What cannot be read from the cluster grants nothing.
func (r *Runner) guardPod(ctx context.Context) *images.Pod {
	var stored client.Reader = offlineUnder(nil)
	storedPolicy, registries := policy.Default(), []string(nil)
	if r.Cluster != nil {
		stored = r.Cluster.Reader
		storedPolicy, registries = readStoredPolicy(ctx, stored), r.globalRegistries(ctx)
	}
	allow := slices.Clone(r.NetworkAllow)
	for _, given := range r.Catalogs {
		if given.Image != "" {
			allow = append(allow, registryOf(given.Image))
		}
	}
	pod := images.NewPod(ctx, stored, *storedPolicy.Spec(), allow, registries)
	pod.Redirected = !equality.Semantic.DeepEqual(r.policy.Spec().Images.Mirrors, storedPolicy.Spec().Images.Mirrors) || r.changes(ctx, namesImages)
	if !sets.New(allow...).Insert(storedPolicy.Spec().Network.Allow...).HasAll(r.policy.Spec().Network.Allow...) {
		r.Notes = append(r.Notes, "in a pod, network.allow counts only in the cluster's own GatePolicy; pass --network-allow to add to it")
	}
	return &pod
}

// trustInPod returns a function that says who stands behind a catalog. Manifests can claim any namespace, so they earn no trust.
func (r *Runner) trustInPod(ctx context.Context) func(*operators.CatalogSource) facts.Trust {
	declared := r.declaredCatalogs(ctx)
	return func(source *operators.CatalogSource) facts.Trust {
		key := client.ObjectKeyFromObject(source)
		switch {
		case r.given[key].Image != "":
			return facts.AsGlobal
		case declared[key]:
			return facts.Untrusted
		case key.Namespace == r.global:
			return facts.AsGlobal
		}
		return facts.AsTenant
	}
}

func readStoredPolicy(ctx context.Context, stored client.Reader) *policy.Policy {
	var object v1alpha1.GatePolicy
	if err := stored.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &object); err != nil {
		return policy.Default()
	}
	compiled, _ := gatepolicy.Compile(object.Spec)
	return compiled
}

// globalRegistries returns the hosts of the stored global catalogs' images, so that a commit may move a catalog to another tag there.
func (r *Runner) globalRegistries(ctx context.Context) (hosts []string) {
	var list operators.CatalogSourceList
	catalogs, _ := cluster.ExtensionCatalogs(ctx, r.Cluster.Reader)
	for i := range catalogs {
		hosts = append(hosts, registryOf(catalogs[i].Spec.Source.Image.Ref))
	}
	if r.global == "" || r.Cluster.Reader.List(ctx, &list, client.InNamespace(r.global)) != nil {
		return hosts
	}
	for i := range list.Items {
		if image := list.Items[i].Spec.Image; strings.Contains(image, "/") {
			hosts = append(hosts, registryOf(image))
		}
	}
	return hosts
}

func registryOf(image string) string {
	host, _, _ := strings.Cut(image, "/")
	return host
}

// declaredCatalogs returns those whose content the cluster has not stored as it is given. A folder counts, as it may be part of the repository.
func (r *Runner) declaredCatalogs(ctx context.Context) map[client.ObjectKey]bool {
	declared := map[client.ObjectKey]bool{}
	for _, object := range r.view.Manifests() {
		if _, ok := object.Object.(*operators.CatalogSource); ok {
			applied, current, err := r.view.Applied(ctx, object.Object)
			declared[client.ObjectKeyFromObject(object)] = err != nil || current == nil ||
				!overlay.SameContent(applied.(*operators.CatalogSource), current.(*operators.CatalogSource))
		}
	}
	for key := range r.given {
		declared[key] = true
	}
	return declared
}

// namesImages reports whether an object can send the look-ups for a catalog's images to hosts that the catalog does not name.
func namesImages(object client.Object) bool {
	switch object.(type) {
	case *configv1.ImageDigestMirrorSet, *configv1.ImageTagMirrorSet, *openshiftoperator.ImageContentSourcePolicy, *configv1.Image, *operators.ClusterServiceVersion:
		return true
	}
	return false
}
