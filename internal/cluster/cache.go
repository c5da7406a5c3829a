// Package cluster reads the API server: watched caches that tolerate missing kinds and rights, and discovery.
package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"sync"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// ErrOffline is what a reader wraps when it has no cluster to ask.
var ErrOffline = errors.New("there is no cluster to ask")

// Cache is a client.Reader that answers from a watch where it has a current one, and from the API server otherwise.
// It starts no watch but the planned ones. Its results share memory with the cache.
type Cache struct {
	live       client.Reader
	config     *rest.Config
	httpClient *http.Client
	discovery  discovery.DiscoveryInterfaceWithContext
	watches    []*watch
	byType     map[objectType]*watch
}

// objectType needs a kind only for bare metadata, which has one Go type for every kind.
type objectType struct {
	goType reflect.Type
	kind   schema.GroupVersionKind
}

func typeOf(object runtime.Object) objectType {
	switch object.(type) {
	case *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
		return objectType{kind: object.GetObjectKind().GroupVersionKind()}
	}
	return objectType{goType: reflect.TypeOf(object)}
}

// NewCache plans the watches. live must not be cached.
func NewCache(config *rest.Config, options cache.Options, live client.Reader, discovery discovery.DiscoveryInterfaceWithContext, log logr.Logger) (*Cache, error) {
	c := &Cache{live: live, config: config, httpClient: options.HTTPClient, discovery: discovery, byType: map[objectType]*watch{}}
	apis := &apiChanges{}
	for _, kind := range watchedKinds() {
		gvk, err := apiutil.GVKForObject(kind.object, options.Scheme)
		if err != nil {
			return nil, err
		}
		w := &watch{watchedKind: kind, gvk: gvk, config: config, options: options, discovery: discovery, apis: apis, log: log.WithValues("kind", gvk.Kind)}
		c.watches = append(c.watches, w)
		c.byType[typeOf(kind.object)], c.byType[typeOf(kind.list)] = w, w
	}
	c.Watch(context.Background(), apiService(), OnAnyChange(func(_, _ client.Object) { apis.note() }))
	return c, nil
}

// Start runs the watches until ctx ends.
func (c *Cache) Start(ctx context.Context) error {
	var running sync.WaitGroup
	for _, w := range c.watches {
		running.Go(func() { w.run(ctx) })
	}
	running.Wait()
	return nil
}

// NeedLeaderElection is false: every replica answers reviews.
func (*Cache) NeedLeaderElection() bool { return false }

// Ready fails until each kind is cached, or is known to be absent or forbidden.
func (c *Cache) Ready(*http.Request) error {
	for _, w := range c.watches {
		if !w.settled.Load() {
			return fmt.Errorf("the %s cache has not synced", w.gvk.Kind)
		}
	}
	return nil
}

// Watch sends the events of a planned kind to handler until ctx ends, starting with the objects that exist, whenever the kind appears.
func (c *Cache) Watch(ctx context.Context, kind client.Object, handler toolscache.ResourceEventHandler) {
	c.byType[typeOf(kind)].addHandler(ctx, handler)
}

// OnAnyChange adapts a function to an event handler. before is nil for an addition, and after for a deletion.
func OnAnyChange[T client.Object](changed func(before, after T)) toolscache.ResourceEventHandler {
	cast := func(object any) T {
		if tombstone, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
			object = tombstone.Obj
		}
		typed, _ := object.(T)
		return typed
	}
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(after any) { changed(cast(nil), cast(after)) },
		UpdateFunc: func(before, after any) { changed(cast(before), cast(after)) },
		DeleteFunc: func(before any) { changed(cast(before), cast(nil)) },
	}
}

// Get implements client.Reader.
func (c *Cache) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if cached := c.current(object); cached != nil {
		return cmp.Or(cached.Get(ctx, key, object, options...), malformed(object))
	}
	return c.Live().Get(ctx, key, object, options...)
}

// List implements client.Reader.
func (c *Cache) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if cached := c.current(list); cached != nil {
		return cached.List(ctx, list, options...)
	}
	return c.Live().List(ctx, list, options...)
}

func (c *Cache) current(object runtime.Object) client.Reader {
	if w := c.byType[typeOf(object)]; w != nil {
		return w.current()
	}
	return nil
}

// Live returns a reader that always asks the API server, but for kinds that the cluster lacks.
func (c *Cache) Live() client.Reader { return liveReader{c} }

type liveReader struct{ cache *Cache }

func (r liveReader) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if err := r.cache.byType[typeOf(object)].absence(); err != nil {
		return err
	}
	return r.cache.live.Get(ctx, key, object, options...)
}

func (r liveReader) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if custom, ok := list.(*unstructured.UnstructuredList); ok {
		return r.cache.listCustom(ctx, custom, options)
	}
	w := r.cache.byType[typeOf(list)]
	if err := w.absence(); err != nil {
		return err
	}
	err := r.cache.live.List(ctx, list, options...)
	if err != nil && w != nil && w.decodesOneByOne() && apierrors.ReasonForError(err) == metav1.StatusReasonUnknown {
		// A list that does not decode fails without a word on which object is to blame.
		return cmp.Or(w.findMalformed(ctx, r.cache.live, options), err)
	}
	return err
}

// listCustom lists an operator's own kind through a client that it then drops.
// A shared client would remember every kind that it has met, and its plural, long after the CRD has gone.
func (c *Cache) listCustom(ctx context.Context, list *unstructured.UnstructuredList, options []client.ListOption) error {
	gv := list.GroupVersionKind().GroupVersion()
	served, err := c.discovery.ServerResourcesForGroupVersionWithContext(ctx, gv.String())
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	mapper := restmapper.NewDiscoveryRESTMapper([]*restmapper.APIGroupResources{{
		Group:              metav1.APIGroup{Name: gv.Group, Versions: []metav1.GroupVersionForDiscovery{{Version: gv.Version}}},
		VersionedResources: map[string][]metav1.APIResource{gv.Version: cmp.Or(served, &metav1.APIResourceList{}).APIResources},
	}})
	reader, err := client.New(c.config, client.Options{HTTPClient: c.httpClient, Mapper: mapper})
	if err != nil {
		return err
	}
	return reader.List(ctx, list, options...)
}
