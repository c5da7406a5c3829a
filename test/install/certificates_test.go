package install_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/server/certs"
	"github.com/subgate/subgate/test/testbed"
)

var caSecret = client.ObjectKey{Namespace: testbed.GateNamespace, Name: "subgate-ca"}

func caBundles(t *testing.T, cluster *testbed.Cluster) (mutating, validating []byte) {
	t.Helper()
	var m admissionv1.MutatingWebhookConfiguration
	var v admissionv1.ValidatingWebhookConfiguration
	require.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKey{Name: "subgate"}, &m))
	require.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKey{Name: "subgate"}, &v))
	return m.Webhooks[0].ClientConfig.CABundle, v.Webhooks[0].ClientConfig.CABundle
}

// requireNoFailure calls the webhooks for as long as during runs.
func requireNoFailure(t *testing.T, s *service, user *testbed.User, during func()) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	failure := make(chan error, 1)
	go func() {
		var err error
		for ; err == nil && ctx.Err() == nil; time.Sleep(pollInterval) {
			err = s.call(t.Context(), user)
		}
		failure <- err
	}()
	during()
	stop()
	require.NoError(t, <-failure)
}

func TestSelfManagedCertificates(t *testing.T) {
	t.Parallel()
	cluster := testbed.New(t, testbed.Options{})
	ctx := t.Context()
	s := newService(t, cluster)
	manifests := s.manifests(t)
	succeeds(t, cluster.Kubectl(ctx, manifests, "apply", "-f", "-"))
	user, err := cluster.As("user")
	require.NoError(t, err)

	// Withholding the right to inject shows that a leaf alone does not make a replica ready.
	succeeds(t, cluster.Kubectl(ctx, "", "delete", "clusterrolebinding", "subgate-certificates"))
	replicas := []*certs.Source{s.addReplica(t, ""), s.addReplica(t, "")}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.ErrorContains(c, replicas[0].Ready(nil), `cannot patch resource "mutatingwebhookconfigurations"`)
	}, testbed.Patience, pollInterval)
	succeeds(t, cluster.Kubectl(ctx, manifests, "apply", "-f", "-"))
	eventually(t, func() error { return errors.Join(replicas[0].Ready(nil), replicas[1].Ready(nil), s.call(ctx, user)) })

	t.Run("applying again keeps the caBundle", func(t *testing.T) {
		before, _ := caBundles(t, cluster)
		requireNoFailure(t, s, user, func() {
			succeeds(t, cluster.Kubectl(ctx, manifests, "apply", "-f", "-"))
			succeeds(t, cluster.Kubectl(ctx, manifests, "apply", "--server-side", "--force-conflicts", "-f", "-"))
		})
		mutating, validating := caBundles(t, cluster)
		assert.Equal(t, before, mutating)
		assert.Equal(t, before, validating)
	})

	t.Run("matchConditions", func(t *testing.T) { testWhichWritesAreSent(t, user) })

	t.Run("rotating the CA fails no request", func(t *testing.T) {
		var old corev1.Secret
		require.NoError(t, cluster.Client.Get(ctx, caSecret, &old))
		requireNoFailure(t, s, user, func() {
			require.NoError(t, cluster.Client.Delete(ctx, &old))
			var current corev1.Secret
			eventually(t, func() error { return cluster.Client.Get(ctx, caSecret, &current) })
			ca, err := certutil.ParseCertsPEM(current.Data[corev1.TLSCertKey])
			require.NoError(t, err)

			// A replica that starts now has no old certificate to fall back on.
			for _, replica := range append(replicas, s.addReplica(t, "")) {
				eventually(t, func() error {
					if served := s.lastServed(replica); served != nil {
						return served.Leaf.CheckSignatureFrom(ca[0])
					}
					return errors.New("not called yet")
				})
			}
			both := string(old.Data[corev1.TLSCertKey]) + string(current.Data[corev1.TLSCertKey])
			mutating, validating := caBundles(t, cluster)
			assert.Equal(t, both, string(mutating))
			assert.Equal(t, both, string(validating))
		})
	})

	t.Run("replaced configurations get a caBundle again", func(t *testing.T) {
		succeeds(t, cluster.Kubectl(ctx, "", "delete", "mutatingwebhookconfiguration,validatingwebhookconfiguration", "subgate"))
		switchedOff := s.addReplica(t, "")
		eventually(t, func() error { return switchedOff.Ready(nil) })
		succeeds(t, cluster.Kubectl(ctx, manifests, "apply", "-f", "-"))
		eventually(t, func() error { return s.call(ctx, user) })
	})
}
