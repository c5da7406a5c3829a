package workload

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/facts"
)

// The real-cluster suite has the troubles that a minute or two bring about. These are those that take longer.
func TestWhatTimeMakesOfATrouble(t *testing.T) {
	now := time.Now()
	ago := func(d time.Duration) metav1.Time { return metav1.NewTime(now.Add(-d)) }
	// restarted is a container whose last run took ran, and that has been up again since.
	restarted := func(restarts int32, ran, since time.Duration) corev1.PodStatus {
		return corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{
			Name: "manager", Ready: true, RestartCount: restarts,
			State:                corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: ago(since)}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, StartedAt: ago(since + ran), FinishedAt: ago(since)}},
		}}}
	}
	unscheduled := func(since time.Duration) corev1.PodStatus {
		return corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: "Unschedulable", LastTransitionTime: ago(since)}}}
	}
	const none, waiting, proven = "none", "waiting", "proven"
	for name, c := range map[string]struct {
		status   corev1.PodStatus
		draining bool
		want     string
	}{
		"two restarts":                   {restarted(2, time.Second, time.Second), false, none},
		"the third":                      {restarted(3, time.Second, time.Second), false, proven},
		"it crashes every eight minutes": {restarted(3, 8*time.Minute, 7*time.Minute), false, proven},
		"it has outlived its crashes":    {restarted(9, time.Second, time.Minute), false, none},
		"it loses its lease once a day":  {restarted(90, 24*time.Hour, time.Second), false, none},
		"the scheduler has just begun":   {unscheduled(10 * time.Second), false, none},
		"an autoscaler may be at work":   {unscheduled(2 * time.Minute), false, waiting},
		"OLM has given up":               {unscheduled(6 * time.Minute), false, proven},
		"a node is drained":              {unscheduled(10 * time.Minute), true, none},
		"and does not come back":         {unscheduled(time.Hour), true, proven},
	} {
		pod := corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "manager"}}}, Status: c.status}
		got := none
		if trouble := TroubleOf(&facts.Rollout{Pods: []corev1.Pod{pod}, Draining: c.draining}, now); trouble.Proven {
			got = proven
		} else if trouble.What != "" {
			got = waiting
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestMoreMemoryTakesNothingFromAnotherContainer(t *testing.T) {
	limited := func(cpu, memory string) corev1.Container {
		return corev1.Container{Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{"cpu": resource.MustParse(cpu), "memory": resource.MustParse(memory)}}}
	}
	pod := &corev1.PodSpec{Containers: []corev1.Container{limited("100m", "24Mi"), limited("2", "64Mi")}}
	more := MoreMemory(pod, &pod.Containers[0])
	assert.Equal(t, "96Mi", more.Limits.Memory().String())
	assert.Equal(t, "2", more.Limits.Cpu().String())
}
