package olmv0

import (
	"testing"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/facts"
)

func TestAFinishedUnpackJobIsFollowed(t *testing.T) {
	const broken, waiting = "BundleUnpackFailed=Broken", "BundleUnpackFailed=Waiting"
	type setUp struct {
		job     *batchv1.Job
		catalog *operators.CatalogSource
		group   *operatorsv1.OperatorGroup
	}
	complete := func(s setUp) { s.job.Status.Conditions[0].Type = batchv1.JobComplete }
	for name, c := range map[string]struct {
		change    func(setUp)
		imageGone bool
		want      []string
	}{
		"failed":                               {func(setUp) {}, false, []string{broken}},
		"failed, from before Jobs had a label": {func(s setUp) { s.job.Labels = nil }, false, []string{broken}},
		"failed, and the image is still gone":  {func(setUp) {}, true, []string{"ImageNotFound=Broken"}},
		"failed, and it expires":               {func(s setUp) { s.job.Spec.TTLSecondsAfterFinished = new(int32(300)) }, false, []string{waiting}},
		"failed, and the group retries":        {func(s setUp) { s.group.Annotations = map[string]string{facts.UnpackRetryAnnotation: "1m"} }, false, []string{waiting}},
		"failed under an older OLM":            {func(s setUp) { s.job.Spec.Template.Spec.InitContainers[0].Image = "olm:old" }, false, []string{waiting}},
		"failed with another timeout":          {func(s setUp) { s.group.Annotations = map[string]string{facts.UnpackTimeoutAnnotation: "1h"} }, false, nil},
		"failed without the new secret":        {func(s setUp) { s.catalog.Spec.Secrets = []string{"pull"} }, false, nil},
		"running":                              {func(s setUp) { s.job.Status.Conditions = nil }, false, nil},
		"complete":                             {complete, false, nil},
		"complete, and the image has gone":     {complete, true, []string{"CheckIncomplete=Unverified", "ImageNotFound=Advisory"}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBed(t)
			image := b.content.Bundle("app.v1.0.0").Image
			if c.imageGone {
				b.missing = []string{image}
			}
			s := setUp{&batchv1.Job{}, b.catalog("READY"), group("group")}
			s.job.ObjectMeta = metav1.ObjectMeta{Namespace: "olm", Name: facts.UnpackName(image), Labels: map[string]string{facts.UnpackLabel: facts.UnpackName(image)}}
			s.job.Spec.ActiveDeadlineSeconds, s.job.Spec.Template.Spec.InitContainers = new(int64(600)), []corev1.Container{{Name: "util", Image: "olm:now"}}
			s.job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, Reason: "DeadlineExceeded"}}
			c.change(s)
			olm := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "olm", Name: "catalog-operator", Labels: map[string]string{"app": "catalog-operator"}}}
			olm.Spec.Template.Spec.Containers = []corev1.Container{{Args: []string{"--util-image", "olm:now"}}}
			b.put(s.job, s.catalog, s.group, olm)
			b.expect(request(subscription("app")), c.want...)
		})
	}
}
