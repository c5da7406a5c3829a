package caller

import (
	"context"
	"fmt"
	"net/netip"
	"slices"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// identity is who has an address.
type identity struct {
	kind kind
	// pod is set for an ordinary pod.
	pod client.ObjectKey
}

type kind int

const (
	// ordinaryPod has published the address.
	ordinaryPod kind = iota
	// unlistedPod has an address that only a pod can have, but has yet to publish it, or was deleted by force and still runs.
	unlistedPod
	// trustedPod is on the host's network, or in a namespace whose pods may call.
	trustedPod
	// probablyNotAPod is an address that no pod has published, while some ordinary pod has yet to publish its own.
	probablyNotAPod
	// notAPod is a node, an API server, or anything else outside the pod network.
	notAPod
)

// directory looks addresses up in the cluster.
type directory struct {
	live, cached client.Reader
	namespaces   []string
	// requests bounds the load on the API server, however many addresses call.
	requests *rate.Limiter
}

// find says who has the address peer, which has connected to the gate's address own.
func (d directory) find(ctx context.Context, peer, own netip.Addr) (identity, error) {
	// Each pod has such an address besides those that it publishes, and can reach its neighbours from it.
	if peer.Is6() && peer.IsLinkLocalUnicast() {
		return identity{kind: unlistedPod}, nil
	}
	holders, err := d.holders(ctx, peer, own)
	if err != nil {
		return identity{}, err
	}
	ordinary := slices.IndexFunc(holders, d.isOrdinary)
	if len(holders) > 0 && ordinary < 0 {
		return identity{kind: trustedPod}, nil
	}
	if isServer, err := d.isAPIServer(ctx, peer); err != nil || isServer {
		return identity{kind: trustedPod}, err
	}
	if ordinary >= 0 {
		return identity{kind: ordinaryPod, pod: client.ObjectKeyFromObject(&holders[ordinary])}, nil
	}

	if forPods, err := onlyForPods(ctx, d.cached, peer); err != nil || forPods {
		return identity{kind: unlistedPod}, err
	}
	starting, err := d.pods(ctx, fields.OneTermEqualSelector("status.podIP", ""), fields.OneTermNotEqualSelector("spec.nodeName", ""))
	if slices.ContainsFunc(starting, d.isOrdinary) {
		return identity{kind: probablyNotAPod}, err
	}
	return identity{kind: notAPod}, err
}

func (d directory) isOrdinary(pod corev1.Pod) bool {
	return !pod.Spec.HostNetwork && !slices.Contains(d.namespaces, pod.Namespace)
}

// holders returns the pods that have published an address. One that is being deleted counts only if there is no other,
// since a pod on a lost node goes on showing an address that has passed to another.
func (d directory) holders(ctx context.Context, peer, own netip.Addr) ([]corev1.Pod, error) {
	holders, err := d.withFirstAddress(ctx, peer)
	if err == nil && len(holders) == 0 {
		holders, err = d.withSecondAddress(ctx, peer, own)
	}
	if staying := slices.DeleteFunc(slices.Clone(holders), func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }); len(staying) > 0 {
		return staying, err
	}
	return holders, err
}

func (d directory) withFirstAddress(ctx context.Context, address netip.Addr) ([]corev1.Pod, error) {
	return d.pods(ctx, fields.OneTermEqualSelector("status.podIP", address.String()))
}

// withSecondAddress finds the pods of a dual-stack cluster by their other address. No selector matches that, so it reads every pod.
// It need not if the gate was called at its own first address, for then the peer's is of the first family too.
func (d directory) withSecondAddress(ctx context.Context, peer, own netip.Addr) (found []corev1.Pod, err error) {
	if gates, err := d.withFirstAddress(ctx, own); err != nil || len(gates) > 0 {
		return nil, err
	}
	isPeer := func(ip corev1.PodIP) bool { return is(ip.IP, peer) }
	for next := ""; ; {
		page, err := d.list(ctx, &client.ListOptions{FieldSelector: unfinished, Limit: 500, Continue: next})
		if err != nil {
			return nil, err
		}
		for _, pod := range page.Items {
			if slices.ContainsFunc(pod.Status.PodIPs, isPeer) {
				found = append(found, pod)
			}
		}
		next = page.Continue
		if next == "" {
			return found, nil
		}
	}
}

// A finished pod goes on showing the address that it has given back.
var unfinished = fields.ParseSelectorOrDie("status.phase!=Succeeded,status.phase!=Failed")

// pods returns the unfinished pods that match, from the API server's own cache: older servers would otherwise read every pod from etcd.
func (d directory) pods(ctx context.Context, selectors ...fields.Selector) ([]corev1.Pod, error) {
	list, err := d.list(ctx, &client.ListOptions{FieldSelector: fields.AndSelectors(append(selectors, unfinished)...), Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	return list.Items, err
}

func (d directory) list(ctx context.Context, options *client.ListOptions) (list corev1.PodList, err error) {
	if err := d.requests.Wait(ctx); err != nil {
		return list, fmt.Errorf("too many callers to look up: %w", err)
	}
	err = d.live.List(ctx, &list, options)
	return list, err
}

// isAPIServer reports whether an address is behind the kubernetes Service, as is that of an API server that runs as an ordinary pod.
func (d directory) isAPIServer(ctx context.Context, address netip.Addr) (bool, error) {
	var servers discoveryv1.EndpointSlice
	err := d.live.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceDefault, Name: "kubernetes"}, &servers)
	// Few clusters need this rule, so a role that lacks the right must not stop every caller.
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		return false, nil
	}
	return slices.ContainsFunc(servers.Endpoints, func(server discoveryv1.Endpoint) bool {
		return slices.ContainsFunc(server.Addresses, func(text string) bool { return is(text, address) })
	}), err
}

func is(text string, address netip.Addr) bool {
	parsed, err := netip.ParseAddr(text)
	return err == nil && parsed == address
}
