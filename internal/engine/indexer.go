package engine

import (
	"context"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
	"github.com/subgate/subgate/internal/olm/catalog"
)

// Indexer follows the catalogs and indexes each as it turns READY or changes, so that no request pays for that.
type Indexer struct {
	engine   *Engine
	policies *Policies
	queue    workqueue.TypedDelayingInterface[types.NamespacedName]
}

// everyCatalog in the queue stands for all of them.
var everyCatalog = types.NamespacedName{}

// NewIndexer subscribes the engine to the cache's events. Call it before the cache starts.
func NewIndexer(e *Engine, cache *cluster.Cache, policies *Policies) *Indexer {
	x := &Indexer{engine: e, policies: policies, queue: workqueue.NewTypedDelayingQueue[types.NamespacedName]()}

	forever := context.Background()
	observe := func(object any, created bool) {
		source := object.(*operators.CatalogSource)
		e.history.observe(source, created, time.Now())
		x.queue.Add(client.ObjectKeyFromObject(source))
	}
	cache.Watch(forever, &operators.CatalogSource{}, toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(object any, existed bool) { observe(object, !existed) },
		UpdateFunc: func(_, object any) { observe(object, false) },
		DeleteFunc: func(object any) {
			if name, err := toolscache.DeletionHandlingObjectToName(object); err == nil {
				e.history.forget(name.AsNamespacedName())
				e.catalogs.Forget(name.AsNamespacedName())
			}
		},
	})
	cache.Watch(forever, &corev1.Pod{}, cluster.OnAnyChange(func(_, pod *corev1.Pod) {
		if pod != nil && pod.Labels[cluster.CatalogPodLabel] != "" && cataloghealth.PodReady(pod) {
			x.queue.Add(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Labels[cluster.CatalogPodLabel]})
		}
	}))
	// A policy can open or close the way to any catalog.
	cache.Watch(forever, &v1alpha1.GatePolicy{}, cluster.OnAnyChange(func(_, _ client.Object) { x.queue.Add(everyCatalog) }))
	e.discovery.Follow(forever, cache)
	return x
}

// NeedLeaderElection is false: every replica keeps its own indexes.
func (*Indexer) NeedLeaderElection() bool { return false }

// Start works until ctx ends.
func (x *Indexer) Start(ctx context.Context) error {
	context.AfterFunc(ctx, x.queue.ShutDown)
	for {
		key, done := x.queue.Get()
		if done {
			return nil
		}
		if err := x.index(ctx, key); err != nil && ctx.Err() == nil {
			x.engine.options.Log.V(1).Info("cannot index a catalog yet", "catalog", key, "reason", err.Error())
			x.queue.AddAfter(key, 30*time.Second)
		}
		x.queue.Done(key)
	}
}

func (x *Indexer) index(ctx context.Context, key types.NamespacedName) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	e, reader := x.engine, x.engine.options.Cached
	p := x.policies.Load(ctx, reader)
	if key == everyCatalog {
		sources, err := cluster.Catalogs(ctx, reader, "")
		for i := range sources {
			x.queue.Add(client.ObjectKeyFromObject(&sources[i]))
		}
		return err
	}

	c := &facts.Catalog{Source: &operators.CatalogSource{}}
	if err := reader.Get(ctx, key, c.Source); apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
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
	global, _ := e.GlobalNamespace(ctx)
	source := e.sourceOf(c, nil, e.Images(ctx, p), global)
	e.catalogs.Warm(source)
	if !source.Tenant {
		// The registries of a global catalog must be trusted before a tenant's request needs them.
		e.work.Go(time.Minute, func(ctx context.Context) {
			if index, err := e.catalogs.Index(ctx, source, catalog.Freshness{}); err == nil {
				e.history.noteHosts(c.Source, index.BundleHosts())
			}
		}, func(error) {})
	}
	return nil
}
