package runner

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
)

// Cluster is a read-only connection.
type Cluster struct {
	Config    *rest.Config
	Reader    client.Reader
	Discovery discovery.DiscoveryInterface
}

const defaultRequestTimeout = 30 * time.Second

// Connect makes sure that the cluster answers and has OLM, so that neither fault is mistaken for a finding.
func Connect(ctx context.Context, config *rest.Config) (*Cluster, error) {
	requests := rest.CopyConfig(config)
	requests.QPS, requests.Burst, requests.WarningHandlerWithContext = 200, 400, rest.NoWarnings{}
	if requests.Timeout == 0 {
		requests.Timeout = defaultRequestTimeout
	}
	apis, err := discovery.NewDiscoveryClientForConfig(requests)
	if err != nil {
		return nil, err
	}
	switch err := apis.RESTClient().Get().AbsPath("/apis", operators.SchemeGroupVersion.String()).Do(ctx).Error(); {
	case apierrors.IsNotFound(err):
		return nil, fmt.Errorf("the cluster at %s does not serve %s, so OLM is not installed there", config.Host, operators.SchemeGroupVersion)
	case err != nil:
		return nil, fmt.Errorf("cannot use the cluster at %s: %w", config.Host, err)
	}
	reader, err := client.New(requests, client.Options{Scheme: cluster.NewScheme()})
	if err != nil {
		return nil, err
	}
	return &Cluster{Config: config, Reader: &sharingReader{reader: reader, answers: map[string]*answer{}}, Discovery: apis}, nil
}

// Every Subscription asks for the same nodes, catalogs and mirror sets. This is still short enough to see a catalog turn READY.
const answerLifetime = 2 * time.Second

// sharingReader lets the Subscriptions of one run share recent answers.
type sharingReader struct {
	reader  client.Reader
	mu      sync.Mutex
	answers map[string]*answer
}

type answer struct {
	mu      sync.Mutex
	object  runtime.Object
	err     error
	expires time.Time
}

func (s *sharingReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	return s.share(key.String(), into, func() error { return s.reader.Get(ctx, key, into, opts...) })
}

func (s *sharingReader) List(ctx context.Context, into client.ObjectList, opts ...client.ListOption) error {
	options := (&client.ListOptions{}).ApplyOptions(opts)
	return s.share(options.Namespace+options.AsListOptions().String(), into, func() error { return s.reader.List(ctx, into, opts...) })
}

func (s *sharingReader) share(request string, into runtime.Object, read func() error) error {
	request = fmt.Sprintf("%T %s %s", into, into.GetObjectKind().GroupVersionKind(), request)
	s.mu.Lock()
	a := s.answers[request]
	if a == nil {
		a = &answer{}
		s.answers[request] = a
	}
	s.mu.Unlock()

	a.mu.Lock()
	defer a.mu.Unlock()
	// Asking for a kind that the cluster lacks repeats discovery, so that answer is kept for good.
	if a.object != nil && (time.Now().Before(a.expires) || meta.IsNoMatchError(a.err)) {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(a.object.DeepCopyObject()).Elem())
		return a.err
	}
	err := read()
	if !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, context.Canceled) {
		a.object, a.err, a.expires = into.DeepCopyObject(), err, time.Now().Add(answerLifetime)
	}
	return err
}
