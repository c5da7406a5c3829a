package e2e

import (
	"context"
	"crypto/tls"
	"net/http"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	psapi "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	gatecluster "github.com/subgate/subgate/internal/cluster"
)

// servePodWebhook runs the webhook that config/olm.yaml registers, for as long as the tests do.
func (c *cluster) servePodWebhook(context.Context) error {
	certificate, err := tls.LoadX509KeyPair(filepath.Join(c.state, "node.crt"), filepath.Join(c.state, "node.key"))
	if err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", "registry.test:9444", &tls.Config{Certificates: []tls.Certificate{certificate}})
	if err != nil {
		return err
	}
	server := &http.Server{Handler: admission.WithDefaulter(c.Scheme(), smallMachine{c})}
	go func() { _ = server.Serve(listener) }()
	return nil
}

type smallMachine struct{ *cluster }

func (m smallMachine) Default(ctx context.Context, pod *corev1.Pod) error {
	first := &pod.Spec.Containers[0]
	if _, isCatalog := pod.Labels[gatecluster.CatalogPodLabel]; isCatalog {
		// OLM gives a catalog pod a sliver of CPU and probes it with a program. On a busy node the probes time out,
		// and a healthy catalog drops out in the middle of the run. Here it is probed by the kubelet itself, and patiently.
		first.Resources.Requests[corev1.ResourceCPU] = resource.MustParse("40m")
		first.StartupProbe, first.LivenessProbe = nil, nil
		first.ReadinessProbe = &corev1.Probe{
			ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(catalogPort)}}, PeriodSeconds: 2, TimeoutSeconds: 30,
		}
	}
	// A pod's own network costs more to set up than the pod. Unpack Jobs and the fixtures' operators listen on no port.
	var namespace corev1.Namespace
	err := m.watched.Get(ctx, client.ObjectKey{Name: pod.Namespace}, &namespace)
	if err == nil && namespace.Labels[psapi.EnforceLevelLabel] == "" && (first.Name == "extract" || first.Name == "operator") {
		pod.Spec.HostNetwork = true
	}
	return nil
}
