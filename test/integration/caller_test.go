package integration

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/testbed"
)

const refusedCallers = "subgate_refused_callers_total"

// peer calls the gate from a loopback address of its own, over one connection for as long as the gate keeps that open.
type peer struct {
	*space
	address string
	http    *http.Client
}

func (s *space) peer(address string) *peer {
	transport := s.gate.HTTP.Transport.(*http.Transport).Clone()
	transport.DialContext = (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(address)}}).DialContext
	// As the API server does, it speaks HTTP/1.1.
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	transport.TLSClientConfig.NextProtos = nil
	s.t.Cleanup(transport.CloseIdleConnections)
	return &peer{space: s, address: address, http: &http.Client{Transport: transport}}
}

// send posts the review of a Subscription to an absent catalog. It fails unless the answer has the given status, and is a review only if that is 200.
func (p *peer) send(path string, status int, changes ...func(*http.Request)) error {
	const spec = `, "spec": {"name": "good", "source": "absent", "sourceNamespace": "olm"}`
	body := review(p.name, "CREATE", `, "object": `+subscriptionJSON(p.name, spec))
	request, err := http.NewRequestWithContext(p.ctx, http.MethodPost, p.gate.URL+path+"?timeout=30s", strings.NewReader(body))
	if err != nil {
		return err
	}
	for _, change := range changes {
		change(request)
	}
	response, err := p.http.Do(request)
	if err != nil {
		return err
	}
	text, err := io.ReadAll(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return err
	}
	if status == http.StatusOK {
		return mentions(string(text), "the-uid")
	}
	if response.StatusCode != status || strings.TrimSpace(string(text)) != http.StatusText(status) {
		return fmt.Errorf("%s got %s: %s", p.address, response.Status, text)
	}
	return nil
}

// await tries new connections until one gets the status, and keeps that one.
func (p *peer) await(status int) *peer {
	p.t.Helper()
	eventually(p.t, func() error {
		p.http.CloseIdleConnections()
		return p.send("/validate", status)
	})
	return p
}

// refusedAtOnce fails if the peer gets even one answer. On a busy machine, a look-up may first be late.
func (p *peer) refusedAtOnce() {
	p.t.Helper()
	eventually(p.t, func() error {
		require.Error(p.t, p.send("/validate", http.StatusOK))
		return p.send("/validate", http.StatusForbidden)
	})
}

// runPod plays the kubelet, and returns once the API server's cache shows the pod's addresses.
func (s *space) runPod(namespace string, change func(*corev1.Pod), addresses ...string) *corev1.Pod {
	s.t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "caller-"},
		Spec:       corev1.PodSpec{NodeName: "node", Containers: []corev1.Container{{Name: "main", Image: "image"}}},
	}
	require.NoError(s.t, client.IgnoreAlreadyExists(s.CreateNamespace(s.ctx, namespace, nil)))
	if change != nil {
		change(pod)
	}
	phase := pod.Status.Phase
	require.NoError(s.t, s.Client.Create(s.ctx, pod))
	s.t.Cleanup(func() {
		assert.NoError(s.t, client.IgnoreNotFound(s.Client.Delete(context.Background(), pod, client.GracePeriodSeconds(0))))
	})
	s.publishAddresses(pod, phase, addresses...)
	return pod
}

func (s *space) publishAddresses(pod *corev1.Pod, phase corev1.PodPhase, addresses ...string) {
	s.t.Helper()
	require.NoError(s.t, s.UpdateStatus(s.ctx, pod, func() {
		pod.Status.Phase = phase
		for _, address := range addresses {
			pod.Status.PodIP, pod.Status.PodIPs = addresses[0], append(pod.Status.PodIPs, corev1.PodIP{IP: address})
		}
	}))
	eventually(s.t, func() error {
		var cached corev1.Pod
		err := s.Client.Get(s.ctx, client.ObjectKeyFromObject(pod), &cached, &client.GetOptions{Raw: &metav1.GetOptions{ResourceVersion: "0"}})
		if err == nil && cached.ResourceVersion != pod.ResourceVersion {
			return errors.New("the API server's cache lags")
		}
		return err
	})
}

func TestOnlyAPIServersMayCall(t *testing.T) {
	t.Parallel()
	b := newGatedBed(t, testbed.GateOptions{FailClosed: true, Patient: true, Args: []string{"--caller-namespaces=tunnel,other-tunnel"}})
	// Each step has addresses of its own. The later ones change the whole cluster.
	for _, step := range []struct {
		name string
		run  func(*space)
	}{
		{"an ordinary pod learns and changes nothing", ordinaryPodIsRefused},
		{"every way of an API server is open", apiServersGetThrough},
		{"a second address", secondAddressIsFound},
		{"a request that a pod has another make", relayedRequestIsRefused},
		{"one look-up serves a connection", connectionIsLookedUpOnce},
		{"an address changes hands", addressChangesHands},
		{"a pod that is starting", startingPodIsRefusedOncePublished},
		{"where nodes have subnets", unlistedPodIsRefused},
		{"a failed look-up", failedLookUpIsAnError},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(b.space(t, v1alpha1.ModeEnforce)) })
	}
}

func ordinaryPodIsRefused(s *space) {
	t := s.t
	pod := s.runPod(s.name, nil, "127.0.1.1")
	decisions, refusals := s.metric(t, "subgate_decisions_total"), s.metric(t, refusedCallers, "reason=pod")
	s.peer("127.0.1.1").refusedAtOnce()

	const callers, connections = 4, 25
	var flood sync.WaitGroup
	for _, path := range []string{"/mutate", "/validate", "/mutate", "/validate"} {
		p := s.peer("127.0.1.1")
		flood.Go(func() {
			for range connections {
				assert.NoError(t, p.send(path, http.StatusForbidden))
			}
		})
	}
	flood.Wait()
	assert.Equal(t, decisions, s.metric(t, "subgate_decisions_total"))
	assert.Greater(t, s.metric(t, refusedCallers, "reason=pod"), refusals+callers*connections)
	assert.NotContains(t, s.gate.Log(), `"user":"alice"`)
	lookUps := s.metric(t, "subgate_cache_lookups_total", "cache=caller", "result=miss")
	assert.Less(t, lookUps, float64(connections))
	logged := strings.Count(s.gate.Log(), `"pod":"`+s.name+"/"+pod.Name)
	assert.True(t, logged > 0 && logged <= int(lookUps), "%d lines for %v look-ups", logged, lookUps)

	requireDenied(t, s.expect(s.sub("broken"), brokenFinding), "ImageNotFound")
}

func apiServersGetThrough(s *space) {
	s.runPod(s.name, func(pod *corev1.Pod) { pod.Spec.HostNetwork = true }, "127.0.2.1")
	s.runPod("kube-system", nil, "127.0.2.2")
	s.runPod("openshift-apiserver", nil, "127.0.2.3")
	s.runPod("other-tunnel", nil, "127.0.2.4")
	s.runPod(s.name, func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded }, "127.0.2.5")
	// No pod has had the last address.
	for last := 1; last <= 6; last++ {
		s.peer(fmt.Sprint("127.0.2.", last)).await(http.StatusOK)
	}
	assert.NotContains(s.t, s.gate.Log(), `"address":"127.0.2.`)
}

func secondAddressIsFound(s *space) {
	s.runPod(s.name, nil, "2001:db8::1", "127.0.3.1")
	s.runPod("kube-system", nil, "2001:db8::2", "127.0.3.2")
	s.peer("127.0.3.1").refusedAtOnce()
	s.peer("127.0.3.2").await(http.StatusOK)
}

func relayedRequestIsRefused(s *space) {
	s.runPod("kube-system", nil, "127.0.4.1")
	ingress := s.peer("127.0.4.1").await(http.StatusOK)
	assert.NoError(s.t, ingress.send("/validate", http.StatusForbidden, func(r *http.Request) { r.Header.Set("X-Forwarded-For", "192.0.2.1") }))
	assert.NoError(s.t, ingress.send("/validate", http.StatusForbidden, func(r *http.Request) { r.Method = http.MethodGet }))
	assert.EqualValues(s.t, 2, s.metric(s.t, refusedCallers, "reason=relayed"))
}

func connectionIsLookedUpOnce(s *space) {
	s.runPod("kube-system", nil, "127.0.5.1")
	agent := s.peer("127.0.5.1").await(http.StatusOK)
	before := s.metric(s.t, "subgate_cache_lookups_total", "cache=caller")
	for range 5 {
		require.NoError(s.t, agent.send("/mutate", http.StatusOK))
	}
	assert.Equal(s.t, before, s.metric(s.t, "subgate_cache_lookups_total", "cache=caller"))
}

func addressChangesHands(s *space) {
	// With no kubelet to end it, a deleted pod goes on showing its address.
	agent := s.runPod("kube-system", nil, "127.0.6.1")
	s.peer("127.0.6.1").await(http.StatusOK)
	require.NoError(s.t, s.Client.Delete(s.ctx, agent))
	ordinary := s.runPod(s.name, nil, "127.0.6.1")
	s.peer("127.0.6.1").await(http.StatusForbidden)

	require.NoError(s.t, s.Client.Delete(s.ctx, ordinary))
	s.runPod("kube-system", nil, "127.0.6.1")
	s.peer("127.0.6.1").await(http.StatusOK)
}

// No node has a range here, so a pod that never publishes its address cannot be told from an API server.
func startingPodIsRefusedOncePublished(s *space) {
	pod := s.runPod(s.name, nil)
	s.peer("127.0.7.2").await(http.StatusOK)
	early := s.peer("127.0.7.1").await(http.StatusOK)
	s.publishAddresses(pod, corev1.PodRunning, "127.0.7.1")
	// The connection that it opened before is not let in for good.
	eventually(s.t, func() error { return early.send("/validate", http.StatusForbidden) })
}

// The gate's own subnet is that of the loopback interface.
func unlistedPodIsRefused(s *space) {
	setRange := func(node, cidr string) {
		patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"podCIDR": %q, "podCIDRs": [%[1]q]}}`, cidr))
		require.NoError(s.t, s.CreateNode(s.ctx, node, "amd64"))
		require.NoError(s.t, s.Client.Patch(s.ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, patch))
		s.t.Cleanup(func() {
			assert.NoError(s.t, s.Client.Delete(context.Background(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}))
		})
	}
	// As with Calico and Cilium, no range is the gate's subnet, and so any address in one may be a node's.
	setRange("a-routed-node", "127.0.8.0/24")
	s.peer("127.0.8.77").await(http.StatusOK)

	setRange("the-gates-node", "127.0.0.0/8")
	s.peer("127.0.9.1").await(http.StatusForbidden)
	s.peer("127.0.9.2").refusedAtOnce()
	for _, ofANode := range []string{"127.0.0.2", "127.0.8.1"} {
		s.peer(ofANode).await(http.StatusOK)
	}
	agent := s.runPod("kube-system", nil, "127.0.9.3")
	s.peer(agent.Status.PodIP).await(http.StatusOK)
}

func failedLookUpIsAnError(s *space) {
	s.runPod("kube-system", nil, "127.0.10.1")
	s.runPod(s.name, nil, "127.0.10.2")
	s.peer("127.0.10.1").await(http.StatusOK)
	s.peer("127.0.10.2").await(http.StatusForbidden)

	var binding rbacv1.ClusterRoleBinding
	require.NoError(s.t, s.Client.Get(s.ctx, client.ObjectKey{Name: "subgate-reader"}, &binding))
	subjects := binding.Subjects
	binding.Subjects = nil
	require.NoError(s.t, s.Client.Update(s.ctx, &binding))
	stranger := 0
	eventually(s.t, func() error {
		stranger++
		return s.peer(fmt.Sprint("127.0.11.", stranger)).send("/validate", http.StatusServiceUnavailable)
	})
	// The last good answers serve, also once they have run out and the look-ups have failed.
	for address, status := range map[string]int{"127.0.10.1": http.StatusOK, "127.0.10.2": http.StatusForbidden} {
		eventually(s.t, func() error {
			require.NoError(s.t, s.peer(address).send("/mutate", status))
			return mentions(s.gate.Log(), `"cannot look up a caller","address":"`+address)
		})
	}
	assert.Positive(s.t, s.metric(s.t, refusedCallers, "reason=lookup_failed"))

	binding.Subjects = subjects
	require.NoError(s.t, s.Client.Update(s.ctx, &binding))
	s.peer(fmt.Sprint("127.0.11.", stranger)).await(http.StatusOK)
}
