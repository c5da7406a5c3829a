package runner

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/memo"
)

// sharingReader lets the Subscriptions of one run share recent answers. Each asks for the same nodes, catalogs and mirror sets.
type sharingReader struct {
	reader  client.Reader
	answers *memo.Cache[string, runtime.Object]
}

func newSharingReader(reader client.Reader) *sharingReader {
	// A command is short, so its answers need no limit in size.
	return &sharingReader{reader, memo.NewCache[string, runtime.Object]("objects", memo.NewGroup(logr.Discard()), math.MaxInt)}
}

func (s *sharingReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	return share(ctx, s, key.String(), into, func(ctx context.Context, object client.Object) error { return s.reader.Get(ctx, key, object, opts...) })
}

func (s *sharingReader) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	request := options.Namespace + options.AsListOptions().String()
	return share(ctx, s, request, into, func(ctx context.Context, list client.ObjectList) error { return s.reader.List(ctx, list, opts...) })
}

// share fills into with a copy of the answer to a request, and calls read unless a recent one is at hand.
func share[T runtime.Object](ctx context.Context, s *sharingReader, request string, into T, read func(context.Context, T) error) error {
	request = fmt.Sprintf("%T %s %s", into, into.GetObjectKind().GroupVersionKind(), request)
	object := into.DeepCopyObject()
	shared, err := s.answers.Get(ctx, request, time.Time{}, func(ctx context.Context) memo.Answer[runtime.Object] {
		// Short enough to see a catalog turn READY.
		answer := memo.Answer[runtime.Object]{Value: object, Err: read(ctx, object.(T)), TTL: 2 * time.Second}
		if meta.IsNoMatchError(answer.Err) {
			// Asking for a kind that the cluster lacks repeats discovery.
			answer.TTL = time.Hour
		}
		return answer
	})
	if err == nil {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(shared.DeepCopyObject()).Elem())
	}
	return err
}
