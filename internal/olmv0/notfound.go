package olmv0

import (
	"context"
	"slices"
	"sync"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
)

// weighNotFound holds each 404 that OLM would stall on against what the cluster runs. Nodes may pull through a mirror
// that no object names, so a 404 is no proof where the cluster contradicts it.
func (g *gathering) weighNotFound(ctx context.Context) {
	s := g.Snapshot
	operatorPulls := sync.OnceValue(func() cluster.Pulls {
		// Before OLM has created a CSV there is little to see, and an install that is stuck would list pods at every look.
		if len(s.CSVs.Value) == 0 && g.Request.Freshness == engine.Recent {
			return cluster.Pulls{}
		}
		return cluster.PullsOf(ctx, g.Live, client.InNamespace(s.Subject.Namespace))
	})
	for b, image := range s.Images() {
		if !image.NotFound() || image.Role == facts.OperandImage || image.Unpacked {
			continue
		}
		var pulls cluster.Pulls
		if image.Role == facts.OperatorImage {
			pulls = operatorPulls()
		} else if job := b.Unpack.Value; job.HasPod {
			pulls = cluster.PullsOf(ctx, g.Live, client.InNamespace(b.Catalog.Namespace), client.MatchingLabels{batchv1.JobNameLabel: job.Name})
		}
		if image.Role != facts.BundleImage || b.Unpack.Value.Failure == "" {
			engine.WeighNotFound(b, image, pulls, func() string { return g.contradiction(ctx, image, s.Catalog(b.Catalog), b.Installed) })
		}
	}
}

// contradiction says why nodes may have another source for the image's registry, or returns "". Its witnesses are the images that the
// catalog and the installed version run. Any other image on a node may be a stale tag, which says nothing about this install.
func (g *gathering) contradiction(ctx context.Context, image *facts.Image, c *facts.Catalog, installed *operators.ClusterServiceVersion) string {
	if c != nil && runsItsImage(c) && g.LacksToo(ctx, g.OriginOf(ctx, c.Source), c.Source.Spec.Image, image) {
		return "the catalog runs an image that is not there either, so nodes may have a mirror"
	}
	return g.InstalledContradicts(ctx, image, installed)
}

// runsItsImage reports whether a ready pod of the catalog has the image that its spec names.
func runsItsImage(c *facts.Catalog) bool {
	return slices.ContainsFunc(c.Pods.Value, func(pod corev1.Pod) bool {
		return cataloghealth.PodReady(&pod) && slices.ContainsFunc(slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers), func(container corev1.Container) bool {
			return container.Image == c.Source.Spec.Image
		})
	})
}
