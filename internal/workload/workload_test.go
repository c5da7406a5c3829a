package workload

import (
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestAllOfTheConfigIsAppliedToACopy(t *testing.T) {
	csv := &operators.ClusterServiceVersion{}
	csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs = []operators.StrategyDeploymentSpec{{Name: "app"}}
	csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs[0].Spec.Template.Spec = corev1.PodSpec{
		NodeSelector: map[string]string{"disk": "hdd", "zone": "a"},
		Containers:   []corev1.Container{{Env: []corev1.EnvVar{{Name: "A", Value: "old"}}}},
	}
	config := &operators.SubscriptionConfig{
		NodeSelector: map[string]string{"disk": "ssd"},
		Tolerations:  []corev1.Toleration{{Key: "infra"}},
		Resources:    &corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}},
		Env:          []corev1.EnvVar{{Name: "A", Value: "new"}},
		EnvFrom:      []corev1.EnvFromSource{{Prefix: "B_"}},
		Volumes:      []corev1.Volume{{Name: "data"}},
		VolumeMounts: []corev1.VolumeMount{{Name: "data"}},
		Affinity:     &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{}}},
		Annotations:  map[string]string{"team": "a"},
	}
	original := csv.DeepCopy()

	built := Build(csv, config)[0]
	assert.Equal(t, &corev1.PodSpec{
		NodeSelector: config.NodeSelector, Tolerations: config.Tolerations, Volumes: config.Volumes, Affinity: config.Affinity,
		Containers: []corev1.Container{{Env: config.Env, EnvFrom: config.EnvFrom, VolumeMounts: config.VolumeMounts, Resources: *config.Resources}},
	}, built.Pod())
	assert.Equal(t, config.Annotations, built.Template.Annotations)
	assert.Equal(t, original, csv)
}
