package workload

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// Trouble is why a Deployment's pods do not run. The zero value is none.
type Trouble struct {
	// What is a sentence that stays the same for as long as the cause does.
	What string
	// Proven is false while the trouble may still end by itself, as when an autoscaler adds a node.
	Proven bool
	// Pod and Container are where it shows, if in one.
	Pod       *corev1.Pod
	Container *corev1.Container
	// Init says that it is an init container.
	Init bool
	// Crash is how the container last ended, if it ends again and again.
	Crash *corev1.ContainerStateTerminated
}

const (
	// installTimeout is how long OLM itself waits for pods.
	installTimeout = 5 * time.Minute
	// drainTime is how long a pod may wait for a cordoned node.
	drainTime = 15 * time.Minute
	// After a run of this length, the kubelet forgets a container's earlier crashes.
	healthyRun = 10 * time.Minute
)

// TroubleOf returns the firmest lasting trouble of a Deployment. One restart, a rolling update and a drained node are none.
func TroubleOf(r *facts.Rollout, now time.Time) Trouble {
	var troubles []Trouble
	for i := range r.Pods {
		if pod := &r.Pods[i]; pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodFailed {
			troubles = append(append(troubles, unscheduled(r, pod, now), notSetUp(pod, now)), ofContainers(r, pod, now)...)
		}
	}
	if r.Stopped {
		troubles = append(troubles, Trouble{What: "the replicas have been set to zero"})
	}
	if r.Refusal != "" {
		troubles = append(troubles, lasting("its pods are refused: "+text.Truncate(r.Refusal, 200), now.Sub(r.RefusedSince)))
	}
	var firmest Trouble
	for _, t := range troubles {
		if t.What != "" && (firmest.What == "" || (t.Proven && !firmest.Proven)) {
			firmest = t
		}
	}
	return firmest
}

// lasting returns a trouble that time may end: none at first, and proven once OLM has given up too.
func lasting(what string, age time.Duration) Trouble {
	if age < facts.Lasting {
		return Trouble{}
	}
	return Trouble{What: what, Proven: age > installTimeout}
}

func unscheduled(r *facts.Rollout, pod *corev1.Pod, now time.Time) (t Trouble) {
	c := conditionOf(pod, corev1.PodScheduled)
	age := now.Sub(c.LastTransitionTime.Time)
	if c.Status == corev1.ConditionFalse && (!r.Draining || age > drainTime) {
		// What follows the first sentence is about preemption.
		why, _, _ := strings.Cut(cmp.Or(c.Message, c.Reason), ". ")
		t = lasting("its pod cannot be scheduled: "+text.Truncate(why, 200), age)
		t.Pod = pod
	}
	return t
}

// notSetUp finds a pod that the kubelet has not got as far as any container with. A disk or a large image may take a minute.
func notSetUp(pod *corev1.Pod, now time.Time) Trouble {
	if c := conditionOf(pod, corev1.PodReadyToStartContainers); c.Status == corev1.ConditionFalse {
		return lasting("its pod has not started, as when a volume cannot be mounted", now.Sub(c.LastTransitionTime.Time)-time.Minute)
	}
	return Trouble{}
}

func conditionOf(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	if at := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); at >= 0 {
		return pod.Status.Conditions[at]
	}
	return corev1.PodCondition{}
}

func ofContainers(r *facts.Rollout, pod *corev1.Pod, now time.Time) (troubles []Trouble) {
	statuses := slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
	for i, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		at := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == container.Name })
		runsOnce := i < len(pod.Spec.InitContainers) && container.RestartPolicy == nil
		if at < 0 || (runsOnce && hasDoneItsWork(&statuses[at])) {
			continue
		}
		t := ofContainer(&container, &statuses[at], pod, now)
		if t.Crash != nil {
			t.What = howItEnds(&container, t.Crash, r.FailedProbes[container.Name])
		}
		if t.What == "" {
			continue
		}
		kind := "container"
		t.Init = i < len(pod.Spec.InitContainers)
		if runsOnce {
			kind = "init container"
		}
		t.What, t.Pod, t.Container = fmt.Sprintf("%s %q %s", kind, container.Name, t.What), pod, &container
		troubles = append(troubles, t)
	}
	return troubles
}

// hasDoneItsWork reports whether a container's last run ended well. An init container runs again after each reboot of its node.
func hasDoneItsWork(status *corev1.ContainerStatus) bool {
	last := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
	return last != nil && last.ExitCode == 0
}

func ofContainer(c *corev1.Container, status *corev1.ContainerStatus, pod *corev1.Pod, now time.Time) Trouble {
	waiting := ptr.Deref(status.State.Waiting, corev1.ContainerStateWaiting{})
	unready := now.Sub(conditionOf(pod, corev1.PodReady).LastTransitionTime.Time)
	switch waiting.Reason {
	case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
		// The kubelet's message may quote a registry.
		return lasting("cannot pull "+text.Truncate(c.Image, 200), unready)
	case "CreateContainerConfigError", "CreateContainerError":
		return lasting("cannot be created: "+text.Truncate(waiting.Message, 200), unready)
	}
	if crash := CrashOf(status, now); crash != nil {
		return Trouble{Proven: true, Crash: crash}
	}
	probe, kind := c.ReadinessProbe, "readiness"
	if !ptr.Deref(status.Started, true) {
		probe, kind = c.StartupProbe, "startup"
	}
	if running := status.State.Running; running != nil && !status.Ready && probe != nil {
		allowed := time.Duration(probe.InitialDelaySeconds+probe.FailureThreshold*probe.PeriodSeconds) * time.Second
		return lasting("fails its "+kind+" probe", min(unready, now.Sub(running.StartedAt.Time)-allowed))
	}
	return Trouble{}
}

// CrashOf returns how a container last ended, if it has ended three times and has not outlived that.
func CrashOf(status *corev1.ContainerStatus, now time.Time) *corev1.ContainerStateTerminated {
	last, running, ends := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated), status.State.Running, status.RestartCount
	if running == nil {
		ends++
	}
	if last == nil || ends < 3 {
		return nil
	}
	var ran time.Duration
	// A container that could not be started has the time zero.
	if last.StartedAt.Unix() > 0 {
		ran = last.FinishedAt.Sub(last.StartedAt.Time)
	}
	if ran > healthyRun || (running != nil && now.Sub(running.StartedAt.Time) > 2*ran+facts.Lasting) {
		return nil
	}
	return last
}

// OutOfMemory reports whether the kernel has killed the container for its memory.
func (t Trouble) OutOfMemory() bool { return t.Crash != nil && t.Crash.Reason == "OOMKilled" }

func howItEnds(c *corev1.Container, crash *corev1.ContainerStateTerminated, failedProbe string) string {
	switch limit := c.Resources.Limits.Memory(); {
	case crash.Reason == "OOMKilled" && limit.IsZero():
		return "keeps being OOMKilled, with no memory limit"
	case crash.Reason == "OOMKilled":
		return "keeps being OOMKilled at its memory limit of " + limit.String()
	case crash.Reason == "StartError":
		return "cannot be started: " + text.Truncate(crash.Message, 200)
	case failedProbe != "":
		return "keeps being restarted, as it fails its " + failedProbe + " probe"
	}
	return fmt.Sprintf("keeps exiting with code %d", crash.ExitCode)
}

// MoreMemory returns the spec.config.resources that give a container four times its memory limit. OLM gives them to every container of the pod,
// so they take nothing from the others either.
func MoreMemory(pod *corev1.PodSpec, c *corev1.Container) corev1.ResourceRequirements {
	more := *c.Resources.DeepCopy()
	more.Limits[corev1.ResourceMemory] = *resource.NewQuantity(4*c.Resources.Limits.Memory().Value(), resource.BinarySI)
	for _, other := range pod.Containers {
		more.Limits = quota.Mask(quota.Max(more.Limits, other.Resources.Limits), quota.ResourceNames(more.Limits))
	}
	return more
}
