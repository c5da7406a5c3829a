package engine

import (
	"context"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images"
)

// WeighNotFound holds a 404 against what kubelets report of the pods that need the image. If they have said nothing, contradiction may give a doubt.
func WeighNotFound(b *facts.Bundle, image *facts.Image, pulls cluster.Pulls, contradiction func() string) {
	switch {
	case pulls.Failing.Has(image.Reference):
		// A node bears the 404 out.
	case pulls.Pulled.Has(image.Reference) && image.Role == facts.OperatorImage && b.Begun:
		image.TakeAnswer(facts.Known(facts.ImagePullable))
	case image.OnNode || image.Doubt != "":
	case pulls.Pulled.Has(image.Reference):
		image.Doubt = "a pod here has pulled it"
	default:
		image.Doubt = contradiction()
	}
}

// LacksToo reports whether the image's registry also answers 404 for a witness, which is an image that the cluster runs.
func (g *Gathering) LacksToo(ctx context.Context, origin facts.Origin, witness string, image *facts.Image) bool {
	return images.SameRegistry(witness, image.Reference) && g.Pulls.CheckCatalogImage(ctx, origin, witness).Status == facts.ImageMissing
}

// InstalledContradicts says why nodes may have another source for the image's registry, going by the installed version. It returns "" if they may not.
func (g *Gathering) InstalledContradicts(ctx context.Context, image *facts.Image, installed *operators.ClusterServiceVersion) string {
	if installed == nil || !facts.HasSucceeded(installed) {
		return ""
	}
	for _, deployment := range installed.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
		for _, container := range deployment.Spec.Template.Spec.Containers {
			// A tenant can write a CSV, so its images are looked up like those of the tenant's own catalog.
			if g.LacksToo(ctx, g.Subscriber, container.Image, image) {
				return "the installed version runs an image that is not there either, so nodes may have a mirror"
			}
		}
	}
	return ""
}
