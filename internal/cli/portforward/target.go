// Package portforward reaches catalog servers inside a cluster through the API server, as kubectl port-forward does.
package portforward

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Target is a port of one pod.
type Target struct {
	Pod  client.ObjectKey
	Port int32
}

// Resolve returns the pod behind an address that a catalog in that namespace gives.
// It returns nil for an address that is neither a Service's nor a pod's, which is for the caller to dial.
func Resolve(ctx context.Context, reader client.Reader, namespace, address string) (*Target, error) {
	host, portText, err := net.SplitHostPort(strings.TrimPrefix(address, "dns:///"))
	if err != nil {
		return nil, nil
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, nil
	}
	r := resolver{reader, int32(port)}
	if ip, err := netip.ParseAddr(host); err == nil {
		return r.byIP(ctx, namespace, ip)
	}

	labels := strings.Split(strings.ToLower(strings.TrimSuffix(host, ".")), ".")
	switch {
	case len(labels) > 2 && labels[2] == "svc":
		return r.byService(ctx, client.ObjectKey{Namespace: labels[1], Name: labels[0]})
	case len(labels) > 3 && labels[3] == "svc":
		return &Target{client.ObjectKey{Namespace: labels[2], Name: labels[0]}, r.port}, nil
	case len(labels) > 2 && labels[2] == "pod":
		if ip, err := netip.ParseAddr(strings.ReplaceAll(labels[0], "-", ".")); err == nil {
			return r.byIP(ctx, labels[1], ip)
		}
	case len(labels) <= 2 && host != "localhost":
		// Such a name is a Service's only if there is one.
		key := client.ObjectKey{Namespace: namespace, Name: labels[0]}
		if len(labels) == 2 {
			key.Namespace = labels[1]
		}
		if target, err := r.byService(ctx, key); !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			return target, err
		}
	}
	return nil, nil
}

type resolver struct {
	reader client.Reader
	port   int32
}

func (r resolver) byIP(ctx context.Context, namespace string, ip netip.Addr) (*Target, error) {
	if ip.IsLoopback() {
		return nil, nil
	}
	// The catalog's own namespace needs the fewest rights. A search that is not allowed leaves the address to a direct dial.
	for _, in := range []client.InNamespace{client.InNamespace(namespace), ""} {
		var pods corev1.PodList
		if r.reader.List(ctx, &pods, in, client.MatchingFields{"status.podIP": ip.String()}) == nil {
			for _, pod := range pods.Items {
				if pod.Status.Phase == corev1.PodRunning && !pod.Spec.HostNetwork {
					return &Target{client.ObjectKeyFromObject(&pod), r.port}, nil
				}
			}
		}
		var services corev1.ServiceList
		if r.reader.List(ctx, &services, in) == nil {
			for _, service := range services.Items {
				if slices.Contains(service.Spec.ClusterIPs, ip.String()) {
					return r.behind(ctx, &service)
				}
			}
		}
	}
	return nil, ctx.Err()
}

func (r resolver) byService(ctx context.Context, key client.ObjectKey) (*Target, error) {
	var service corev1.Service
	if err := r.reader.Get(ctx, key, &service); err != nil {
		return nil, err
	}
	return r.behind(ctx, &service)
}

func (r resolver) behind(ctx context.Context, service *corev1.Service) (*Target, error) {
	key := client.ObjectKeyFromObject(service)
	if len(service.Spec.Selector) == 0 {
		return nil, fmt.Errorf("service %s selects no pods to forward to", key)
	}
	port := intstr.FromInt32(r.port)
	// A headless Service's name leads straight to its pods, with no change of port.
	if service.Spec.ClusterIP != corev1.ClusterIPNone {
		i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == r.port })
		if i < 0 {
			return nil, fmt.Errorf("service %s has no port %d", key, r.port)
		}
		port = service.Spec.Ports[i].TargetPort
	}
	var pods corev1.PodList
	if err := r.reader.List(ctx, &pods, client.InNamespace(service.Namespace), client.MatchingLabels(service.Spec.Selector)); err != nil {
		return nil, err
	}
	for _, pod := range pods.Items {
		if number := containerPort(&pod, port); number != 0 && ready(&pod) {
			return &Target{client.ObjectKeyFromObject(&pod), number}, nil
		}
	}
	return nil, fmt.Errorf("service %s has no ready pod", key)
}

func containerPort(pod *corev1.Pod, port intstr.IntOrString) int32 {
	if port.Type == intstr.Int {
		return port.IntVal
	}
	for _, container := range pod.Spec.Containers {
		for _, named := range container.Ports {
			if named.Name == port.StrVal {
				return named.ContainerPort
			}
		}
	}
	return 0
}

func ready(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
