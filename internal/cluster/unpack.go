package cluster

import (
	"context"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
)

// UnpackJobs lists OLM's attempts to unpack a bundle image, which run in the catalog's namespace.
func UnpackJobs(ctx context.Context, r client.Reader, namespace, image string) ([]batchv1.Job, error) {
	name := facts.UnpackName(image)
	var list batchv1.JobList
	if cached := indexed(r, &list); cached != nil {
		err := cached.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{indexField: name})
		return list.Items, err
	}
	if err := r.List(ctx, &list, client.InNamespace(namespace), client.MatchingLabels{facts.UnpackLabel: name}); err != nil || len(list.Items) > 0 {
		return list.Items, err
	}
	err := r.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{metav1.ObjectNameField: name})
	return list.Items, err
}

// JobEnd returns the condition with which a Job has completed or failed, or nil while it runs.
func JobEnd(job *batchv1.Job) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

// IsUnpackJob goes by the name of a Job's first init container, which has been the same in every OLM.
func IsUnpackJob(job *batchv1.Job) bool {
	init := job.Spec.Template.Spec.InitContainers
	return len(init) > 0 && init[0].Name == "util"
}

// JobFailed reports whether a Job has ended in failure.
func JobFailed(job *batchv1.Job) bool {
	end := JobEnd(job)
	return end != nil && end.Type == batchv1.JobFailed
}

// unpackedImage returns the bundle image of an unpack Job, and "" for any other Job.
func unpackedImage(job *batchv1.Job) string {
	if init := job.Spec.Template.Spec.InitContainers; IsUnpackJob(job) && len(init) > 1 {
		return init[1].Image
	}
	return ""
}

// trimJob keeps of an unpack Job its images and what decides whether OLM reuses it, and of any other the name.
func trimJob(job *batchv1.Job) {
	kept := batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: job.Name, Namespace: job.Namespace, ResourceVersion: job.ResourceVersion}}
	if pod := &job.Spec.Template.Spec; IsUnpackJob(job) {
		kept.Labels, kept.CreationTimestamp, kept.DeletionTimestamp = job.Labels, job.CreationTimestamp, job.DeletionTimestamp
		kept.Spec.ActiveDeadlineSeconds, kept.Spec.TTLSecondsAfterFinished = job.Spec.ActiveDeadlineSeconds, job.Spec.TTLSecondsAfterFinished
		kept.Spec.Template.Spec = corev1.PodSpec{
			ImagePullSecrets: pod.ImagePullSecrets,
			InitContainers:   onlyImages(pod.InitContainers),
		}
		kept.Status.Conditions, kept.Status.Active, kept.Status.Succeeded = job.Status.Conditions, job.Status.Active, job.Status.Succeeded
	}
	*job = kept
}
