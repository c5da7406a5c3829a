package images

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// objects is a reader whose reads can be made to fail by kind. test/integration repeats the rules against a real API server.
type objects struct {
	mu     sync.Mutex
	stored []client.Object
	faults map[string]error
	gets   []string
}

func kindOf(object runtime.Object) string {
	return strings.TrimSuffix(reflect.TypeOf(object).Elem().Name(), "List")
}

func (o *objects) put(object client.Object) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stored = append(slices.DeleteFunc(o.stored, func(old client.Object) bool {
		return kindOf(old) == kindOf(object) && client.ObjectKeyFromObject(old) == client.ObjectKeyFromObject(object)
	}), object.DeepCopyObject().(client.Object))
}

func (o *objects) fail(kind string, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.faults = map[string]error{kind: err}
}

func (o *objects) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.gets = append(o.gets, kindOf(into))
	if err := o.faults[kindOf(into)]; err != nil {
		return err
	}
	for _, object := range o.stored {
		if kindOf(object) == kindOf(into) && client.ObjectKeyFromObject(object) == key {
			reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object).Elem())
			return nil
		}
	}
	return apierrors.NewNotFound(anyResource, key.Name)
}

// List takes OpenShift's kinds to be unserved until there is an object of one.
func (o *objects) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.faults[kindOf(into)]; err != nil {
		return err
	}
	namespace := new(client.ListOptions).ApplyOptions(options).Namespace
	var items []runtime.Object
	for _, object := range o.stored {
		if kindOf(object) == kindOf(into) && (namespace == "" || object.GetNamespace() == namespace) {
			items = append(items, object)
		}
	}
	if len(items) == 0 && strings.HasPrefix(kindOf(into), "Image") {
		return &meta.NoKindMatchError{}
	}
	return meta.SetList(into, items)
}

func forbidden() error { return apierrors.NewForbidden(anyResource, "", nil) }
