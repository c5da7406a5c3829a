package images

import (
	"fmt"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/workload"
)

const (
	maxImages          = 512
	relatedImagePrefix = "RELATED_IMAGE_"
)

// use is one pull of one image.
type use struct {
	reference string
	role      facts.Role
	// pod is the operator's, with spec.config applied. It is nil for the other roles.
	pod        *corev1.PodSpec
	pullPolicy corev1.PullPolicy
	// nonRoot says that the container runs as the image's user, and that the kubelet refuses root.
	nonRoot bool
	// override marks a reference from the Subscription, which a tenant may have written whoever owns the catalog.
	override bool
}

// imageList is what a bundle runs and names.
type imageList struct {
	// pods are those that will run.
	pods      []*corev1.PodSpec
	uses      []use
	omissions []string
	// seen holds the identities of the images that need no further entry as an operand.
	seen map[string]bool
}

func (w *imageList) add(u use) {
	if id := identity(u.reference); len(w.uses) <= maxImages && (u.pod != nil || !w.seen[id]) {
		w.seen[id] = true
		w.uses = append(w.uses, u)
	}
}

func (w *imageList) addOperand(reference string, override bool) {
	if reference := strings.TrimSpace(reference); reference != "" {
		w.add(use{reference: reference, role: facts.OperandImage, override: override})
	}
}

// ownContainers returns the CSV's containers without spec.config, since only they show what that replaces.
func ownContainers(csv *operators.ClusterServiceVersion) (containers []corev1.Container) {
	for _, deployment := range csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
		containers = append(containers, deployment.Spec.Template.Spec.Containers...)
	}
	return containers
}

// listImages lists the images of the bundle's workloads, then the other related images of csv and of the catalog's copy.
func listImages(b *facts.Bundle, csv *operators.ClusterServiceVersion) (w imageList) {
	if csv == nil || b.Passing {
		return w
	}
	related := slices.Clone(csv.Spec.RelatedImages)
	w.seen = map[string]bool{identity(b.Image): true}
	for i := range b.Workloads {
		// The images of a deployment with no replicas matter only later, as operands do.
		pod, scaledDown := workload.Place(b.Workloads[i].Pod(), &b.Placement), b.Workloads[i].ScaledDown()
		if !scaledDown {
			w.pods = append(w.pods, pod)
		}
		for _, c := range slices.Concat(pod.Containers, pod.InitContainers) {
			if scaledDown {
				related = append(related, operators.RelatedImage{Image: c.Image})
			} else {
				nonRoot, user := workload.NonRoot(pod, &c)
				w.add(use{reference: c.Image, role: facts.OperatorImage, pod: pod, pullPolicy: c.ImagePullPolicy, nonRoot: nonRoot && user == nil && !b.Placement.OpenShift})
			}
		}
	}

	// Only what would stall OLM is worth asking about a later upgrade.
	if b.Reason == facts.Later {
		return w
	}
	if b.Listed != nil && b.Listed != csv {
		related = append(related, b.Listed.Spec.RelatedImages...)
	}
	overrides := imageOverrides(b.Config)
	for _, override := range overrides {
		if override.ValueFrom != nil || strings.Contains(override.Value, "$(") {
			w.omissions = append(w.omissions, fmt.Sprintf("%s in spec.config.env takes its value from elsewhere, so that image was not checked", text.Truncate(override.Name, 100)))
		} else {
			w.addOperand(override.Value, true)
		}
	}
	for id := range replaced(overrides, ownContainers(csv), related) {
		w.seen[id] = true
	}
	for _, image := range related {
		w.addOperand(image.Image, false)
	}
	if len(w.uses) > maxImages {
		w.omissions = append(w.omissions, fmt.Sprintf("bundle %s names more images than the limit of %d, so the rest were not checked", b.Name, maxImages))
		w.uses = w.uses[:maxImages]
	}
	return w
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
