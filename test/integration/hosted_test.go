package integration

import (
	"fmt"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-registry/pkg/lib/encoding"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// unpack leaves what OLM does once it has unpacked a bundle image: a Job and its ConfigMap.
func (b *bed) unpack(t *testing.T, catalog client.ObjectKey, bundle *fixture.Built) {
	named := metav1.ObjectMeta{Namespace: catalog.Namespace, Name: facts.UnpackName(bundle.Image)}
	job := &batchv1.Job{ObjectMeta: named}
	job.Spec.Template.Spec = corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "extract", Image: "opm"}},
		InitContainers: []corev1.Container{{Name: "util", Image: "olm"}, {Name: "pull", Image: bundle.Image}},
	}
	configMap := &corev1.ConfigMap{ObjectMeta: named, BinaryData: map[string][]byte{}}
	configMap.Annotations = map[string]string{"olm.contentEncoding": "gzip+base64", "operators.operatorframework.io.bundle.package.v1": bundle.Package}
	configMap.OwnerReferences = []metav1.OwnerReference{{APIVersion: operators.SchemeGroupVersion.String(), Kind: operators.CatalogSourceKind, Name: catalog.Name, UID: "catalog"}}
	for i, manifest := range bundle.Manifests {
		encoded, err := encoding.GzipBase64Encode(manifest)
		require.NoError(t, err)
		configMap.BinaryData[fmt.Sprint(i)] = encoded
	}
	require.NoError(t, b.Client.Create(t.Context(), configMap))
	require.NoError(t, b.Client.Create(t.Context(), job))
	require.NoError(t, b.UpdateStatus(t.Context(), job, func() {
		job.Status = batchv1.JobStatus{StartTime: &job.CreationTimestamp, CompletionTime: &job.CreationTimestamp, Conditions: []batchv1.JobCondition{
			{Type: batchv1.JobSuccessCriteriaMet, Status: corev1.ConditionTrue}, {Type: batchv1.JobComplete, Status: corev1.ConditionTrue},
		}}
	}))
}

// hostedOperator is logging.v1.0.0, installed from a hosted catalog. OLM has unpacked its next two releases, of which the first needs a later Kubernetes.
type hostedOperator struct {
	*space
	sub *operators.Subscription
}

func (b *bed) holdHostedUpgrades(t *testing.T, marketplace string) {
	catalog, unpushed := client.ObjectKey{Namespace: marketplace, Name: "redhat-operators"}, fixture.Image{Missing: true}
	// No registry can mend this fault, so it gives the gate no reason of its own to poll.
	broken := fixture.Bundle{Image: unpushed, MinKubeVersion: "9.0.0"}
	content, err := b.site.Publish(t.Context(),
		fixture.Package{Name: "logging", Bundles: []fixture.Bundle{{Image: unpushed}, broken, {Image: unpushed}}},
		fixture.Package{Name: "foreign", Bundles: []fixture.Bundle{broken, broken}})
	require.NoError(t, err)
	for _, bundle := range content.Bundles {
		b.unpack(t, catalog, bundle)
	}
	install := func(t *testing.T, release string) hostedOperator {
		b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.OLM.Version = release })
		h := hostedOperator{space: b.space(t, v1alpha1.ModeEnforce)}
		h.sub = h.seed(testbed.Subscription(h.name, "logging", marketplace, catalog.Name))
		h.finishInstall(h.sub, content)
		return h
	}
	t.Run("OLM reports the denial", func(t *testing.T) { install(t, "4.18.0").holdOnReport(t) })
	t.Run("OLM reports nothing", func(t *testing.T) { install(t, "4.16.20").holdWithNoReport(t) })
}

func (h hostedOperator) plan(csv string, options ...client.CreateOption) error {
	return h.Client.Create(h.ctx, testbed.InstallPlan(h.name, operators.ApprovalAutomatic, csv), options...)
}

// awaitDenial returns the denial of a dry run of the broken upgrade.
func (h hostedOperator) awaitDenial(t *testing.T) (denial error) {
	eventually(t, func() error {
		denial = h.plan("logging.v1.1.0", client.DryRunAll)
		return mentions(fmt.Sprint(denial), "logging.v1.1.0 is held: KubeVersionUnsupported")
	})
	assert.NoError(t, h.plan("logging.v1.2.0", client.DryRunAll))
	return denial
}

func (h hostedOperator) report(t *testing.T, conditions ...operators.SubscriptionCondition) {
	require.NoError(t, h.UpdateStatus(h.ctx, h.sub, func() { h.sub.Status.Conditions = conditions }))
}

func (h hostedOperator) holdOnReport(t *testing.T) {
	h.awaitVerdict("logging", "pass", "")
	h.report(t, operators.SubscriptionCondition{Type: operators.SubscriptionBundleUnpackFailed, Status: corev1.ConditionTrue, Message: h.awaitDenial(t).Error()})
	assert.Equal(t, "logging.v1.1.0", h.awaitVerdict("logging", "broken", "KubeVersionUnsupported").Annotations[v1alpha1.HeldAnnotation])
	h.report(t)
	assert.Empty(t, h.awaitVerdict("logging", "pass", "").Annotations[v1alpha1.HeldAnnotation], "OLM no longer asks for that release")
}

func (h hostedOperator) holdWithNoReport(t *testing.T) {
	listHead := func(csv string) {
		patch := `{"status": {"defaultChannel": "stable", "channels": [{"name": "stable", "currentCSV": "` + csv + `"}]}}`
		require.NoError(t, h.Kubectl(h.ctx, "", "-n", h.sub.Spec.CatalogSourceNamespace, "patch", "packagemanifest", "logging", "--type=merge", "-p", patch).Err)
	}
	listHead("logging.v1.1.0")
	require.Error(t, h.awaitDenial(t))
	assert.Empty(t, h.awaitVerdict("logging", "unverified", "CatalogUnreachable").Annotations[v1alpha1.HeldAnnotation], "a dry run leaves no note")

	// The gate's own writes stand, so this is a note that is stale or was forged while the gate was down.
	gate := h.as("system:serviceaccount:" + testbed.GateNamespace + ":subgate")
	for _, csv := range []string{"foreign.v1.1.0", "logging.v1.0.0", "logging.v1.2.0", "logging.v9.0.0"} {
		require.NoError(t, gate.patch(h.sub, `{"metadata": {"annotations": {"subgate.io/held": "`+csv+`"}}}`).Err)
		require.Equal(t, csv, h.sub.Annotations[v1alpha1.HeldAnnotation])
		eventually(t, func() error {
			if held := h.stored("logging").Annotations[v1alpha1.HeldAnnotation]; held != "" {
				return fmt.Errorf("%s is still noted as held", held)
			}
			return nil
		})
	}

	require.ErrorContains(t, h.plan("logging.v1.1.0"), "is held")
	assert.Equal(t, "logging.v1.1.0", h.awaitVerdict("logging", "broken", "KubeVersionUnsupported").Annotations[v1alpha1.HeldAnnotation])
	eventually(t, func() error { return mentions(fmt.Sprint(h.plan("logging.v1.1.0", client.DryRunAll)), heldWebhook) })

	listHead("logging.v1.0.0")
	assert.Empty(t, h.awaitVerdict("logging", "pass", "").Annotations[v1alpha1.HeldAnnotation], "the catalog has withdrawn that release")
}
