package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

// chooseSource picks the catalog that an OperatorPolicy leaves open, as its controller would.
// It changes the set's own object, so that its neighbours see it that way too.
func (r *Runner) chooseSource(ctx context.Context, sub *operators.Subscription) {
	applied, current, err := r.view.Applied(ctx, sub)
	if err != nil {
		return
	}
	wanted := facts.SourceOf(applied.(*operators.Subscription))
	if current != nil && wanted.Name != "" && wanted.Namespace != "" {
		return
	}
	sub.Spec.CatalogSource, sub.Spec.CatalogSourceNamespace = "", ""
	var chosen *operators.CatalogSource
	for _, c := range r.ask(ctx, sub.DeepCopy(), true).Facts.Catalogs.Value {
		fits := cmp.Or(wanted.Name, c.Source.Name) == c.Source.Name && cmp.Or(wanted.Namespace, c.Source.Namespace) == c.Source.Namespace
		serves := wanted.Name != "" || slices.Contains(c.Packages.Value, sub.Spec.Package)
		if fits && serves && (chosen == nil || c.Source.Spec.Priority > chosen.Spec.Priority) {
			chosen = c.Source
		}
	}
	if chosen != nil {
		sub.Spec.CatalogSource, sub.Spec.CatalogSourceNamespace = chosen.Name, chosen.Namespace
	} else if wanted.Name != "" {
		sub.Spec.CatalogSource, sub.Spec.CatalogSourceNamespace = wanted.Name, cmp.Or(r.global, sub.Namespace)
	}
}

// unapprovedVersion finds a first install whose plan an OperatorPolicy will never approve. For an upgrade, that is what the list is for.
func unapprovedVersion(s subject, outcome engine.Report) []checks.Finding {
	bundles := outcome.Facts.Bundles
	if len(s.source.Versions) == 0 || s.order().Installed != "" || len(bundles) == 0 || slices.Contains(s.source.Versions, bundles[0].Name) {
		return nil
	}
	f := checks.Finding{
		Code: checks.VersionNotApproved, Class: checks.Broken, Bundle: bundles[0].Name, Fix: "add it to spec.versions, or set spec.subscription.startingCSV",
		Summary: text.Line(fmt.Sprintf("OLM picks %s, and the OperatorPolicy approves only %s", bundles[0].Name, text.Truncate(text.List(s.source.Versions, 3), 200))),
	}
	// The policy's controller, or another catalog, may choose otherwise.
	if s.order().Target.Channel == "" || !bundles[0].FirstChoice || len(outcome.Facts.Doubts.RollingCatalogs) > 0 {
		f.Class = checks.Waiting
	}
	return []checks.Finding{f}
}
