// Package workload works out the pods that an operator will run, what they need, and whether Kubernetes will admit and schedule them. It does no I/O.
package workload

import (
	"cmp"
	"iter"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/install"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/operators/olm/overrides/inject"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/subgate/subgate/internal/facts"
)

// MaxDeployments is how many of a CSV's deployments are looked at.
const MaxDeployments = 64

// Build returns a CSV's Deployments, with certificates and spec.config put there by OLM's own code. csv and config may be nil.
func Build(csv *operators.ClusterServiceVersion, config *operators.SubscriptionConfig) []facts.Workload {
	if csv == nil {
		return nil
	}
	specs := csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs
	workloads := make([]facts.Workload, min(len(specs), MaxDeployments))
	for i := range workloads {
		workloads[i] = facts.Workload{Name: specs[i].Name, Labels: specs[i].Label, DeploymentSpec: specs[i].Spec}
		if secret := CertificateSecret(csv, specs[i].Name); secret != "" {
			workloads[i].DeploymentSpec = *specs[i].Spec.DeepCopy()
			install.AddDefaultCertVolumeAndVolumeMounts(&workloads[i].DeploymentSpec, secret)
		}
		if config != nil {
			workloads[i].DeploymentSpec = configured(&workloads[i].DeploymentSpec, config.DeepCopy())
		}
	}
	return workloads
}

// CertificateSecret names the Secret that OLM makes for a deployment that serves a webhook or an API. It is empty for any other.
func CertificateSecret(csv *operators.ClusterServiceVersion, deployment string) string {
	if slices.ContainsFunc(csv.Spec.WebhookDefinitions, func(w operators.WebhookDescription) bool { return w.DeploymentName == deployment }) ||
		slices.ContainsFunc(csv.Spec.APIServiceDefinitions.Owned, func(a operators.APIServiceDescription) bool { return a.DeploymentName == deployment }) {
		return install.SecretName(install.ServiceName(deployment))
	}
	return ""
}

// Account returns the service account that a pod runs as.
func Account(pod *corev1.PodSpec) string {
	return cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, "default")
}

// Containers yields a pod's containers and then its init containers, each with its path in the pod's spec.
func Containers(pod *corev1.PodSpec, root *field.Path) iter.Seq2[*field.Path, *corev1.Container] {
	return func(yield func(*field.Path, *corev1.Container) bool) {
		for i := range pod.Containers {
			if !yield(root.Child("containers").Index(i), &pod.Containers[i]) {
				return
			}
		}
		for i := range pod.InitContainers {
			if !yield(root.Child("initContainers").Index(i), &pod.InitContainers[i]) {
				return
			}
		}
	}
}

// HasConfig reports whether a stored pod template holds all that the config would put there. The API server's defaults make no difference.
func HasConfig(pod *corev1.PodSpec, config *operators.SubscriptionConfig) bool {
	wanted := configured(&appsv1.DeploymentSpec{Template: corev1.PodTemplateSpec{Spec: *pod}}, config.DeepCopy()).Template.Spec
	return equality.Semantic.DeepDerivative(wanted, *pod)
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
