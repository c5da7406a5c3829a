package portforward

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/testbed"
)

func TestResolve(t *testing.T) {
	c, ctx := testbed.New(t, testbed.Options{}), t.Context()
	selector := map[string]string{"app": "catalog"}
	for _, p := range []struct {
		name, ip string
		ready    corev1.ConditionStatus
	}{{"a-starting", "10.1.0.4", corev1.ConditionFalse}, {"b-ready", "10.1.0.5", corev1.ConditionTrue}} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: "olm", Name: p.name, Labels: selector},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "opm", Image: "opm", Ports: []corev1.ContainerPort{{Name: "grpc", ContainerPort: 9000}}}}},
		}
		require.NoError(t, c.Client.Create(ctx, pod))
		require.NoError(t, c.UpdateStatus(ctx, pod, func() {
			pod.Status = corev1.PodStatus{Phase: corev1.PodRunning, PodIP: p.ip, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: p.ready}}}
		}))
	}
	service := func(name string, selector map[string]string) *corev1.Service {
		s := &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Namespace: "olm", Name: name},
			Spec:       corev1.ServiceSpec{Selector: selector, Ports: []corev1.ServicePort{{Port: 50051, TargetPort: intstr.FromString("grpc")}}},
		}
		require.NoError(t, c.Client.Create(ctx, s))
		return s
	}
	serving := service("community", selector)
	service("idle", map[string]string{"app": "none"})

	ready := client.ObjectKey{Namespace: "olm", Name: "b-ready"}
	for address, want := range map[string]*Target{
		"community.olm.svc:50051":                {ready, 9000},
		"community.olm.svc.cluster.local.:50051": {ready, 9000},
		"dns:///community.olm:50051":             {ready, 9000},
		serving.Spec.ClusterIP + ":50051":        {ready, 9000},
		"10.1.0.5:7000":                          {ready, 7000},
		"10-1-0-5.olm.pod.cluster.local:7000":    {ready, 7000},
		"b-ready.community.olm.svc:7000":         {ready, 7000},
		"catalog.example.com:50051":              nil,
		"example.com:50051":                      nil,
		"10.1.0.6:50051":                         nil,
		"no port":                                nil,
	} {
		got, err := Resolve(ctx, c.Client, "default", address)
		require.NoError(t, err, address)
		assert.Equal(t, want, got, address)
	}
	for address, want := range map[string]string{
		"absent.olm.svc:50051": `"absent" not found`,
		"idle:50051":           "has no ready pod",
		"community.olm.svc:1":  "has no port 1",
	} {
		_, err := Resolve(ctx, c.Client, "olm", address)
		assert.ErrorContains(t, err, want)
	}
}
