package cataloghealth

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/internal/facts"
)

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind {
			return c
		}
	}
	return corev1.PodCondition{}
}

// PodReady reports whether the catalog's Service sends queries to the pod.
func PodReady(pod *corev1.Pod) bool {
	return condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

func onlyUnreadyPods(c *facts.Catalog) bool {
	return len(c.Pods.Value) > 0 && !slices.ContainsFunc(c.Pods.Value, func(pod corev1.Pod) bool { return PodReady(&pod) })
}

func podReadyAfter(c *facts.Catalog, t time.Time) bool {
	return slices.ContainsFunc(c.Pods.Value, func(pod corev1.Pod) bool {
		return PodReady(&pod) && condition(&pod, corev1.PodReady).LastTransitionTime.After(t)
	})
}

// podsUnreadySince returns zero unless there are pods and none is ready.
func podsUnreadySince(c *facts.Catalog) (since time.Time) {
	if !onlyUnreadyPods(c) {
		return since
	}
	for i := range c.Pods.Value {
		pod := &c.Pods.Value[i]
		for _, t := range []time.Time{pod.CreationTimestamp.Time, condition(pod, corev1.PodReady).LastTransitionTime.Time} {
			if t.After(since) {
				since = t
			}
		}
	}
	return since
}

// podNeverReady relies on the kubelet writing Ready=False as it accepts a pod: any later transition shows a spell of readiness.
func podNeverReady(pod *corev1.Pod) bool {
	const acceptDelay = 2 * time.Second
	ready := condition(pod, corev1.PodReady)
	return ready.Status != corev1.ConditionTrue &&
		(pod.Status.StartTime == nil || ready.LastTransitionTime.Sub(pod.Status.StartTime.Time) <= acceptDelay)
}

type trouble struct {
	reason, message string
	// failing is set when a pod that OLM means to keep has failed to pull or to run.
	failing, cannotPull bool
	// pulling is set while a pod is being set up and shows no error.
	pulling bool
}

// CannotPull reports whether a pod of the catalog has failed to pull an image.
func CannotPull(c *facts.Catalog) bool { return podTrouble(c, false).cannotPull }

func podTrouble(c *facts.Catalog, specIsYoung bool) trouble {
	if !onlyUnreadyPods(c) {
		return trouble{}
	}
	found := trouble{reason: "its pod is not ready"}
	for i := range c.Pods.Value {
		pod := &c.Pods.Value[i]
		if isOutdated(c, pod) {
			continue
		}
		if scheduled := condition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
			found = trouble{reason: fmt.Sprintf("its pod cannot be scheduled (%s)", scheduled.Reason), message: scheduled.Message}
		}
		// With extractContent, the catalog's image runs as an init container.
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if t := containerTrouble(&status); t.reason != "" {
				// A change of spec may be the repair, and OLM is then about to replace this pod.
				leaving := pod.DeletionTimestamp != nil || (specIsYoung && predatesSpec(c, pod))
				t.failing = t.failing && !leaving
				return t
			}
			found.pulling = found.pulling || (status.State.Waiting != nil && status.RestartCount == 0 &&
				(status.State.Waiting.Reason == "ContainerCreating" || status.State.Waiting.Reason == "PodInitializing"))
		}
	}
	return found
}

func containerTrouble(status *corev1.ContainerStatus) trouble {
	const crashesThatCount = 3
	waiting := status.State.Waiting
	switch {
	case waiting != nil && slices.Contains([]string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}, waiting.Reason):
		throttled := strings.Contains(waiting.Message, "pull QPS exceeded")
		return trouble{reason: fmt.Sprintf("its pod cannot pull %s (%s)", status.Image, waiting.Reason), message: waiting.Message, failing: !throttled, cannotPull: true, pulling: throttled}
	case waiting != nil && waiting.Reason == "CrashLoopBackOff", status.State.Terminated != nil && !status.Ready && status.RestartCount >= crashesThatCount:
		t := trouble{reason: "its pod keeps crashing (CrashLoopBackOff)", failing: true}
		if last := status.LastTerminationState.Terminated; last != nil {
			t.message = strings.TrimSpace(fmt.Sprintf("%s, exit code %d. %s", last.Reason, last.ExitCode, last.Message))
		}
		return t
	}
	return trouble{}
}

func predatesSpec(c *facts.Catalog, pod *corev1.Pod) bool {
	return c.Source.Generation > 1 && !pod.CreationTimestamp.After(specTime(c))
}

// beganAfter reports whether the catalog got its ConfigMap or a new pod after t, and so started afresh.
func beganAfter(c *facts.Catalog, t time.Time) bool {
	return c.ConfigMapCreated.After(t) || slices.ContainsFunc(c.Pods.Value, func(pod corev1.Pod) bool { return pod.CreationTimestamp.After(t) })
}

// mayBeRestarting reports whether a fresh start cannot be ruled out: its signs could not be read, or an edit to the
// ConfigMap, which has no date, has yet to reach the pod.
func mayBeRestarting(c *facts.Catalog) bool {
	return c.Pods.Unreadable() || c.ConfigMap.Unreadable() ||
		(UsesConfigMap(c.Source) && slices.ContainsFunc(c.Pods.Value, func(pod corev1.Pod) bool { return isOutdated(c, &pod) }))
}

// isOutdated reports whether the pod was made from another image or ConfigMap than the spec now gives.
func isOutdated(c *facts.Catalog, pod *corev1.Pod) bool {
	if UsesConfigMap(c.Source) {
		current, known := c.ConfigMap.Get()
		madeFrom := pod.Labels["olm.configMapResourceVersion"]
		return known && madeFrom != "" && madeFrom != current
	}
	// Another webhook may rewrite a pod's image, so a difference counts only in a pod that predates the spec.
	return predatesSpec(c, pod) &&
		!slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(container corev1.Container) bool {
			return container.Image == c.Source.Spec.Image
		})
}

func servesOldContent(c *facts.Catalog, specIsYoung bool) bool {
	if !specIsYoung && !UsesConfigMap(c.Source) {
		return false
	}
	// OLM's READY may be of a pod that has been deleted and still answers. Pods that cannot be read may be either.
	return (specIsYoung && c.Source.Generation > 1 && c.Pods.Unreadable()) || onlyUnreadyPods(c) || slices.ContainsFunc(c.Pods.Value, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || isOutdated(c, &pod)
	})
}
