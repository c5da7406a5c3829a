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

func (b *bed) holdHostedUpgrade(t *testing.T, marketplace string) {
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.OLM.Version = "4.18.0" })
	s, catalog := b.space(t, v1alpha1.ModeEnforce), client.ObjectKey{Namespace: marketplace, Name: "redhat-operators"}
	unpushed := fixture.Image{Missing: true}
	content, err := b.site.Publish(s.ctx, fixture.Package{Name: "logging", Bundles: []fixture.Bundle{{Image: unpushed}, {Image: unpushed, Operator: unpushed}, {Image: unpushed}}})
	require.NoError(t, err)
	for _, bundle := range content.Bundles {
		b.unpack(t, catalog, bundle)
	}
	sub := s.seed(testbed.Subscription(s.name, "logging", marketplace, catalog.Name))
	s.finishInstall(sub, content)
	s.awaitVerdict("logging", "pass", "")

	plan := func(csv string) error {
		return b.Client.Create(s.ctx, &operators.InstallPlan{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.name, GenerateName: "install-"},
			Spec:       operators.InstallPlanSpec{ClusterServiceVersionNames: []string{csv}, Approval: operators.ApprovalAutomatic, Approved: true},
		}, client.DryRunAll)
	}
	var denial error
	eventually(t, func() error {
		denial = plan("logging.v1.1.0")
		return mentions(fmt.Sprint(denial), "logging.v1.1.0 is held: ImageNotFound: operator image")
	})
	assert.NoError(t, plan("logging.v1.2.0"))

	report := func(conditions ...operators.SubscriptionCondition) {
		require.NoError(t, b.UpdateStatus(s.ctx, sub, func() { sub.Status.Conditions = conditions }))
	}
	report(operators.SubscriptionCondition{Type: operators.SubscriptionBundleUnpackFailed, Status: corev1.ConditionTrue, Message: denial.Error()})
	assert.Equal(t, "logging.v1.1.0", s.awaitVerdict("logging", "broken", "ImageNotFound").Annotations[v1alpha1.HeldAnnotation])
	report()
	assert.Empty(t, s.awaitVerdict("logging", "pass", "").Annotations[v1alpha1.HeldAnnotation], "OLM no longer asks for that release")
}
