package cluster

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/extensions"
)

// watch caches one kind. Each has a controller-runtime cache of its own, so that one that cannot start holds up no other.
type watch struct {
	watchedKind
	gvk       schema.GroupVersionKind
	config    *rest.Config
	options   cache.Options
	discovery discovery.DiscoveryInterfaceWithContext
	apis      *apiChanges
	log       logr.Logger

	settled, absent atomic.Bool

	mu sync.Mutex
	// waiting attaches the handlers that came before the informer.
	waiting  []func()
	informer cache.Informer
	synced   client.Reader
	failedAt time.Time
}

// A broken watch is retried within this time, so its cache is not trusted until that long passes without an error.
const distrustAfterError = 70 * time.Second

func (w *watch) current() client.Reader {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.failedAt) < distrustAfterError {
		return nil
	}
	return w.synced
}

func (w *watch) absence() error {
	if w == nil || !w.absent.Load() {
		return nil
	}
	return &meta.NoKindMatchError{GroupKind: w.gvk.GroupKind(), SearchedVersions: []string{w.gvk.Version}}
}

func (w *watch) addHandler(ctx context.Context, handler toolscache.ResourceEventHandler) {
	attach := func() {
		informer := w.informer
		registration, err := informer.AddEventHandler(handler)
		if err != nil {
			w.log.Error(err, "cannot follow changes")
			return
		}
		// Removal fails only for a registration that is not this informer's.
		context.AfterFunc(ctx, func() { _ = informer.RemoveEventHandler(registration) })
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.informer == nil {
		w.waiting = append(w.waiting, attach)
		return
	}
	attach()
}

func (w *watch) run(ctx context.Context) {
	const idleRecheck = time.Minute
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	var asked time.Time
	for {
		if !w.absent.Load() || w.apis.recent() || time.Since(asked) > idleRecheck {
			asked = time.Now()
			if err := w.watchIfServed(ctx); err != nil && ctx.Err() == nil {
				w.log.Error(err, "cannot start watching")
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
	}
}

func (w *watch) watchIfServed(ctx context.Context) error {
	resources, err := w.discovery.ServerResourcesForGroupVersionWithContext(ctx, w.gvk.GroupVersion().String())
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	served := err == nil && slices.ContainsFunc(resources.APIResources, func(r metav1.APIResource) bool { return r.Kind == w.gvk.Kind })
	if wasAbsent := w.absent.Swap(!served); !served {
		if !wasAbsent && !strings.HasSuffix(w.gvk.Group, ".openshift.io") && w.gvk.Group != extensions.Group {
			w.log.Info("the cluster does not serve this kind; waiting for its CRD")
		}
		w.settled.Store(true)
		return nil
	}

	options := w.options
	options.DefaultLabelSelector = w.selector
	options.DefaultTransform = w.transform
	options.DefaultUnsafeDisableDeepCopy = ptr.To(true)
	options.DefaultWatchErrorHandler = w.noteError
	options.ReaderFailOnMissingInformer = true
	if w.decodesOneByOne() {
		if err := w.decodeOneByOne(&options); err != nil {
			return err
		}
	}
	objects, err := cache.New(w.config, options)
	if err != nil {
		return err
	}
	informer, err := objects.GetInformer(ctx, w.object)
	if err != nil {
		return err
	}
	if w.index != nil {
		if err := objects.IndexField(ctx, w.object, indexField, w.index); err != nil {
			return err
		}
	}

	w.mu.Lock()
	w.informer = informer
	for _, attach := range w.waiting {
		attach()
	}
	w.waiting = nil
	w.mu.Unlock()

	go func() {
		if objects.WaitForCacheSync(ctx) {
			w.mu.Lock()
			w.synced, w.failedAt = objects, time.Time{}
			w.mu.Unlock()
			w.settled.Store(true)
		}
	}()
	return objects.Start(ctx)
}

func (w *watch) noteError(ctx context.Context, _ *toolscache.Reflector, err error) {
	if ctx.Err() != nil || apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || errors.Is(err, io.EOF) {
		return
	}
	w.log.Error(err, "watch failed; reading from the API server meanwhile")
	w.mu.Lock()
	w.failedAt = time.Now()
	w.mu.Unlock()
	// A replica that never turned ready could not tell anyone which permission it lacks.
	if apierrors.IsForbidden(err) {
		w.settled.Store(true)
	}
}

// apiChanges spares polling for absent kinds: the API server registers an APIService for each new group of CRDs.
type apiChanges struct{ last atomic.Int64 }

func (a *apiChanges) note() { a.last.Store(time.Now().Unix()) }

// recent stays true for a while, since the CRDs of one group arrive one by one.
func (a *apiChanges) recent() bool { return time.Now().Unix()-a.last.Load() < 15 }
