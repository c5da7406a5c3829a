package overlay

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cluster"
)

func isOffline(err error) bool { return errors.Is(err, cluster.ErrOffline) }

func notFound(kind schema.GroupVersionKind, name string) error {
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return apierrors.NewNotFound(resource.GroupResource(), name)
}

// Get implements client.Reader.
func (o *Overlay) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	kind := o.kindOf(into)
	wanted, inSet := o.objects[identity{kind.GroupKind(), key}]
	if !inSet {
		err := o.live.Get(ctx, key, into, opts...)
		if err == nil && o.pruned(kind.GroupKind(), into) {
			return notFound(kind, key.Name)
		}
		return err
	}
	if wanted.Intent == manifest.Delete {
		return notFound(kind, key.Name)
	}
	if _, partial := into.(*metav1.PartialObjectMetadata); partial {
		// Merging would read the whole live object, which may be a Secret.
		return convert(wanted.DeepCopyObject().(client.Object), into)
	}
	applied, _, err := o.Applied(ctx, wanted.Object)
	if err != nil {
		return err
	}
	return convert(applied, into)
}

// List implements client.Reader.
func (o *Overlay) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	kind := o.kindOf(into)
	kind.Kind = strings.TrimSuffix(kind.Kind, "List")
	err := o.live.List(ctx, into, opts...)
	if !manifest.Reads(kind.GroupKind()) {
		return err
	}
	options := (&client.ListOptions{}).ApplyOptions(opts)
	added, addErr := o.matching(ctx, kind, options, into)
	if addErr != nil {
		return addErr
	}
	// The set may bring the first object of a kind. Without a cluster it can speak for a namespace, but not for all of them.
	setSuffices := len(added) > 0 && (meta.IsNoMatchError(err) || (isOffline(err) && options.Namespace != ""))
	if err != nil && !setSuffices {
		return err
	}
	items, err := meta.ExtractList(into)
	if err != nil {
		return err
	}
	items = slices.DeleteFunc(items, func(item runtime.Object) bool {
		object := item.(client.Object)
		_, inSet := o.objects[identity{kind.GroupKind(), client.ObjectKeyFromObject(object)}]
		return inSet || o.pruned(kind.GroupKind(), object)
	})
	items = append(items, added...)
	slices.SortFunc(items, func(a, b runtime.Object) int { return cluster.ByName(a.(client.Object), b.(client.Object)) })
	return meta.SetList(into, items)
}

// matching returns the set's objects that a list asks for, in the list's own item type.
func (o *Overlay) matching(ctx context.Context, kind schema.GroupVersionKind, options *client.ListOptions, list client.ObjectList) ([]runtime.Object, error) {
	var found []runtime.Object
	for id, wanted := range o.objects {
		if id.kind != kind.GroupKind() || wanted.Intent == manifest.Delete || (options.Namespace != "" && options.Namespace != id.key.Namespace) {
			continue
		}
		applied, _, err := o.Applied(ctx, wanted.Object)
		if err != nil {
			return nil, err
		}
		if (options.LabelSelector != nil && !options.LabelSelector.Matches(labels.Set(applied.GetLabels()))) ||
			(options.FieldSelector != nil && !options.FieldSelector.Matches(fields.Set{"metadata.name": id.key.Name, "metadata.namespace": id.key.Namespace})) {
			continue
		}
		if _, partial := list.(*metav1.PartialObjectMetadataList); partial {
			metadata := &metav1.PartialObjectMetadata{}
			if err := convert(applied, metadata); err != nil {
				return nil, err
			}
			applied = metadata
		}
		found = append(found, applied)
	}
	return found, nil
}

// convert fills into, which has from's type or holds only metadata. It takes from over.
func convert(from, into client.Object) error {
	if reflect.TypeOf(from) == reflect.TypeOf(into) {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(from).Elem())
		return nil
	}
	raw, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, into)
}
