package olmv0

import (
	"context"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/subgate/subgate/internal/bundle"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed/catalogserver"
)

// bed is an engine between two views of a cluster, so that a test can make the cache lag or the API server stall.
// Its catalog server is real. test/integration has the engine on nothing but real parts.
type bed struct {
	*Installer
	t            *testing.T
	cached, live client.WithWatch
	liveReads    atomic.Int64
	liveHangs    atomic.Bool
	server       *catalogserver.Server
	content      *fixture.Content
	// missing are the images that the registries lack, and panics makes looking at them do so.
	missing []string
	panics  bool

	mu sync.Mutex
	// confirmed records how much of the catalog each request for fresh content asked about.
	confirmed [][]string
}

var packages = []fixture.Package{
	{Name: "app", Bundles: []fixture.Bundle{{}}},
	{Name: "needy", Bundles: []fixture.Bundle{{Requires: map[string]string{"app": ">=1.0.0"}}}},
}

func newBed(t *testing.T) *bed {
	b := &bed{t: t}
	var err error
	b.content, err = fixture.Site{Public: "registry.test"}.Build(packages...)
	require.NoError(t, err)
	config, err := b.content.Config(fixture.CSVMetadata)
	require.NoError(t, err)
	b.server = catalogserver.New(t, config)

	view := func() client.WithWatch {
		return fake.NewClientBuilder().WithScheme(cluster.NewScheme()).
			WithIndex(&batchv1.Job{}, metav1.ObjectNameField, func(o client.Object) []string { return []string{o.GetName()} }).Build()
	}
	b.cached, b.live = view(), view()
	watched := interceptor.NewClient(b.live, interceptor.Funcs{
		List: func(ctx context.Context, inner client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			b.liveReads.Add(1)
			if b.liveHangs.Load() {
				<-ctx.Done()
				return ctx.Err()
			}
			return inner.List(ctx, list, options...)
		},
	})
	shared := engine.New(engine.Options{Cached: b.cached, Live: watched, Log: logr.Discard()}, nil)
	b.Installer = New(shared, Options{CatalogNamespace: "olm"}, nil)
	t.Cleanup(b.Close)
	t.Cleanup(shared.Close)
	b.catalogs = recordingStore{b.catalogs, b}
	shared.BeginPulls = func(context.Context, images.Env) engine.Pulls { return fakePulls{bed: b} }
	return b
}

// newHealthyBed has a READY catalog and an OperatorGroup.
func newHealthyBed(t *testing.T) *bed {
	b := newBed(t)
	b.put(b.catalog("READY"), group("group"))
	return b
}

func (b *bed) put(objects ...client.Object) {
	b.putIn(b.cached, objects...)
	b.putIn(b.live, objects...)
}

func (b *bed) putIn(view client.Client, objects ...client.Object) {
	for _, object := range objects {
		require.NoError(b.t, view.Create(b.t.Context(), object.DeepCopyObject().(client.Object)))
	}
}

func (b *bed) catalog(state string) *operators.CatalogSource {
	return &operators.CatalogSource{
		ObjectMeta: metav1.ObjectMeta{Namespace: "olm", Name: "main", CreationTimestamp: metav1.Now()},
		Spec:       operators.CatalogSourceSpec{SourceType: operators.SourceTypeGrpc, Address: b.server.Addr},
		Status:     operators.CatalogSourceStatus{GRPCConnectionState: &operators.GRPCConnectionState{LastObservedState: state, LastConnectTime: metav1.Now()}},
	}
}

func group(name string) *operatorsv1.OperatorGroup {
	return &operatorsv1.OperatorGroup{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name}}
}

func subscription(pkg string) *operators.Subscription {
	return &operators.Subscription{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: pkg},
		Spec:       &operators.SubscriptionSpec{Package: pkg, CatalogSource: "main", CatalogSourceNamespace: "olm"},
	}
}

// question is a Subscription, and how to judge it.
type question struct {
	engine.Request
	sub *operators.Subscription
}

func request(sub *operators.Subscription) question {
	return question{engine.Request{Policy: policy.Default()}, sub}
}

func (b *bed) Judge(ctx context.Context, q question) engine.Report {
	subject := facts.Subject{Kind: facts.SubscriptionSubject, Installer: facts.OLMv0, Namespace: q.sub.Namespace, Name: q.sub.Name, Package: q.sub.Spec.Package}
	return b.engine.Judge(ctx, subject, b.Subscription(q.sub), q.Request)
}

// expect judges, and requires exactly these findings.
func (b *bed) expect(request question, want ...string) engine.Report {
	b.t.Helper()
	report := b.Judge(b.t.Context(), request)
	require.Equal(b.t, want, classified(report), "%v", report.Findings)
	return report
}

func classified(report engine.Report) (found []string) {
	for _, f := range report.Findings {
		found = append(found, string(f.Code)+"="+string(f.Class))
	}
	return found
}

type recordingStore struct {
	catalogStore
	bed *bed
}

func (s recordingStore) Index(ctx context.Context, source catalog.Source, fresh catalog.Freshness) (*catalog.Index, error) {
	if !fresh.Since.IsZero() {
		s.bed.mu.Lock()
		s.bed.confirmed = append(s.bed.confirmed, fresh.Packages)
		s.bed.mu.Unlock()
	}
	return s.catalogStore.Index(ctx, source, fresh)
}

type fakePulls struct {
	engine.Pulls
	*bed
}

func (p fakePulls) Inspect(_ context.Context, _ facts.Origin, b *facts.Bundle) {
	if p.panics {
		panic("injected")
	}
	b.Images = []facts.Image{{Reference: b.Image, Role: facts.BundleImage, Status: facts.ImagePullable}}
	if slices.Contains(p.missing, b.Image) {
		b.Images[0].Status, b.Content.Gap = facts.ImageMissing, facts.BlockedBy("unread", string(checks.ImageNotFound))
		return
	}
	content, err := bundle.Parse(p.content.Bundle(b.Name).Manifests)
	assert.NoError(p.t, err)
	b.Content, b.Workloads = facts.Known(content), b.Render(content.CSV, b.Config)
}

func (fakePulls) CheckCatalogImage(context.Context, facts.Origin, string) facts.Image {
	return facts.Image{}
}

func (fakePulls) Dialer(facts.Origin, string) (string, func(context.Context, string) (net.Conn, error)) {
	return "", func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
}
