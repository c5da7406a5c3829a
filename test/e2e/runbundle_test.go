package e2e

import (
	"net"
	"strconv"
	"testing"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/scenario"
)

// TestRunBundleOrder replays `operator-sdk run bundle`, which waits for nothing between its steps and tries only once.
func TestRunBundleOrder(t *testing.T) {
	const name, channel = "run-bundle", "operator-sdk-run-bundle"
	c, ctx := connect(t), t.Context()
	c.deployGate(t)
	c.stage(t, "name: "+name+"\nabout: An empty namespace in enforce mode.\ngroups: []")
	content, err := c.env.Site.Build(fixture.Package{Name: name, Bundles: []fixture.Bundle{{Channels: []string{channel}}}})
	require.NoError(t, err)
	require.NoError(t, content.Push(ctx))

	// The catalog starts with no type, so OLM calls its spec invalid, and that reason lingers in its status.
	source := &operators.CatalogSource{
		ObjectMeta: metav1.ObjectMeta{Name: name + "-catalog", Namespace: name},
		Spec:       operators.CatalogSourceSpec{Publisher: "operator-sdk", Secrets: []string{""}},
	}
	require.NoError(t, c.Create(ctx, source))
	pod, err := c.startCatalogPod(ctx, &scenario.Catalog{Name: source.Name, Namespace: name, ServedFrom: name}, content)
	require.NoError(t, err)
	require.NoError(t, await(ctx, func() error { return c.catalogIs(ctx, source, scenario.SpecInvalid) }))

	untyped := client.MergeFrom(source.DeepCopy())
	source.Spec.SourceType = operators.SourceTypeGrpc
	source.Spec.Address = net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(catalogPort))
	group := &operatorsv1.OperatorGroup{
		ObjectMeta: metav1.ObjectMeta{Name: "operator-sdk-og", Namespace: name},
		Spec:       operatorsv1.OperatorGroupSpec{TargetNamespaces: []string{name}},
	}
	sub := &operators.Subscription{
		ObjectMeta: metav1.ObjectMeta{Name: name + "-v1-0-0-sub", Namespace: name},
		Spec: &operators.SubscriptionSpec{
			Package: name, Channel: channel, CatalogSource: source.Name, CatalogSourceNamespace: name,
			StartingCSV: content.Bundles[0].CSV.Name, InstallPlanApproval: operators.ApprovalManual,
		},
	}
	require.NoError(t, c.Patch(ctx, source, untyped))
	require.NoError(t, c.Create(ctx, group))
	answer, err := c.ask(ctx, func(api client.Client) error { return api.Create(ctx, sub) })
	require.NoError(t, err)

	expected := scenario.Expectation{Findings: []scenario.Finding{"CatalogStarting=Waiting"}, OrPass: true}
	require.NoError(t, expected.Check(answer))
	require.NoError(t, c.FinishInstall(ctx, sub, content.Bundles))
}
