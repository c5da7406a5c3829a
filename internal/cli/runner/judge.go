package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/imageset"
	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

// Judgement is a result and the facts behind it. Facts is never nil.
type Judgement struct {
	report.Result
	Facts *facts.Snapshot
	// Needs is what a mirror must hold for it.
	Needs []imageset.Need
}

// subject is a Subscription as it will be, and where it came from.
type subject struct {
	sub *operators.Subscription
	// source is zero for one that was read from the cluster.
	source manifest.Object
	// unchanged is set when the manifest leaves what is subscribed to as it is.
	unchanged bool
	// affected is set when the set changes its catalogs or OperatorGroups instead, and change then compares it with the cluster as it is.
	affected bool
	change   *verdict.Change
	// outside is set for one that is not in the set, and bystander if it merely sees a catalog that changes.
	outside, bystander bool
}

// ageOf says whether the set's catalogs and OperatorGroups bring a finding of the engine's.
func (s *subject) ageOf(f checks.Finding) verdict.Age {
	if s.change == nil || !slices.ContainsFunc(s.change.After, f.SameFault) {
		return verdict.Old
	}
	return s.change.AgeOf(f)
}

const parallelJudgements = 4

// JudgeSet judges the set's Subscriptions as if the whole set were applied.
func (r *Runner) JudgeSet(ctx context.Context) ([]Judgement, error) {
	objects := r.Set.Subscriptions()
	var namespaces []string
	for _, object := range objects {
		namespaces = append(namespaces, object.GetNamespace())
	}
	if err := r.loadCatalogs(ctx, namespaces); err != nil {
		return nil, err
	}
	for _, object := range objects {
		if object.AnySource {
			r.chooseSource(ctx, object.Object.(*operators.Subscription))
		}
	}

	var subjects []subject
	for _, object := range objects {
		if r.OnlyInstalled && object.Object.(*operators.Subscription).Status.InstalledCSV == "" {
			r.Notes = append(r.Notes, fmt.Sprintf("%s: Subscription %s has no status.installedCSV, so it was left out", object.Location, object.GetName()))
			continue
		}
		applied, current, err := r.view.Applied(ctx, object.Object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object.Location, err)
		}
		s := subject{sub: applied.(*operators.Subscription), source: object}
		s.unchanged = current != nil && facts.TargetOf(s.sub) == facts.TargetOf(current.(*operators.Subscription))
		subjects = append(subjects, s)
	}
	subjects, err := r.addAffected(ctx, subjects)
	if err != nil {
		return nil, err
	}
	judgements, err := r.judgeAll(ctx, subjects)
	for _, remark := range r.Set.Unjudged {
		judgements = append(judgements, r.unjudged(remark))
	}
	if err == nil && r.OnlyInstalled {
		return r.WithOtherCSVs(ctx, metav1.NamespaceAll, judgements)
	}
	return judgements, err
}

// Judge judges Subscriptions that exist.
func (r *Runner) Judge(ctx context.Context, subs []operators.Subscription) ([]Judgement, error) {
	var subjects []subject
	for i := range subs {
		subjects = append(subjects, subject{sub: &subs[i]})
	}
	return r.judgeAll(ctx, subjects)
}

func (r *Runner) judgeAll(ctx context.Context, subjects []subject) ([]Judgement, error) {
	var namespaces []string
	for _, s := range subjects {
		namespaces = append(namespaces, s.sub.Namespace)
	}
	if err := r.loadCatalogs(ctx, namespaces); err != nil {
		return nil, err
	}
	outcomes := make([]engine.Report, len(subjects))
	var group errgroup.Group
	var started atomic.Int64
	group.SetLimit(parallelJudgements)
	for i, s := range subjects {
		group.Go(func() error {
			outcomes[i].Facts = &facts.Snapshot{}
			if ctx.Err() == nil && !r.exempts(s.sub) {
				r.Progress(fmt.Sprintf("Checking %s (%d of %d)", client.ObjectKeyFromObject(s.sub), started.Add(1), len(subjects)))
				outcomes[i] = withoutGuesses(r.ask(ctx, s.sub, r.SkipImages || len(s.source.Unknown) > 0), s.source.Unknown)
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := r.judgeBefore(ctx, subjects, outcomes); err != nil {
		return nil, err
	}
	var judgements []Judgement
	for i, s := range subjects {
		if s.bystander && !slices.ContainsFunc(outcomes[i].Findings, func(f checks.Finding) bool { return s.ageOf(f) != verdict.Old }) {
			continue
		}
		findings := slices.Concat(outcomes[i].Findings, conflictsWithEarlier(outcomes[i], outcomes[:i]), unapprovedVersion(s, outcomes[i]))
		needs := imageset.Needs(outcomes[i].Facts, r.catalogImages, r.namedImages)
		findings = append(findings, imageset.Shortfalls(r.mirrored, needs)...)
		checks.Sort(findings)
		judgements = append(judgements, Judgement{r.result(ctx, s, outcomes[i], findings), outcomes[i].Facts, needs})
	}
	return judgements, ctx.Err()
}

func (r *Runner) exempts(sub *operators.Subscription) bool {
	return r.policy.Exempts(sub.Namespace, "", cmp.Or(sub.Spec, &operators.SubscriptionSpec{}).Package)
}

func (r *Runner) result(ctx context.Context, s subject, outcome engine.Report, findings []checks.Finding) report.Result {
	result := report.Result{Namespace: s.sub.Namespace, Name: s.sub.Name, Location: s.source.Location, Target: s.source.Target, Bundle: outcome.Bundle}
	if slices.Contains(s.source.Unknown, manifest.UnknownNamespace) {
		result.Namespace = "?"
	}
	if spec := s.sub.Spec; spec != nil {
		result.Package, result.Channel = spec.Package, spec.Channel
		if spec.CatalogSource != "" {
			result.Catalog = facts.SourceOf(s.sub).String()
		}
	}
	result.Installed, result.Affected = cluster.Installed(s.sub, outcome.Facts.CSVs.Value), s.outside
	if r.exempts(s.sub) {
		csvs, _ := cluster.CSVs(ctx, r.view, s.sub.Namespace)
		result.Verdict, result.Enforce, result.Installed = report.Exempt, allow, cluster.Installed(s.sub, csvs)
		return result
	}
	if result.Installed {
		result.InstalledCSV = s.sub.Status.InstalledCSV
	}
	result.Skipped = slices.Concat(r.assumed, slices.DeleteFunc(outcome.Skipped, func(what string) bool { return slices.Contains(r.assumed, what) }))
	r.decide(ctx, s, &result, findings)
	return result
}

func (r *Runner) ask(ctx context.Context, object client.Object, skipImages bool) engine.Report {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	return r.engine.Judge(ctx, object, engine.Request{Policy: r.policy, CatalogWait: r.CatalogWait, SkipImages: skipImages, AllImages: r.AllImages, Assumptions: facts.Assumptions{
		Unbuilt:    slices.ContainsFunc(r.Catalogs, func(c Catalog) bool { return c.Bundle }),
		AdoptsCSVs: labels.Set(object.GetLabels()).Has(facts.OperatorPolicyLabel),
		// Without a cluster, or with manifests left out, what is absent from the set may exist all the same.
		AllObjectsApplied: r.Cluster != nil && r.Set != nil && !r.Set.Partial,
		Offline:           r.Cluster == nil, GlobalNamespaceGuessed: r.globalIsGuessed, ClusterUpgrade: r.ClusterUpgrade, Outages: r.Outages,
	}})
}
