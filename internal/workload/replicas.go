package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/facts"
)

// Needed returns how many pods must be ready for the Deployment to be Available, which is all that OLM waits for.
func Needed(w *facts.Workload) int { return replicas(w) - maxUnavailable(w) }

// Surges reports whether an update must start a new pod before it may stop an old one.
func Surges(w *facts.Workload) bool {
	return w.Strategy.Type != appsv1.RecreateDeploymentStrategyType && replicas(w) > 0 && maxUnavailable(w) == 0
}

func replicas(w *facts.Workload) int { return int(ptr.Deref(w.Replicas, 1)) }

func maxUnavailable(w *facts.Workload) int {
	if w.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return 0
	}
	rolling, byDefault := ptr.Deref(w.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{}), intstr.FromString("25%")
	// A value that does not parse counts as zero. The API server refuses such a Deployment anyway.
	surge, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(rolling.MaxSurge, byDefault), replicas(w), true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(rolling.MaxUnavailable, byDefault), replicas(w), false)
	if surge == 0 {
		unavailable = max(unavailable, 1)
	}
	return min(unavailable, replicas(w))
}
