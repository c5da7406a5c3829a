package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/subgate/subgate/internal/workload"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

const maxPods = 3

// unpackJobs finds the Jobs in the catalog's namespace, where OLM names them after the hash of the bundle image.
// Those of neighbours count too, since one failed unpack holds back the plan for the whole namespace.
func (s *survey) unpackJobs(ctx context.Context, picks []facts.Step) {
	for _, pick := range picks {
		var jobs batchv1.JobList
		if pick.Image == "" || !s.list(ctx, "the unpack Job of "+pick.Name, &jobs, client.InNamespace(pick.Catalog.Namespace)) {
			continue
		}
		name := facts.UnpackName(pick.Image)
		attempts := slices.DeleteFunc(jobs.Items, func(job batchv1.Job) bool { return job.Name != name && job.Labels[facts.UnpackLabel] != name })
		if len(attempts) == 0 {
			continue
		}
		job := slices.MaxFunc(attempts, func(a, b batchv1.Job) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		s.unpackJob(ctx, &job, pick)
	}
}

func (s *survey) unpackJob(ctx context.Context, job *batchv1.Job, pick facts.Step) {
	status, fault := "unpacking "+pick.Name, ""
	for _, c := range job.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			if pick.Reason != facts.ForNeighbour {
				s.add("Job", job, "unpacked "+pick.Name, false)
			}
			return
		case c.Type == batchv1.JobFailed:
			status, fault = "failing to unpack "+pick.Name, joined(c.Reason, c.Message)
			s.suggest("Job", job, "remove the cause, then run: "+s.command("repair"))
		}
	}
	s.add("Job", job, status, fault != "", fault)
	s.pods(ctx, job.Namespace, client.MatchingLabels{"job-name": job.Name})
}

func (s *survey) deployments(ctx context.Context, csv *operators.ClusterServiceVersion) {
	for _, spec := range csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
		s.deployment(ctx, client.ObjectKey{Namespace: csv.Namespace, Name: spec.Name})
	}
}

func (s *survey) deployment(ctx context.Context, key client.ObjectKey) {
	var deployment appsv1.Deployment
	if !s.get(ctx, "Deployment", key, &deployment) {
		return
	}
	status, fault := fmt.Sprintf("%d/%d available", deployment.Status.AvailableReplicas, max(deployment.Status.Replicas, 1)), ""
	for _, c := range deployment.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			status, fault = "unable to make pods", joined(c.Reason, c.Message)
		}
	}
	s.add("Deployment", &deployment, status, fault != "", fault)
	if selector, err := metav1.LabelSelectorAsSelector(deployment.Spec.Selector); err == nil {
		for _, pod := range s.pods(ctx, key.Namespace, client.MatchingLabelsSelector{Selector: selector}) {
			s.crash = cmp.Or(s.crash, crashIn(&pod))
		}
	}
}

// pods adds the newest pods that match, and returns them.
func (s *survey) pods(ctx context.Context, namespace string, selector client.ListOption) []corev1.Pod {
	var pods corev1.PodList
	if !s.list(ctx, "pods in "+namespace, &pods, client.InNamespace(namespace), selector) {
		return nil
	}
	current := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	slices.SortStableFunc(current, func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, pod := range current[:min(len(current), maxPods)] {
		reason, faults := s.podFaults(&pod)
		s.add("Pod", &pod, cmp.Or(reason, string(pod.Status.Phase)), len(faults) > 0, faults...)
	}
	return current
}

func (s *survey) podFaults(pod *corev1.Pod) (reason string, faults []string) {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
			return c.Reason, []string{cmp.Or(c.Message, c.Reason)}
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting, ended := container.State.Waiting, cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
		switch {
		case container.Ready && (container.State.Running == nil || workload.CrashOf(&container, time.Now()) == nil):
		case ended != nil && ended.ExitCode != 0, waiting != nil && waiting.Reason == "CrashLoopBackOff" && ended != nil:
			reason = cmp.Or(reason, "crashing")
			faults = append(faults, joined(fmt.Sprintf("container %s exited with code %d", container.Name, ended.ExitCode), ended.Reason, ended.Message))
			s.suggest("Pod", pod, fmt.Sprintf("read its log: kubectl -n %s logs %s -c %s", text.Quote(pod.Namespace), text.Quote(pod.Name), text.Quote(container.Name)))
		case waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing":
			reason = cmp.Or(reason, "in "+waiting.Reason)
			faults = append(faults, joined("container "+container.Name, cmp.Or(waiting.Message, waiting.Reason)))
		}
	}
	return reason, faults
}
