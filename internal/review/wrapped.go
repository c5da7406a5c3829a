package review

import (
	"cmp"
	"context"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/manifest"
	"github.com/subgate/subgate/internal/report"
	"github.com/subgate/subgate/pkg/checks"
)

// complete fills in a policy's Subscription as Open Cluster Management would: from the live one, else from the catalogs.
// It changes the set's own object, so that its neighbours see it that way too.
func (r *Review) complete(ctx context.Context, object manifest.Object) {
	sub := object.Object.(*operators.Subscription)
	spec := sub.Spec
	if _, current, _ := r.view.Applied(ctx, sub); current != nil {
		live := cmp.Or(current.(*operators.Subscription).Spec, spec)
		spec.Channel, spec.StartingCSV, spec.Config = cmp.Or(spec.Channel, live.Channel), cmp.Or(spec.StartingCSV, live.StartingCSV), cmp.Or(spec.Config, live.Config)
		if spec.CatalogSource == "" || spec.CatalogSource == live.CatalogSource {
			spec.CatalogSource, spec.CatalogSourceNamespace = live.CatalogSource, cmp.Or(spec.CatalogSourceNamespace, live.CatalogSourceNamespace)
		}
	}
	if object.OpenSource && (spec.CatalogSource == "" || spec.CatalogSourceNamespace == "") {
		r.chooseSource(ctx, sub)
	}
}

func (r *Review) chooseSource(ctx context.Context, sub *operators.Subscription) {
	wanted := sourceOf(sub)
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
func (r *Review) unjudged(remark manifest.Remark) Judgement {
	f := checks.Finding{
		Code: checks.CheckIncomplete, Class: checks.Unverified, Summary: "this policy's Subscription was not judged: " + remark.Message,
		Fix: "run kubectl subgate audit on a cluster that the policy has reached",
	}
	fails := r.FailOn.reachedBy(f.Class)
	findings := []report.Finding{{Finding: f, Line: remark.Line, Fails: fails}}
	return Judgement{report.Result{Location: remark.Location, Verdict: checks.Verdict([]checks.Finding{f}), Failed: fails, Findings: findings}, &facts.Snapshot{}}
}
