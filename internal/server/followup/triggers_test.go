package followup

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func TestOnlyAPodsStateWakesTheController(t *testing.T) {
	before := &corev1.Pod{Status: corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}}
	after := before.DeepCopy()
	after.ResourceVersion, after.Annotations, after.Labels = "2", map[string]string{"note": "x"}, map[string]string{"team": "x"}
	assert.True(t, samePod(before, after))
	after.Status.Conditions[0].Status = corev1.ConditionFalse
	assert.False(t, samePod(before, after))
}
