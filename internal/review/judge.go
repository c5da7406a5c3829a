package review

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/manifest"
	"github.com/subgate/subgate/internal/report"
	"github.com/subgate/subgate/pkg/checks"
)

// Judgement is a result and the facts behind it. Facts is never nil.
type Judgement struct {
	report.Result
	Facts *facts.Snapshot
}

// subject is a Subscription as it will be, and where it came from.
type subject struct {
	sub *operators.Subscription
	// source is zero for one that was read from the cluster.
	source manifest.Object
	// unchanged is set when the manifest leaves what is subscribed to as it is.
	unchanged bool
}

const parallelJudgements = 4

// JudgeSet judges the set's Subscriptions as if the whole set were applied.
func (r *Review) JudgeSet(ctx context.Context) ([]Judgement, error) {
	objects := r.Set.Subscriptions()
	var namespaces []string
	for _, object := range objects {
		namespaces = append(namespaces, object.GetNamespace())
	}
	if err := r.loadCatalogs(ctx, namespaces); err != nil {
		return nil, err
	}
	r.chooseSources(ctx, objects)

	var subjects []subject
	for _, object := range objects {
		applied, current, err := r.view.Applied(ctx, object.Object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object.Location, err)
		}
		s := subject{sub: applied.(*operators.Subscription), source: object}
		s.unchanged = current != nil && sameTarget(s.sub.Spec, current.(*operators.Subscription).Spec)
		subjects = append(subjects, s)
	}
	judgements, err := r.judgeAll(ctx, subjects)
	for _, remark := range r.Set.Unjudged {
		judgements = append(judgements, r.unjudged(remark))
	}
	return judgements, err
}

// Judge judges Subscriptions that exist.
func (r *Review) Judge(ctx context.Context, subs []operators.Subscription) ([]Judgement, error) {
	var subjects []subject
	var namespaces []string
	for i := range subs {
		subjects, namespaces = append(subjects, subject{sub: &subs[i]}), append(namespaces, subs[i].Namespace)
	}
	if err := r.loadCatalogs(ctx, namespaces); err != nil {
		return nil, err
	}
	return r.judgeAll(ctx, subjects)
}

func (r *Review) judgeAll(ctx context.Context, subjects []subject) ([]Judgement, error) {
	judgements := make([]Judgement, len(subjects))
	var group errgroup.Group
	var started atomic.Int64
	group.SetLimit(parallelJudgements)
	for i, s := range subjects {
		group.Go(func() error {
			if ctx.Err() == nil {
				r.Progress(fmt.Sprintf("Checking %s (%d of %d)", client.ObjectKeyFromObject(s.sub), started.Add(1), len(subjects)))
				judgements[i] = r.judge(ctx, s)
			}
			return ctx.Err()
		})
	}
	return judgements, group.Wait()
}

func (r *Review) judge(ctx context.Context, s subject) Judgement {
	result := report.Result{Namespace: s.sub.Namespace, Name: s.sub.Name, Location: s.source.Location}
	if spec := s.sub.Spec; spec != nil {
		result.Package, result.Channel = spec.Package, spec.Channel
		if spec.CatalogSource != "" {
			result.Catalog = sourceOf(s.sub).String()
		}
	}
	result.Installed = r.installed(ctx, s.sub)
	if r.policy.Exempts(s.sub.Namespace, "", result.Package) {
		result.Verdict, result.Enforce = report.Exempt, allow
		return Judgement{result, &facts.Snapshot{}}
	}

	outcome := r.ask(ctx, s.sub, r.SkipImages)
	result.Bundle, result.Skipped = outcome.Bundle, slices.Concat(r.assumed, outcome.Skipped)
	if result.Installed && s.source.Object != nil && !s.unchanged && result.Bundle != s.sub.Status.InstalledCSV {
		result.Installed = false
	}
	r.decide(ctx, s, &result, r.reword(s.sub, outcome))
	return Judgement{result, cmp.Or(outcome.Facts, &facts.Snapshot{})}
}

func (r *Review) ask(ctx context.Context, sub *operators.Subscription, skipImages bool) engine.Report {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	return r.engine.Judge(ctx, engine.Request{
		Subscription: sub, Policy: r.policy, CatalogWait: r.CatalogWait, SkipImages: skipImages,
		// Without a cluster, or with manifests left out, what is absent from the set may exist all the same.
		Complete: r.Cluster != nil && r.Set != nil && !r.Set.Partial,
	})
}

func (r *Review) installed(ctx context.Context, sub *operators.Subscription) bool {
	var csv operators.ClusterServiceVersion
	key := client.ObjectKey{Namespace: sub.Namespace, Name: sub.Status.InstalledCSV}
	return key.Name != "" && r.view.Get(ctx, key, &csv) == nil && csv.Status.Phase == operators.CSVPhaseSucceeded
}

// sameTarget compares the fields whose change the webhook judges.
func sameTarget(a, b *operators.SubscriptionSpec) bool {
	return b != nil && a.Package == b.Package && a.Channel == b.Channel && a.StartingCSV == b.StartingCSV &&
		a.CatalogSource == b.CatalogSource && a.CatalogSourceNamespace == b.CatalogSourceNamespace
}

func (r *Review) unjudged(remark manifest.Remark) Judgement {
	f := checks.Finding{
		Code: checks.CheckIncomplete, Class: checks.Unverified, Summary: "this policy's Subscription was not judged: " + remark.Message,
		Fix: "run kubectl subgate audit on a cluster that the policy has reached",
	}
	fails := r.FailOn.reachedBy(f.Class)
	findings := []report.Finding{{Finding: f, Line: remark.Line, Fails: fails}}
	return Judgement{report.Result{Location: remark.Location, Verdict: checks.Verdict([]checks.Finding{f}), Failed: fails, Findings: findings}, &facts.Snapshot{}}
}

// chooseSources does for an OperatorPolicy what its controller would: it names a catalog that serves the package.
// It completes the set's own objects, so that each is also seen rightly as a neighbour.
func (r *Review) chooseSources(ctx context.Context, objects []manifest.Object) {
	for _, object := range objects {
		if !object.OpenSource {
			continue
		}
		sub := object.Object.(*operators.Subscription)
		wanted := sourceOf(sub)
		sub.Spec.CatalogSource, sub.Spec.CatalogSourceNamespace = "", ""
		var chosen *operators.CatalogSource
		for _, c := range cmp.Or(r.ask(ctx, sub, true).Facts, &facts.Snapshot{}).Catalogs.Value {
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
}
