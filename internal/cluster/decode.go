package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

func (w *watch) decodesOneByOne() bool { return w.gvk.Group == operators.GroupName }

// decodeOneByOne makes the informer of a custom resource decode each object by itself.
//
// A CRD's schema lets through values that the Go type refuses, such as a CSV's "version: abc", and one of those would
// fail the whole list. It also lets each object be trimmed as it arrives. An API server that cannot stream a first list
// sends it in one reply, which client-go would hold whole, twice over, and one CSV can be a megabyte. Paging would avoid
// that too, but such a server reads pages from etcd, copies and all.
func (w *watch) decodeOneByOne(options *cache.Options) error {
	api, err := apiutil.RESTClientForGVK(w.gvk, false, false, w.config, serializer.NewCodecFactory(options.Scheme), options.HTTPClient)
	if err != nil {
		return err
	}
	open := func(ctx context.Context, query metav1.ListOptions) (io.ReadCloser, error) {
		if w.selector != nil {
			query.LabelSelector = w.selector.String()
		}
		resource, _ := meta.UnsafeGuessKindToResource(w.gvk)
		return api.Get().Resource(resource.Resource).SetHeader("Accept", runtime.ContentTypeJSON).VersionedParams(&query, metav1.ParameterCodec).Stream(ctx)
	}
	source := &toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, query metav1.ListOptions) (runtime.Object, error) {
			body, err := open(ctx, query)
			if err != nil {
				return nil, err
			}
			defer func() { _ = body.Close() }()
			return w.decodeList(body)
		},
		WatchFuncWithContext: func(ctx context.Context, query metav1.ListOptions) (apiwatch.Interface, error) {
			query.Watch = true
			body, err := open(ctx, query)
			if err != nil {
				return nil, err
			}
			reporter := apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")
			return apiwatch.NewStreamWatcher(eventDecoder{&w.watchedKind, body, json.NewDecoder(body)}, reporter), nil
		},
	}
	options.NewInformer = func(_ toolscache.ListerWatcher, object runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		return toolscache.NewSharedIndexInformer(source, object, resync, indexers)
	}
	return nil
}

// undecodable marks what is left of an object that did not decode. No real annotation has a space in its key.
const undecodable = "subgate undecodable"

func (k *watchedKind) decode(raw json.RawMessage) (client.Object, error) {
	object := k.object.DeepCopyObject().(client.Object)
	fault := utiljson.Unmarshal(raw, object)
	if fault == nil {
		return object, nil
	}
	var head metav1.PartialObjectMetadata
	if err := utiljson.Unmarshal(raw, &head); err != nil {
		return nil, err
	}
	object = k.object.DeepCopyObject().(client.Object)
	object.SetNamespace(head.Namespace)
	object.SetName(head.Name)
	object.SetUID(head.UID)
	object.SetResourceVersion(head.ResourceVersion)
	object.SetAnnotations(map[string]string{undecodable: fault.Error()})
	return object, nil
}

// malformed returns the error that reading the object from the API server would give, if any.
func malformed(object client.Object) error {
	if fault, marked := object.GetAnnotations()[undecodable]; marked {
		return fmt.Errorf("%s is malformed: %s", client.ObjectKeyFromObject(object), fault)
	}
	return nil
}

// findMalformed returns the error of the first listed object that does not decode, or nil if it finds none.
func (w *watch) findMalformed(ctx context.Context, live client.Reader, options []client.ListOption) error {
	var list unstructured.UnstructuredList
	list.SetGroupVersionKind(w.gvk.GroupVersion().WithKind(w.gvk.Kind + "List"))
	_ = live.List(ctx, &list, options...) // The caller has an error of its own to report.
	for i := range list.Items {
		raw, _ := list.Items[i].MarshalJSON() // It came from JSON.
		if object, err := w.decode(raw); err == nil && malformed(object) != nil {
			return malformed(object)
		}
	}
	return nil
}

type eventDecoder struct {
	kind *watchedKind
	body io.Closer
	in   *json.Decoder
}

func (d eventDecoder) Close() { _ = d.body.Close() }

func (d eventDecoder) Decode() (apiwatch.EventType, runtime.Object, error) {
	var event struct {
		Type   apiwatch.EventType
		Object json.RawMessage
	}
	if err := d.in.Decode(&event); err != nil {
		return "", nil, err
	}
	if event.Type == apiwatch.Error {
		status := &metav1.Status{}
		return event.Type, status, json.Unmarshal(event.Object, status)
	}
	object, err := d.kind.decode(event.Object)
	return event.Type, object, err
}

// decodeList reads a list's JSON. A reply that breaks off is an error, never a shorter list.
func (k *watchedKind) decodeList(body io.Reader) (*metainternal.List, error) {
	list, in := &metainternal.List{}, json.NewDecoder(body)
	item := func() error {
		var raw json.RawMessage
		if err := in.Decode(&raw); err != nil {
			return err
		}
		object, err := k.decode(raw)
		if err == nil && k.transform != nil {
			_, err = k.transform(object)
		}
		list.Items = append(list.Items, object)
		return err
	}
	err := eachElement(in, '{', func() error {
		switch key, err := in.Token(); {
		case err != nil:
			return err
		case key == "items":
			return eachElement(in, '[', item)
		case key == "metadata":
			return in.Decode(&list.ListMeta)
		}
		return in.Decode(&json.RawMessage{})
	})
	if err != nil {
		// Not wrapped: an informer takes io.EOF for the ordinary end of a watch.
		return nil, fmt.Errorf("reading a list: %v", err)
	}
	return list, nil
}

// eachElement calls read for each element of the object or array that comes next.
func eachElement(in *json.Decoder, opening json.Delim, read func() error) error {
	switch token, err := in.Token(); {
	case err != nil || token == nil:
		return err
	case token != opening:
		return fmt.Errorf("found %v instead of %v", token, opening)
	}
	for in.More() {
		if err := read(); err != nil {
			return err
		}
	}
	_, err := in.Token()
	return err
}
