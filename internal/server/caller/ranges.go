package caller

import (
	"context"
	"encoding/json"
	"net"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
)

// onlyForPods reports whether the cluster's network would give an address to nothing but a pod.
//
// That can be told only where each node's range is a subnet, as with flannel, kindnet, kubenet and OVN-Kubernetes: the node keeps the
// first three addresses, and pods get the rest. The gate is on such a network if its own subnet is some node's range.
// Calico and Cilium give a pod no subnet, and give a node any address of a range.
func onlyForPods(ctx context.Context, reader client.Reader, address netip.Addr) (bool, error) {
	var nodes corev1.NodeList
	if err := reader.List(ctx, &nodes); err != nil {
		return false, err
	}
	var ranges []netip.Prefix
	for i := range nodes.Items {
		ranges = append(ranges, podRanges(&nodes.Items[i])...)
	}
	at := slices.IndexFunc(ranges, func(r netip.Prefix) bool { return r.Contains(address) })
	if at < 0 || address.Compare(ranges[at].Addr().Next().Next()) <= 0 {
		return false, nil
	}
	own, err := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		subnet, err := netip.ParsePrefix(a.String())
		return err == nil && slices.Contains(ranges, subnet.Masked())
	}), err
}

func podRanges(node *corev1.Node) (ranges []netip.Prefix) {
	texts := node.Spec.PodCIDRs
	var ovn struct {
		Default []string `json:"default"`
	}
	if json.Unmarshal([]byte(node.Annotations[cluster.OVNSubnetsAnnotation]), &ovn) == nil {
		texts = ovn.Default
	}
	for _, text := range texts {
		if r, err := netip.ParsePrefix(text); err == nil {
			ranges = append(ranges, r.Masked())
		}
	}
	return ranges
}
