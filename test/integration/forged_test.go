package integration

import (
	"encoding/json"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

// forge posts a review that no API server has sent. old is nil for a create.
func (s *space) forge(old, object client.Object) *admissionv1.AdmissionResponse {
	s.t.Helper()
	request := &admissionv1.AdmissionRequest{
		Kind: metav1.GroupVersionKind(object.GetObjectKind().GroupVersionKind()), Namespace: object.GetNamespace(),
		Operation: admissionv1.Create, Object: runtime.RawExtension{Object: object},
	}
	if old != nil {
		request.Operation, request.OldObject.Object = admissionv1.Update, old
	}
	body, err := json.Marshal(admissionv1.AdmissionReview{Request: request})
	require.NoError(s.t, err)
	response, text := s.post(s.t, "/validate", "application/json", string(body))
	require.NotNil(s.t, response, text)
	return response
}

func TestAReviewCountsForNoMoreThanTheStoredObjects(t *testing.T) {
	t.Parallel()
	b := newGatedBed(t, testbed.GateOptions{FailClosed: true, Args: []string{"--follow-up=false"}})
	s := b.space(t, v1alpha1.ModeEnforce)
	site := s.ownSite()
	c := s.serveFrom(site, fixture.Package{Name: "app", Bundles: []fixture.Bundle{{}, missingOperator}})
	content, err := site.Build(fixture.Package{Name: "app"})
	require.NoError(t, err)
	s.finishInstall(s.seed(c.sub("app")), content)

	t.Run("it stores no hold", func(t *testing.T) {
		assert.False(t, s.forge(nil, testbed.InstallPlan(s.name, operators.ApprovalAutomatic, "app.v1.1.0")).Allowed)
		var stored corev1.ConfigMapList
		require.NoError(t, b.Client.List(s.ctx, &stored, client.InNamespace(testbed.GateNamespace)))
		assert.Empty(t, stored.Items)
	})

	t.Run("its status names no image to download", func(t *testing.T) {
		chosen := s.ownSite()
		waiting := testbed.InstallPlan(s.name, operators.ApprovalManual, "any.v1")
		waiting.Name = "install-stored"
		require.NoError(t, b.Client.Create(s.ctx, waiting.DeepCopy()))
		waiting.Status.BundleLookups = []operators.BundleLookup{{
			Identifier: "any.v1", Path: chosen.Public + "/any:v1", CatalogSourceRef: &corev1.ObjectReference{Namespace: testbed.GlobalNamespace, Name: commonCatalog},
		}}
		approved := waiting.DeepCopy()
		approved.Spec.Approved = true
		s.forge(nil, approved)
		s.forge(waiting, approved)
		assert.Empty(t, chosen.Registry.Requests())
	})

	t.Run("its claim to the global namespace borrows no credentials", func(t *testing.T) {
		secret := &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: testbed.GlobalNamespace, Name: "login"}, Type: corev1.SecretTypeDockerConfigJson,
			StringData: map[string]string{corev1.DockerConfigJsonKey: `{"auths": {"` + site.Private + `": {"username": "` + fixture.Username + `", "password": "` + fixture.Password + `"}}}`},
		}
		require.NoError(t, b.Client.Create(s.ctx, secret))
		b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) {
			spec.Images.PullSecrets = []v1alpha1.SecretReference{{Namespace: secret.Namespace, Name: secret.Name}}
		})
		claimed := testbed.CatalogSource(testbed.GlobalNamespace, "claimed", "")
		claimed.Spec.Image, claimed.Spec.Secrets = site.Private+"/absent:v1", []string{secret.Name}
		assert.Equal(t, "CatalogUnreachable=Unverified", s.forge(nil, claimed).AuditAnnotations["findings"], "only a login would show that it is absent")

		require.NoError(t, b.Client.Create(s.ctx, claimed.DeepCopy()))
		assert.Equal(t, "CatalogUnhealthy=Broken", s.forge(nil, claimed).AuditAnnotations["findings"])
	})
}
