package review

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/images"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

// reword adds to the findings what only the command line knows about the catalogs.
func (r *Review) reword(sub *operators.Subscription, outcome engine.Report) []checks.Finding {
	findings := slices.Clone(outcome.Findings)
	if r.Cluster == nil {
		for i := range findings {
			f := &findings[i]
			allowForOtherCatalogs(f, sourceOf(sub))
			if named := sourceOf(sub).Namespace; f.Code == checks.CatalogNotVisible && r.globalIsGuessed && named != "" && named != r.global {
				f.Class, f.Fix = checks.Unverified, "the global namespace was guessed from the other Subscriptions; set --catalog-namespace to be sure"
			}
		}
	}
	for _, visible := range outcome.Facts.Catalogs.Value {
		catalog := r.local[visible.Key()]
		if catalog == nil || !errors.Is(catalog.err, images.ErrNotFound) || r.policy.Spec().Images.NotFoundIsUnverified {
			continue
		}
		findings = slices.DeleteFunc(findings, func(f checks.Finding) bool {
			return f.Code == checks.CatalogUnreachable && strings.Contains(f.Summary, " "+visible.Key().String()+" ")
		})
		findings = slices.Insert(findings, 0, catalogImageNotFound(catalog.source, sourceOf(sub)))
	}
	return findings
}

// allowForOtherCatalogs is for a run with no cluster, which may have catalogs that nobody mentioned.
func allowForOtherCatalogs(f *checks.Finding, source client.ObjectKey) {
	const searched = "Only the catalogs in the manifests and those given with --catalog were searched."
	switch {
	case f.Code == checks.CatalogNotFound:
		f.Summary = text.Line(fmt.Sprintf("catalog %s is neither in the manifests nor given with --catalog", source))
		f.Fix = text.Line(strings.Replace(f.Fix, "create it", fmt.Sprintf("add --catalog %s=IMAGE|DIR", source.Name), 1))
	case f.Code == checks.PackageNotFound && source.Name == "":
		f.Class, f.Detail = checks.Waiting, searched
	case f.Code == checks.DependencyUnsatisfied:
		f.Detail = searched + " " + f.Detail
	}
}

// catalogImageNotFound says more than "could not be queried": a 404 proves that the catalog's pod will never start.
func catalogImageNotFound(catalog *operators.CatalogSource, subscribed client.ObjectKey) checks.Finding {
	key := client.ObjectKeyFromObject(catalog)
	f := checks.Finding{
		Code: checks.CatalogUnhealthy, Class: checks.Broken,
		Summary: text.Line(fmt.Sprintf("catalog %s will never be READY: its image %s is not in the registry", key, catalog.Spec.Image)),
		Fix:     "correct the CatalogSource's spec.image, or push or mirror that image",
	}
	if subscribed != key && subscribed.Name != "" {
		f.Code, f.Summary = checks.OtherCatalogUnhealthy, "unrelated "+f.Summary+", and that blocks every install that can see it"
	}
	return f
}
