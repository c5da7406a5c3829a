package integration

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/retry"

	"github.com/subgate/subgate/api/v1alpha1"
)

func TestAnnotations(t *testing.T) {
	t.Parallel()
	for pkg, want := range map[string]struct {
		found                      []string
		verdict, findings, message string
	}{
		"good":       {nil, "pass", "", ""},
		"advisory":   {[]string{advisoryFinding}, "advisory", "Deprecated", "use good instead"},
		"unverified": {[]string{unverifiedFinding}, "unverified", "ImageUnauthorized", "unverified/operator"},
		"waiting":    {[]string{waitingFinding}, "waiting", "APINotServed", "Route"},
		"broken":     {[]string{brokenFinding}, "broken", "ImageNotFound", "broken/operator"},
	} {
		t.Run(pkg, func(t *testing.T) {
			s := shared(t).space(t, v1alpha1.ModeAudit)
			s.expect(s.sub(pkg), want.found...)

			sub := s.sub(pkg)
			sub.Annotations = map[string]string{
				"example.test/owner":        "storage",
				v1alpha1.VerdictAnnotation:  "forged",
				v1alpha1.FindingsAnnotation: "Forged",
				v1alpha1.MessageAnnotation:  "forged",
				v1alpha1.BundleAnnotation:   "forged.v1",
			}
			s.create(sub)
			assert.Equal(t, want.verdict, sub.Annotations[v1alpha1.VerdictAnnotation])
			assert.Equal(t, want.findings, sub.Annotations[v1alpha1.FindingsAnnotation])
			assert.Contains(t, sub.Annotations[v1alpha1.MessageAnnotation], want.message)
			assert.NotContains(t, sub.Annotations[v1alpha1.MessageAnnotation], "forged")
			assert.Equal(t, pkg+".v1.0.0", sub.Annotations[v1alpha1.BundleAnnotation])
			assert.Equal(t, "storage", sub.Annotations["example.test/owner"])
			assert.Equal(t, s.sub(pkg).Spec, sub.Spec)
		})
	}
}

func TestTheVerdictIsTheWorstClass(t *testing.T) {
	t.Parallel()
	s := shared(t).bareSpace(t, v1alpha1.ModeAudit)
	sub := s.sub("broken")
	s.expect(sub, brokenFinding, "OperatorGroupMissing=Waiting")
	s.create(sub)
	assert.Equal(t, "broken", sub.Annotations[v1alpha1.VerdictAnnotation])
	assert.Equal(t, "ImageNotFound,OperatorGroupMissing", sub.Annotations[v1alpha1.FindingsAnnotation])
	assert.Contains(t, sub.Annotations[v1alpha1.MessageAnnotation], "broken/operator")
}

func TestAnnotationsAreRestoredAndStable(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeWarn)
	s.expect(s.sub("broken"), brokenFinding)
	s.create(s.sub("broken"))
	sub := s.awaitVerdict("broken", "broken", "ImageNotFound")
	want := maps.Clone(sub.Annotations)

	for _, patch := range []string{
		`{"metadata": {"annotations": {"subgate.io/verdict": "pass", "subgate.io/findings": null}}}`,
		`{"metadata": {"annotations": {"subgate.io/bundle": "good.v1.0.0"}}}`,
		`{"metadata": {"annotations": null}}`,
		`{"metadata": {"labels": {"team": "storage"}}}`,
		`{"spec": {"installPlanApproval": "Automatic"}}`,
	} {
		require.NoError(t, s.patch(sub, patch).Err)
		assert.Equal(t, want, s.stored("broken").Annotations, patch)
	}

	require.NoError(t, retry.RetryOnConflict(retry.DefaultRetry, func() error {
		sub = s.stored("broken")
		version := sub.ResourceVersion
		sub.Annotations = nil
		err := s.actor.Update(s.ctx, sub).Err
		assert.Equal(t, version, sub.ResourceVersion, "a write that only drops the annotations changes nothing")
		return err
	}))
}

func TestAnnotationsFollowARepair(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeWarn)
	s.expect(s.sub("good"))
	sub := onChannel(s.sub("good"), "stabel")
	s.create(sub)
	require.Equal(t, "ChannelNotFound", sub.Annotations[v1alpha1.FindingsAnnotation])

	repaired := named(s.sub("good"), sub.Name)
	require.NoError(t, s.patch(repaired, `{"spec": {"channel": "fast"}}`).Err)
	assert.Equal(t, map[string]string{v1alpha1.VerdictAnnotation: "pass", v1alpha1.BundleAnnotation: "good.v1.1.0"}, repaired.Annotations)
}
