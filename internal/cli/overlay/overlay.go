// Package overlay shows a cluster as it would be once a set of manifests is applied.
package overlay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cluster"
)

// Overlay is a client.Reader over a cluster, less what the sync prunes, plus the set.
type Overlay struct {
	live    client.Reader
	scheme  *runtime.Scheme
	prune   labels.Selector
	objects map[identity]manifest.Object
	// now stands for the time at which the set is applied.
	now metav1.Time
}

type identity struct {
	kind schema.GroupKind
	key  client.ObjectKey
}

// New lays objects over live. Live objects that match prune and are not among objects are left out; prune may be nil.
func New(ctx context.Context, live client.Reader, scheme *runtime.Scheme, objects []manifest.Object, prune labels.Selector) (*Overlay, error) {
	o := &Overlay{live: live, scheme: scheme, prune: prune, objects: map[identity]manifest.Object{}, now: metav1.NewTime(time.Now())}
	for _, object := range objects {
		if object.Intent == manifest.Apply || object.Intent == manifest.Delete {
			o.objects[o.identify(object.Object)] = object
		}
	}
	for _, object := range objects {
		if object.Intent == manifest.Apply || object.Intent == manifest.Delete {
			continue
		}
		present := &metav1.PartialObjectMetadataList{}
		present.SetGroupVersionKind(listOf(o.kindOf(object.Object)))
		err := o.List(ctx, present, client.InNamespace(object.GetNamespace()))
		if err != nil && !isOffline(err) {
			return nil, fmt.Errorf("%s: %w", object.Location, err)
		}
		namesake := func(m metav1.PartialObjectMetadata) bool { return m.Name == object.GetName() }
		if len(present.Items) == 0 || (object.Intent == manifest.ApplyIfAlone && slices.ContainsFunc(present.Items, namesake)) {
			o.objects[o.identify(object.Object)] = object
		}
	}
	return o, nil
}

// kindOf is only given objects of the scheme's kinds, or ones that carry their own.
func (o *Overlay) kindOf(object runtime.Object) schema.GroupVersionKind {
	gvk, _ := apiutil.GVKForObject(object, o.scheme)
	return gvk
}

func (o *Overlay) identify(object client.Object) identity {
	return identity{o.kindOf(object).GroupKind(), client.ObjectKeyFromObject(object)}
}

func listOf(gvk schema.GroupVersionKind) schema.GroupVersionKind {
	return gvk.GroupVersion().WithKind(gvk.Kind + "List")
}

// Applied returns a manifest as it will be once applied, and the object as it is now: nil if it is new or cannot be read.
func (o *Overlay) Applied(ctx context.Context, wanted client.Object) (applied, current client.Object, err error) {
	fresh, err := o.scheme.New(o.kindOf(wanted))
	if err != nil {
		return nil, nil, err
	}
	current = fresh.(client.Object)
	switch err := o.live.Get(ctx, client.ObjectKeyFromObject(wanted), current); {
	case err == nil:
	case apierrors.IsNotFound(err), isOffline(err), meta.IsNoMatchError(err), apierrors.IsForbidden(err) && !hasStatus(wanted):
		current = nil
	default:
		return nil, nil, err
	}
	if current != nil && o.objects[o.identify(wanted)].Merges {
		wanted = fillFromLive(wanted, current)
	}
	return merge(wanted, current, o.now), current, nil
}

// Manifest returns the set's version of an object, if it has one.
func (o *Overlay) Manifest(object client.Object) (manifest.Object, bool) {
	wanted, ok := o.objects[o.identify(object)]
	return wanted, ok && wanted.Intent != manifest.Delete
}

// pruned reports whether the sync will delete a live object that is not in the set.
// What a controller made often inherits the labels, but no GitOps tool prunes it.
func (o *Overlay) pruned(kind schema.GroupKind, object client.Object) bool {
	return o.prune != nil && manifest.Reads(kind) && kind.Kind != operators.ClusterServiceVersionKind && metav1.GetControllerOf(object) == nil && o.prune.Matches(labels.Set(object.GetLabels()))
}

// Manifests returns the objects that the set applies, by namespace and name.
func (o *Overlay) Manifests() []manifest.Object {
	objects := slices.DeleteFunc(slices.Collect(maps.Values(o.objects)), func(object manifest.Object) bool { return object.Intent == manifest.Delete })
	slices.SortFunc(objects, func(a, b manifest.Object) int { return cluster.ByName(a, b) })
	return objects
}

// Changes reports whether applying a manifest may add or alter anything but metadata.
func (o *Overlay) Changes(ctx context.Context, wanted client.Object) bool {
	applied, current, err := o.Applied(ctx, wanted)
	return err != nil || current == nil || !equality.Semantic.DeepEqual(body(applied), body(current))
}

func body(object client.Object) map[string]any {
	fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	for _, key := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(fields, key)
	}
	return fields
}
