package olmv0

import (
	"context"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
	"github.com/subgate/subgate/internal/gatepolicy"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/pkg/policy"
)

// IndexInBackground has every replica index each catalog as it turns READY or changes, so that no request pays for that.
func (i *Installer) IndexInBackground(mgr manager.Manager, cache *cluster.Cache, policies *gatepolicy.Loader) error {
	indexer, err := controller.NewTyped("indexer", mgr, controller.TypedOptions[types.NamespacedName]{
		NeedLeaderElection: new(false), ReconciliationTimeout: time.Minute,
		Reconciler: reconcile.TypedFunc[types.NamespacedName](func(ctx context.Context, key types.NamespacedName) (reconcile.Result, error) {
			return reconcile.Result{}, i.index(ctx, key, policies.Load(ctx, cache))
		}),
	})
	if err != nil {
		return err
	}
	return indexer.Watch(source.TypedFunc[types.NamespacedName](func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[types.NamespacedName]) error {
		i.followCatalogs(ctx, cache, queue.Add)
		return nil
	}))
}

// followCatalogs keeps the catalogs' history, and calls changed for each one that may need indexing.
func (i *Installer) followCatalogs(ctx context.Context, cache *cluster.Cache, changed func(types.NamespacedName)) {
	observe := func(object any, created bool) {
		source := object.(*operators.CatalogSource)
		i.history.observe(source, created, time.Now())
		changed(client.ObjectKeyFromObject(source))
	}
	cache.Watch(ctx, &operators.CatalogSource{}, toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(object any, existed bool) { observe(object, !existed) },
		UpdateFunc: func(_, object any) { observe(object, false) },
		DeleteFunc: func(object any) {
			if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
				i.history.forget(name.AsNamespacedName())
				i.catalogs.Forget(name.AsNamespacedName())
			}
		},
	})
	cache.Watch(ctx, &corev1.Pod{}, cluster.OnAnyChange(func(_, pod *corev1.Pod) {
		if pod != nil && pod.Labels[cluster.CatalogPodLabel] != "" && cataloghealth.PodReady(pod) {
			changed(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Labels[cluster.CatalogPodLabel]})
		}
	}))
	// A policy can open or close the way to any catalog. A list that fails leaves that to the next request.
	cache.Watch(ctx, &v1alpha1.GatePolicy{}, cluster.OnAnyChange(func(_, _ client.Object) {
		sources, _ := cluster.Catalogs(ctx, cache, "")
		for at := range sources {
			changed(client.ObjectKeyFromObject(&sources[at]))
		}
	}))
}

func (i *Installer) index(ctx context.Context, key types.NamespacedName, p *policy.Policy) error {
	reader := i.engine.Cached
	c := &facts.Catalog{Source: &operators.CatalogSource{}}
	if err := reader.Get(ctx, key, c.Source); err != nil {
		return client.IgnoreNotFound(err)
	}
	if !facts.CatalogReady(c.Source) || facts.CatalogAddress(c.Source) == "" {
		return nil
	}
	if cataloghealth.HasPod(c.Source) {
		pods, err := cluster.ServingPods(ctx, reader, c.Source)
		if err != nil {
			return err
		}
		c.Pods = facts.Known(pods)
	}
	source := i.sourceOf(ctx, c, nil, i.Images(ctx, p, engine.Reads{Reader: reader}))
	i.catalogs.Warm(source)
	if !source.Tenant {
		// The registries of a global catalog must be trusted before a tenant's request needs them.
		i.engine.Work.Go(time.Minute, func(ctx context.Context) {
			if index, err := i.catalogs.Index(ctx, source, catalog.Freshness{}); err == nil {
				i.history.noteHosts(c.Source, index.BundleHosts())
			}
		}, func(error) {})
	}
	return nil
}
