package images

import (
	"context"
	"fmt"
	"testing"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images/netguard"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

func TestEveryHopIsGuarded(t *testing.T) {
	const inner = "inner.example.com"
	for name, fault := range map[string]ociregistry.Fault{
		"the ping's redirect": redirect("https://" + inner),
		"a manifest's":        when("/manifests/", redirect("https://"+inner), pass),
		"the token service":   tokenAuth("https://"+inner+"/token", ""),
		"and its redirect":    when("/token", redirect("https://"+inner), tokenAuth("https://"+away+"/token", "")),
	} {
		for namespace, ip := range map[string]string{global: "169.254.1.1", tenant: "10.0.0.1"} {
			w := awayWorld(t, fault)
			w.source.Namespace = namespace
			w.place(inner, ip, "")
			assert.Equal(t, facts.GuardObstacle, w.operator().Obstacle, name)
		}
	}

	w := newWorld(t)
	w.place(inner, "127.0.0.1", "")
	w.registry(home).SetFault(when("/blobs/", redirect("https://"+inner), pass))
	assert.Equal(t, "the gate refuses to connect to inner.example.com, a loopback address", w.inspect().Content.Why)
}

func TestWhichPrivateRegistriesATenantMayName(t *testing.T) {
	const ip = "10.0.0.1"
	service := func(namespace string, selector map[string]string) func(*world) {
		return func(w *world) {
			w.add(&corev1.Service{Spec: corev1.ServiceSpec{ClusterIP: ip, Selector: selector}}, namespace, "it")
		}
	}
	pod := func(hostNetwork bool, phase corev1.PodPhase) func(*world) {
		return func(w *world) {
			w.add(&corev1.Pod{Spec: corev1.PodSpec{HostNetwork: hostNetwork}, Status: corev1.PodStatus{PodIP: ip, Phase: phase}}, tenant, "it")
		}
	}
	for name, c := range map[string]struct {
		setUp   func(*world)
		allowed bool
	}{
		"a stranger":                 {func(*world) {}, false},
		"its own Service":            {service(tenant, map[string]string{"a": "b"}), true},
		"another's Service":          {service("other", map[string]string{"a": "b"}), false},
		"a Service with no selector": {service(tenant, nil), false},
		"its own pod":                {pod(false, corev1.PodRunning), true},
		"a host-network pod":         {pod(true, corev1.PodRunning), false},
		"a finished pod":             {pod(false, corev1.PodFailed), false},
		"one in the policy":          {func(w *world) { w.policy.Network.Allow = []string{away} }, true},
		"one in a mirror rule": {func(w *world) {
			w.policy.Images.Mirrors = []v1alpha1.Mirror{{Source: upstream, Mirrors: []string{away}}}
		}, true},
		"one in a global catalog": {func(w *world) { w.trusted = []string{away} }, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := awayWorld(t, nil)
			w.place(away, ip, w.registry(away).Host)
			c.setUp(w)
			require.Equal(t, facts.ImagePullable, w.operator().Status, "a global catalog may, and its answer is not the tenant's")

			w.source.Namespace, w.source.Spec.Address = tenant, away+":443"
			assert.Equal(t, c.allowed, w.operator().Obstacle != facts.GuardObstacle)
			_, dial := w.session(t.Context(), time.Time{}).Dialer(w.origin(), w.source.Spec.Address)
			if conn, err := dial(t.Context(), w.source.Spec.Address); c.allowed {
				require.NoError(t, err)
				require.NoError(t, conn.Close())
			} else {
				assert.ErrorIs(t, err, netguard.ErrRefused)
			}
		})
	}
}

func TestAnOverrideIsTheTenantsChoice(t *testing.T) {
	w := privateWorld(t)
	w.run(operatorImage)
	w.place("inner.example.com", "10.0.0.1", "")
	w.registry(away).SetFault(noCredentials(t, ociregistry.BasicAuth("user", password)))
	w.source.Spec.Secrets, w.policy.Images.PullSecrets = []string{"right"}, []v1alpha1.SecretReference{{Namespace: global, Name: "right"}}
	w.sub.Spec.Config = &operators.SubscriptionConfig{Env: []corev1.EnvVar{
		{Name: "RELATED_IMAGE_A", Value: "inner.example.com/a"}, {Name: "RELATED_IMAGE_B", Value: away + "/operator:v1"},
	}}
	images := w.inspect().Images
	require.Len(t, images, 4)
	assert.Equal(t, facts.GuardObstacle, images[2].Obstacle)
	assert.Equal(t, facts.ImageUnauthorized, images[3].Status)
}

func TestACatalogsRouteFollowsOnlyItsOwnRules(t *testing.T) {
	w := newWorld(t)
	w.source.Namespace, w.source.Spec.Address = tenant, away+":50051"
	route := func(trusted ...string) string {
		w.trusted = trusted
		route, _ := w.session(t.Context(), time.Time{}).Dialer(w.origin(), w.source.Spec.Address)
		return route
	}
	assert.Equal(t, route(), route(home))
	assert.NotEqual(t, route(), route(away+":50051"))
}

func TestOneTenantCannotHoldUpAnother(t *testing.T) {
	w := newWorld(t)
	w.publish()
	w.registry(home).SetFault(ociregistry.Only("/slow-", ociregistry.Hang(nil)))
	for i := range 100 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		w.inspectBundle(ctx, time.Time{}, bundleFrom(w.originIn("hostile"), facts.Pick{Image: fmt.Sprintf("%s/slow-%d", home, i)}))
		cancel()
	}
	for _, namespace := range []string{global, tenant} {
		w.source.Namespace = namespace
		assert.Equal(t, facts.ImagePullable, w.operator().Status)
	}
	assert.LessOrEqual(t, w.requests(home, "/slow-"), tenantBounds.inspections)
}
