package runner

import (
	"cmp"
	"context"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/facts"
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

// unjudged is the result for a policy's Subscription that cannot be completed here.
func (r *Runner) unjudged(remark manifest.Remark) Judgement {
	f := checks.Finding{
		Code: checks.CheckIncomplete, Class: checks.Unverified, Summary: "this policy's Subscription was not judged: " + remark.Message,
		Fix: "run kubectl subgate audit on a cluster that the policy has reached",
	}
	fails := r.FailOn.reachedBy(f.Class)
	findings := []report.Finding{{Finding: f, Line: remark.Line, Fails: fails}}
	return Judgement{report.Result{Location: remark.Location, Verdict: checks.Verdict([]checks.Finding{f}), Failed: fails, Findings: findings}, &facts.Snapshot{}}
}
