package images

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-containerregistry/pkg/crane"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images/netguard"
	"github.com/subgate/subgate/internal/workload"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

func TestMain(m *testing.M) {
	for _, variable := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"} {
		if err := os.Unsetenv(variable); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}

// The test registries' certificate covers *.example.com.
const (
	home, away     = "home.example.com", "away.example.com"
	bundleImage    = home + "/bundle:v1"
	operatorImage  = home + "/operator:v1"
	global, tenant = "olm", "team"
)

// world is a cluster's objects and a made-up network, in which every name leads to a server on loopback or nowhere.
type world struct {
	// trust, if set, is the catalog's, whatever its namespace.
	trust *facts.Trust

	t testing.TB
	*Inspector
	objects *objects
	policy  v1alpha1.GatePolicySpec
	trusted []string
	source  *operators.CatalogSource
	sub     *operators.Subscription
	csv     *operators.ClusterServiceVersion
	// shipped are the bundle's other manifests.
	shipped []string

	registries map[string]*ociregistry.Registry
	mu         sync.Mutex
	addresses  map[string]netip.Addr
	servers    map[string]string
	resolved   []string
}

func newWorld(t testing.TB) *world { return newWorldWith(t, Options{}) }

func newWorldWith(t testing.TB, options Options) *world {
	w := &world{
		t: t, objects: &objects{}, registries: map[string]*ociregistry.Registry{},
		addresses: map[string]netip.Addr{}, servers: map[string]string{},
		source: &operators.CatalogSource{ObjectMeta: metav1.ObjectMeta{Namespace: global, Name: "catalog"}},
		sub:    &operators.Subscription{ObjectMeta: metav1.ObjectMeta{Namespace: tenant}, Spec: &operators.SubscriptionSpec{}},
		csv:    &operators.ClusterServiceVersion{ObjectMeta: metav1.ObjectMeta{Name: "app.v1"}},
	}
	w.csv.SetGroupVersionKind(operators.SchemeGroupVersion.WithKind(operators.ClusterServiceVersionKind))
	w.csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs = []operators.StrategyDeploymentSpec{{Name: "app"}}
	w.run(operatorImage)
	w.policy.Images.CertificateAuthorities = []v1alpha1.CertificateAuthority{{PEM: w.registry(home).CA}}
	w.push(operatorImage, imageFor(t, "amd64"))

	options.Log, options.Network = logr.Discard(), netguard.Network{Resolve: w.resolve, Connect: w.connect}
	w.Inspector = New(options)
	t.Cleanup(w.Close)
	return w
}

func (w *world) resolve(_ context.Context, host string) ([]netip.Addr, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.resolved = append(w.resolved, host)
	if addr, ok := w.addresses[host]; ok {
		return []netip.Addr{addr}, nil
	}
	return nil, &net.DNSError{Err: "no such host", Name: host, IsNotFound: true}
}

func (w *world) connect(ctx context.Context, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	w.mu.Lock()
	server, ok := w.servers[host]
	w.mu.Unlock()
	if !ok {
		w.t.Errorf("the gate dialled %s", address)
		return nil, net.ErrClosed
	}
	return new(net.Dialer).DialContext(ctx, "tcp", server)
}

// place gives a host an address, and the loopback server that stands for it. With no server, dialling it fails the test.
func (w *world) place(host, ip, server string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if ip == "" {
		ip = fmt.Sprint("203.0.113.", len(w.addresses)+1)
	}
	w.addresses[host] = netip.MustParseAddr(ip)
	if server != "" {
		w.servers[ip], w.servers[host] = server, server
	}
}

func (w *world) registry(host string) *ociregistry.Registry {
	if w.registries[host] == nil {
		w.registries[host] = ociregistry.New(w.t)
		w.place(host, "", w.registries[host].Host)
	}
	return w.registries[host]
}

func (w *world) push(reference string, artifact remote.Taggable) {
	host, _, _ := strings.Cut(reference, "/")
	require.NoError(w.t, w.registry(host).Push(reference, artifact))
}

// requests counts a registry's requests whose "METHOD path" holds part.
func (w *world) requests(host, part string) (count int) {
	for _, request := range w.registry(host).Requests() {
		if strings.Contains(request.Method+" "+request.Path, part) {
			count++
		}
	}
	return count
}

func (w *world) pod() *corev1.PodSpec {
	return &w.csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs[0].Spec.Template.Spec
}

// run makes these the operator's containers.
func (w *world) run(images ...string) {
	w.pod().Containers = nil
	for _, image := range images {
		w.pod().Containers = append(w.pod().Containers, corev1.Container{Image: image})
	}
}

// relate adds operands, each in a repository of its own.
func (w *world) relate(host string, count int) {
	image := imageFor(w.t, "amd64")
	for i := range count {
		reference := fmt.Sprintf("%s/operand-%d:v1", host, i)
		w.push(reference, image)
		w.csv.Spec.RelatedImages = append(w.csv.Spec.RelatedImages, operators.RelatedImage{Image: reference})
	}
}

func (w *world) publish() {
	csv, err := json.Marshal(w.csv)
	require.NoError(w.t, err)
	files := map[string][]byte{"metadata/annotations.yaml": []byte("annotations: {}"), "manifests/csv.json": csv}
	for i, manifest := range w.shipped {
		files[fmt.Sprintf("manifests/%d.yaml", i)] = []byte(manifest)
	}
	image, err := crane.Image(files)
	require.NoError(w.t, err)
	w.push(bundleImage, image)
}

func (w *world) session(ctx context.Context, since time.Time) *Session {
	return w.Begin(ctx, Env{Reader: w.objects, Policy: &w.policy, Since: since, TrustedHosts: w.trusted})
}

func (w *world) inspectSince(ctx context.Context, since time.Time) *facts.Bundle {
	b := bundleFrom(w.origin(), facts.Pick{Name: w.csv.Name, Image: bundleImage, Reason: facts.Subscribed})
	b.Config = w.sub.Spec.Config
	w.inspectBundle(ctx, since, b)
	return b
}

func (w *world) inspectBundle(ctx context.Context, since time.Time, b *facts.Bundle) {
	w.session(ctx, since).Inspect(ctx, w.originIn(w.sub.Namespace), b)
}

func bundleFrom(origin facts.Origin, pick facts.Pick) *facts.Bundle {
	return &facts.Bundle{Step: facts.Step{Pick: pick, BundleSource: facts.BundleSource{Origin: origin}, Render: workload.Build}}
}

// origin is that of the world's catalog.
func (w *world) origin() facts.Origin {
	origin := w.originIn(w.source.Namespace)
	origin.Trust, origin.Secrets = ptr.Deref(w.trust, origin.Trust), w.source.Spec.Secrets
	return origin
}

func (w *world) originIn(namespace string) facts.Origin {
	if namespace == global {
		return facts.Origin{Trust: facts.AsGlobal, Namespace: namespace}
	}
	return facts.Origin{Trust: facts.AsTenant, Namespace: namespace}
}

// inspect publishes the bundle as it now is and judges it, confirming every failure.
func (w *world) inspect() *facts.Bundle {
	w.publish()
	return w.inspectSince(w.t.Context(), time.Now())
}

// operator returns the verdict on the operator's first image.
func (w *world) operator() facts.Image {
	w.t.Helper()
	b := w.inspect()
	require.Greater(w.t, len(b.Images), 1, "%+v", b)
	return b.Images[1]
}

func statuses(b *facts.Bundle) (list []string) {
	for _, image := range b.Images {
		list = append(list, fmt.Sprintf("%s %s %s", image.Role, image.Reference, image.Status))
	}
	return list
}

func imageFor(t testing.TB, architecture string) v1.Image {
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: architecture})
	require.NoError(t, err)
	return image
}

func digestOf(t testing.TB, image interface{ Digest() (v1.Hash, error) }) string {
	digest, err := image.Digest()
	require.NoError(t, err)
	return "@" + digest.String()
}

func (w *world) add(object client.Object, namespace, name string) {
	object.SetNamespace(namespace)
	object.SetName(name)
	w.objects.put(object)
}

func (w *world) addNode(name, architecture string, images ...string) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{corev1.LabelArchStable: architecture}}}
	node.Status.NodeInfo = corev1.NodeSystemInfo{OperatingSystem: "linux", Architecture: architecture}
	node.Status.Images = []corev1.ContainerImage{{Names: images}}
	w.add(node, "", name)
}

func (w *world) addSecret(namespace, name, password string, keys ...string) {
	logins := map[string]map[string]string{}
	for _, key := range keys {
		logins[key] = map[string]string{"username": "user", "password": password}
	}
	config, err := json.Marshal(map[string]any{"auths": logins})
	require.NoError(w.t, err)
	w.add(&corev1.Secret{Type: corev1.SecretTypeDockerConfigJson, Data: map[string][]byte{corev1.DockerConfigJsonKey: config}}, namespace, name)
}

func named(names ...string) (references []corev1.LocalObjectReference) {
	for _, name := range names {
		references = append(references, corev1.LocalObjectReference{Name: name})
	}
	return references
}

var anyResource = schema.GroupResource{Resource: "things"}
