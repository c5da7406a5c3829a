package e2e

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// deployRelease installs the last release from its own manifests, in place of any gate that is there.
func (c *cluster) deployRelease(t *testing.T) {
	t.Helper()
	c.gateImage(t)
	image, err := os.ReadFile(filepath.Join(c.state, "release-image"))
	require.NoError(t, err)
	mustRun(t, "env", "PURGE=true", "hack/deploy.sh", "delete")
	mustRun(t, "env", "IMG="+strings.TrimSpace(string(image)), "COMPONENTS=fail-closed,pull-secrets", filepath.Join(c.state, "release/hack/deploy.sh"))
	c.applyPolicy(t)
	c.awaitGate(t)
}

func (c *cluster) upgradeLosesNothing(t *testing.T, good *operators.Subscription) {
	typo, err := c.stage(t, "name: released\nabout: A verdict of the release.\ncatalog: {}\nsubscription: {channel: stabel}\nolm: {stalls: [stabel]}\n"+
		"gate: {findings: [ChannelNotFound=Broken]}").Apply(t.Context(), c, "to store a verdict")
	require.NoError(t, err)
	// On a kept cluster, an earlier run has pushed the missing image of its own package.
	name := "released-hold-" + rand.String(5)
	brokenRelease := name + ".v1.1.0"
	story := c.stage(t, "name: "+name+"\nabout: A hold of the release.\nonly: node\ncatalog: {}\n"+
		"then: [{publish: [{}, {operator: {missing: true}}], held: $name.v1.1.0}, {push: [{}, {}], olm: {installs: [$name.v1.1.0]}}]")
	c.enforceEveryKind(t)
	held, err := story.Apply(t.Context(), c, "")
	require.NoError(t, err)
	_, err = c.awaitOutcome(t.Context(), held, story.OLM)
	require.NoError(t, err)
	// The release lets a plan through if it runs out of time, as it may on a busy machine. A quota, which is asked last, keeps those out until its pods are gone.
	noPlans := &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: held.Namespace, Name: "no-plans"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"count/installplans.operators.coreos.com": resource.MustParse("0")}},
	}
	require.NoError(t, c.Create(t.Context(), noPlans))
	require.NoError(t, await(t.Context(), func() error { return c.quotasInForce(t.Context(), held.Namespace) }))
	c.act(t, story, held, 0)

	stored := func() []string {
		return append(caBundles(t),
			mustRun(t, "kubectl", "get", "gatepolicy", "cluster", "-o", "jsonpath={.metadata.uid}{.spec}"),
			mustRun(t, "kubectl", "-n", gateNamespace, "get", "secret", "subgate-ca", "-o", "jsonpath={.metadata.uid}{.data}"),
			mustRun(t, "kubectl", "-n", typo.Namespace, "get", "subscription", typo.Name, "-o", "jsonpath={.metadata.annotations}"))
	}
	require.NoError(t, await(t.Context(), func() error {
		if !strings.Contains(strings.Join(stored(), ""), `"subgate.io/findings":"ChannelNotFound"`) {
			return errors.New("the release has not written its verdict")
		}
		return nil
	}))
	before := stored()

	c.underLoad(t, good, func() {
		// deployGate would also write the policy anew.
		mustRun(t, "env", "IMG="+c.gateImage(t), "COMPONENTS=fail-closed,"+gateComponents, "hack/deploy.sh")
		c.awaitGate(t)
		for _, pod := range c.awaitReplicas(t, 2) {
			assert.Equal(t, c.gateImage(t), pod.Spec.Containers[0].Image)
			assert.Zero(t, pod.Status.ContainerStatuses[0].RestartCount)
		}
	})
	// Each webhook has a copy of the bundle, and a release may add webhooks.
	assert.Equal(t, slices.Compact(before), slices.Compact(stored()))

	// Only the new gate is left to deny the plan, and only it can end the hold.
	require.NoError(t, c.failsClosed(t.Context(), held.Namespace, brokenRelease))
	require.NoError(t, c.Delete(t.Context(), noPlans))
	olm := rest.CopyConfig(c.config)
	olm.Impersonate.UserName = "system:serviceaccount:olm:olm-operator-serviceaccount"
	asOLM, err := client.New(olm, client.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper()})
	require.NoError(t, err)
	plan := &operators.InstallPlan{
		ObjectMeta: metav1.ObjectMeta{Namespace: held.Namespace, GenerateName: "install-"},
		Spec:       operators.InstallPlanSpec{ClusterServiceVersionNames: []string{brokenRelease}, Approval: operators.ApprovalAutomatic, Approved: true},
	}
	require.NoError(t, await(t.Context(), func() error {
		refusal := asOLM.Create(t.Context(), plan.DeepCopy(), client.DryRunAll)
		require.Error(t, refusal, "a late answer must refuse the plan too")
		if strings.Contains(refusal.Error(), brokenRelease+" is held") {
			return nil
		}
		return refusal
	}))
	// Any change makes OLM try again.
	mustRun(t, "kubectl", "-n", held.Namespace, "label", "subscription", held.Name, "gate=upgraded")
	require.NoError(t, await(t.Context(), func() error { return c.holds(t.Context(), held, brokenRelease) }))
	c.act(t, story, held, 1)
}

// failsClosed returns nil if the API server's authorizer knows of the hold, and so sends its plan to the webhook that fails closed.
func (c *cluster) failsClosed(ctx context.Context, namespace, csv string) error {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: "system:serviceaccount:" + gateNamespace + ":subgate-holds",
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: gateNamespace, Verb: "hold", Group: "subgate.io", Resource: "heldupgrades", Name: namespace + "/" + csv,
		},
	}}
	if err := c.Create(ctx, review); err != nil || review.Status.Allowed {
		return err
	}
	return errors.New("the Role subgate-holds does not list " + csv)
}
