package caller

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/subgate/subgate/test/testbed"
)

// These tests need addresses that loopback lacks, so they hand requests straight to the handler. Its look-ups go to a real API server.
func TestAddressesOffLoopback(t *testing.T) {
	c, ctx := testbed.New(t, testbed.Options{WithoutOLM: true}), t.Context()
	for name, address := range map[string]string{"gate": "192.0.2.1", "server": "192.0.2.2", "tenant": "192.0.2.3", "six": "2001:db8::3"} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "image"}}},
		}
		require.NoError(t, c.Client.Create(ctx, pod))
		require.NoError(t, c.UpdateStatus(ctx, pod, func() { pod.Status.PodIP = address }))
	}
	require.NoError(t, c.Client.Create(ctx, &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Namespace: "default", Name: "kubernetes"},
		AddressType: discoveryv1.AddressTypeIPv4, Endpoints: []discoveryv1.Endpoint{{Addresses: []string{"192.0.2.2"}}},
	}))
	call := func(live client.Reader, from string) (status int, timeout string) {
		guard := NewGuard(Options{Live: live, Cached: c.Client, Log: logr.Discard()})
		defer guard.work.Close()
		own := context.WithValue(ctx, http.LocalAddrContextKey, &net.TCPAddr{IP: net.ParseIP("192.0.2.1")})
		request, answer := httptest.NewRequestWithContext(own, http.MethodPost, "https://gate/validate?timeout=10s", nil), httptest.NewRecorder()
		request.RemoteAddr = from
		guard.Wrap(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { timeout = r.URL.Query().Get("timeout") })).ServeHTTP(answer, request)
		return answer.Code, timeout
	}
	await := func(live client.Reader, from string, want int) (timeout string) {
		t.Helper()
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			var status int
			status, timeout = call(live, from)
			assert.Equal(t, want, status)
		}, testbed.Patience, 50*time.Millisecond, from)
		return timeout
	}

	for _, ordinary := range []string{"192.0.2.3:1", "[::ffff:192.0.2.3]:1", "[2001:db8::3]:1", "[fe80::1%eth0]:1"} {
		await(c.Client, ordinary, http.StatusForbidden)
	}
	t.Run("an API server that is an ordinary pod", func(*testing.T) { await(c.Client, "192.0.2.2:1", http.StatusOK) })

	delayed := func(delay time.Duration) client.Reader {
		return interceptor.NewClient(c.Client, interceptor.Funcs{List: func(ctx context.Context, api client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			assert.Zero(t, (&client.ListOptions{}).ApplyOptions(options).Limit, "a call to the gate's first address needs no reading of every pod")
			select {
			case <-ctx.Done():
			case <-time.After(delay):
			}
			return api.List(ctx, list, options...)
		}})
	}
	t.Run("a slow look-up counts against the timeout", func(t *testing.T) {
		left, err := time.ParseDuration(await(delayed(100*time.Millisecond), "198.51.100.1:1", http.StatusOK))
		require.NoError(t, err)
		assert.LessOrEqual(t, left, 9900*time.Millisecond)
	})
	t.Run("a look-up that hangs is an error", func(t *testing.T) {
		status, _ := call(delayed(time.Hour), "198.51.100.1:1")
		assert.Equal(t, http.StatusServiceUnavailable, status)
	})
}

func TestOVNsRangesOutrankTheSpec(t *testing.T) {
	node := &corev1.Node{Spec: corev1.NodeSpec{PodCIDRs: []string{"10.244.1.0/24"}}}
	assert.Equal(t, []netip.Prefix{netip.MustParsePrefix("10.244.1.0/24")}, podRanges(node))
	node.Annotations = map[string]string{"k8s.ovn.org/node-subnets": `{"default": ["10.128.0.0/23"], "blue": ["10.1.0.0/24"]}`}
	assert.Equal(t, []netip.Prefix{netip.MustParsePrefix("10.128.0.0/23")}, podRanges(node))
}
