package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/testbed"
)

// restartGate replaces the bed's gate with a new one.
func (b *bed) restartGate(t *testing.T, options testbed.GateOptions) {
	t.Helper()
	if b.gate != nil {
		require.NoError(t, b.gate.Terminate(t.Context()))
	}
	require.NoError(t, b.startGate(t.Context(), options))
}

func TestGlobalNamespaceDiscovery(t *testing.T) {
	t.Parallel()
	b := newBed(t, testbed.Options{})
	s := b.space(t, v1alpha1.ModeStrict)
	const marketplace = "marketplace"
	require.NoError(t, b.CreateNamespace(s.ctx, marketplace, nil))
	require.NoError(t, b.CreateReadyCatalog(s.ctx, testbed.CatalogSource(marketplace, commonCatalog, b.server.Addr)))
	fromOLM, fromMarketplace := s.sub("good"), testbed.Subscription(s.name, "good", marketplace, commonCatalog)
	const notVisible = "CatalogNotVisible=Broken"

	t.Log("the flag overrides the catalog operator's argument")
	b.restartGate(t, testbed.GateOptions{FailClosed: true, Args: []string{"--catalog-namespace=" + marketplace}})
	s.expect(fromMarketplace)
	s.expect(fromOLM, notVisible)

	t.Log("with no catalog operator in the cluster, nothing is called invisible")
	require.NoError(t, b.Client.Delete(s.ctx, testbed.CatalogOperator(testbed.GlobalNamespace)))
	b.restartGate(t, testbed.GateOptions{FailClosed: true})
	response := s.expect(fromMarketplace, "CheckIncomplete=Unverified")
	requireWarned(t, response, "CheckIncomplete")
	assert.Contains(t, response.Text(), "--catalog-namespace")

	t.Log("it is found once it appears, and its variable overrides its argument, as in OLM")
	operator := testbed.CatalogOperator("default", "--namespace", testbed.GlobalNamespace)
	operator.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "GLOBAL_CATALOG_NAMESPACE", Value: marketplace}}
	require.NoError(t, b.Client.Create(s.ctx, operator))
	s.expect(fromMarketplace)
	s.expect(fromOLM, notVisible)
}
