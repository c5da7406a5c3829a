package images

import (
	"fmt"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-lifecycle-manager/pkg/controller/operators/olm/overrides/inject"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

const (
	maxImages          = 512
	maxDeployments     = 64
	relatedImagePrefix = "RELATED_IMAGE_"
)

// use is one pull of one image.
type use struct {
	reference string
	role      facts.Role
	// pod is the operator's, with spec.config applied. It is nil for the other roles.
	pod        *corev1.PodSpec
	pullPolicy corev1.PullPolicy
	// override marks a reference from the Subscription, which a tenant may have written whoever owns the catalog.
	override bool
}

// workload is what a CSV runs and names.
type workload struct {
	// pods are by deployment name.
	pods map[string]*corev1.PodSpec
	uses []use
	gaps []string
}

// newWorkload lists the images of csv's deployments, then the other related images of csv and of the catalog's copy.
func newWorkload(b *facts.Bundle, csv *operators.ClusterServiceVersion, config *operators.SubscriptionConfig) workload {
	w := workload{pods: map[string]*corev1.PodSpec{}}
	if csv == nil {
		return w
	}
	deployments := csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs
	if len(deployments) > maxDeployments {
		w.gaps = append(w.gaps, fmt.Sprintf("bundle %s has more deployments than the limit of %d, so the rest were not checked", b.Name, maxDeployments))
		deployments = deployments[:maxDeployments]
	}
	var containers []corev1.Container
	related := slices.Clone(csv.Spec.RelatedImages)
	seen := map[string]bool{identity(b.Image): true}
	add := func(u use) {
		if id := identity(u.reference); len(w.uses) <= maxImages && (u.pod != nil || !seen[id]) {
			seen[id] = true
			w.uses = append(w.uses, u)
		}
	}
	for i := range deployments {
		pod := configured(&deployments[i].Spec.Template.Spec, config)
		containers = append(containers, pod.Containers...)
		// A deployment with no replicas is available at once. Its images matter only later, as operands do.
		scaledDown := ptr.Deref(deployments[i].Spec.Replicas, 1) == 0
		if !scaledDown {
			w.pods[deployments[i].Name] = pod
		}
		for _, c := range slices.Concat(pod.Containers, pod.InitContainers) {
			if scaledDown {
				related = append(related, operators.RelatedImage{Image: c.Image})
			} else {
				add(use{reference: c.Image, role: facts.OperatorImage, pod: pod, pullPolicy: c.ImagePullPolicy})
			}
		}
	}

	if b.Listed != nil && b.Listed != csv {
		related = append(related, b.Listed.Spec.RelatedImages...)
	}
	overrides := imageOverrides(config)
	for _, override := range overrides {
		if override.ValueFrom != nil || strings.Contains(override.Value, "$(") {
			w.gaps = append(w.gaps, fmt.Sprintf("%s in spec.config.env takes its value from elsewhere, so that image was not checked", text.Truncate(override.Name, 100)))
		} else if value := strings.TrimSpace(override.Value); value != "" {
			add(use{reference: value, role: facts.OperandImage, override: true})
		}
	}
	for id := range replaced(overrides, containers, related) {
		seen[id] = true
	}
	for _, image := range related {
		if value := strings.TrimSpace(image.Image); value != "" {
			add(use{reference: value, role: facts.OperandImage})
		}
	}
	if len(w.uses) > maxImages {
		w.gaps = append(w.gaps, fmt.Sprintf("bundle %s names more images than the limit of %d, so the rest were not checked", b.Name, maxImages))
		w.uses = w.uses[:maxImages]
	}
	return w
}

// configured returns the pod with spec.config's placement, put there by OLM's own code.
func configured(pod *corev1.PodSpec, config *operators.SubscriptionConfig) *corev1.PodSpec {
	if config == nil {
		return pod
	}
	pod = pod.DeepCopy()
	// Both fail only on a nil pod.
	_ = inject.InjectNodeSelectorIntoDeployment(pod, config.NodeSelector)
	_ = inject.OverrideDeploymentAffinity(pod, config.Affinity)
	return pod
}

// imageOverrides returns the RELATED_IMAGE_ variables. Of two with one name, the last counts.
func imageOverrides(config *operators.SubscriptionConfig) (overrides []corev1.EnvVar) {
	if config == nil {
		return nil
	}
	seen := map[string]bool{}
	for _, variable := range slices.Backward(config.Env) {
		if strings.HasPrefix(variable.Name, relatedImagePrefix) && !seen[variable.Name] {
			seen[variable.Name] = true
			overrides = append(overrides, variable)
		}
	}
	slices.Reverse(overrides)
	return overrides
}

// replaced returns the identities of the images that the operator will no longer be told of.
func replaced(overrides []corev1.EnvVar, containers []corev1.Container, related []operators.RelatedImage) map[string]bool {
	if len(overrides) == 0 {
		return nil
	}
	overridden := map[string]bool{}
	for _, override := range overrides {
		overridden[override.Name] = true
	}
	gone := map[string]bool{}
	for _, image := range related {
		// operator-sdk derives a related image's name from its variable's.
		if overridden[relatedImagePrefix+strings.ToUpper(strings.ReplaceAll(image.Name, "-", "_"))] {
			gone[identity(image.Image)] = true
		}
	}
	var kept []string
	for _, container := range containers {
		for _, variable := range container.Env {
			if overridden[variable.Name] {
				gone[identity(variable.Value)] = true
			} else {
				kept = append(kept, identity(variable.Value))
			}
		}
	}
	for _, id := range kept {
		delete(gone, id)
	}
	return gone
}
