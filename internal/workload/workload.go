// Package workload works out the pods that an operator will run, and the nodes that may run them. It does no I/O.
package workload

import (
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/operators/olm/overrides/inject"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/subgate/subgate/internal/facts"
)

// MaxDeployments is how many of a CSV's deployments are looked at.
const MaxDeployments = 64

// Build returns a CSV's Deployments, with spec.config put there by OLM's own code. csv and config may be nil.
func Build(csv *operators.ClusterServiceVersion, config *operators.SubscriptionConfig) []facts.Workload {
	if csv == nil {
		return nil
	}
	specs := csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs
	workloads := make([]facts.Workload, min(len(specs), MaxDeployments))
	for i := range workloads {
		workloads[i] = facts.Workload{Name: specs[i].Name, DeploymentSpec: specs[i].Spec}
		if config != nil {
			workloads[i].DeploymentSpec = configured(&specs[i].Spec, config.DeepCopy())
		}
	}
	return workloads
}

func configured(spec *appsv1.DeploymentSpec, config *operators.SubscriptionConfig) appsv1.DeploymentSpec {
	deployment := &appsv1.Deployment{Spec: *spec.DeepCopy()}
	pod := &deployment.Spec.Template.Spec
	// Each of these fails only on a nil argument.
	_ = inject.InjectEnvIntoDeployment(pod, config.Env)
	_ = inject.InjectEnvFromIntoDeployment(pod, config.EnvFrom)
	_ = inject.InjectVolumesIntoDeployment(pod, config.Volumes)
	_ = inject.InjectVolumeMountsIntoDeployment(pod, config.VolumeMounts)
	_ = inject.InjectTolerationsIntoDeployment(pod, config.Tolerations)
	_ = inject.InjectResourcesIntoDeployment(pod, config.Resources)
	_ = inject.InjectNodeSelectorIntoDeployment(pod, config.NodeSelector)
	_ = inject.OverrideDeploymentAffinity(pod, config.Affinity)
	_ = inject.InjectAnnotationsIntoDeployment(deployment, config.Annotations)
	return deployment.Spec
}
