package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// listCSVsOneByOne makes the informer trim each CSV as it arrives. An API server that cannot stream a first list sends
// it in one reply, which client-go would hold whole, twice over, and one CSV can be a megabyte. Paging would avoid
// that too, but such a server reads pages from etcd, copies and all.
func listCSVsOneByOne(config *rest.Config, options *cache.Options) error {
	gvk := operators.SchemeGroupVersion.WithKind(operators.ClusterServiceVersionKind)
	api, err := apiutil.RESTClientForGVK(gvk, false, false, config, serializer.NewCodecFactory(options.Scheme), options.HTTPClient)
	if err != nil {
		return err
	}
	list := func(ctx context.Context, query metav1.ListOptions) (runtime.Object, error) {
		query.LabelSelector = notCopied.String()
		body, err := api.Get().Resource("clusterserviceversions").SetHeader("Accept", runtime.ContentTypeJSON).
			VersionedParams(&query, metav1.ParameterCodec).Stream(ctx)
		if err != nil {
			return nil, err
		}
		defer func() { _ = body.Close() }()
		return decodeCSVs(body)
	}
	options.NewInformer = func(source toolscache.ListerWatcher, object runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
		watch := toolscache.ToListerWatcherWithContext(source).WatchWithContext
		return toolscache.NewSharedIndexInformer(&toolscache.ListWatch{ListWithContextFunc: list, WatchFuncWithContext: watch}, object, resync, indexers)
	}
	return nil
}

// decodeCSVs reads a list's JSON. A reply that breaks off is an error, never a shorter list.
func decodeCSVs(body io.Reader) (*operators.ClusterServiceVersionList, error) {
	list, in, shrink := &operators.ClusterServiceVersionList{}, json.NewDecoder(body), trim(trimCSV)
	item := func() error {
		var csv operators.ClusterServiceVersion
		if err := in.Decode(&csv); err != nil {
			return err
		}
		_, err := shrink(&csv)
		list.Items = append(list.Items, csv)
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
		return nil, fmt.Errorf("reading the list of CSVs: %v", err)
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
