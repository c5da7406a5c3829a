package runner

import (
	"context"
	"fmt"
	"path"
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
	"github.com/subgate/subgate/internal/subjects"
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

// subject is a Subscription or a ClusterExtension as it will be, and where it came from.
type subject struct {
	object client.Object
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

func (s *subject) about() facts.Subject { return subjects.Of(s.object) }

func (s *subject) order() subjects.Order { return subjects.OrderOf(s.object) }

// ageOf says whether the set's catalogs and OperatorGroups bring a finding of the engine's.
func (s *subject) ageOf(f checks.Finding) verdict.Age {
	if s.change == nil || !slices.ContainsFunc(s.change.After, f.SameFault) {
		return verdict.Old
	}
	return s.change.AgeOf(f)
}

const parallelJudgements = 4

// JudgeSet judges the set's Subscriptions and ClusterExtensions as if the whole set were applied.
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
	for _, object := range slices.Concat(objects, r.Set.Extensions()) {
		if s := (subject{object: object.Object}); r.OnlyInstalled && s.order().Installed == "" {
			field := map[facts.SubjectKind]string{facts.SubscriptionSubject: "installedCSV", facts.ClusterExtensionSubject: "install"}[s.about().Kind]
			r.Notes = append(r.Notes, fmt.Sprintf("%s: %s %s has no status.%s, so it was left out", object.Location, s.about().Kind, object.GetName(), field))
			continue
		}
		applied, current, err := r.view.Applied(ctx, object.Object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object.Location, err)
		}
		s, stored := subject{object: applied, source: object}, subject{object: current}
		s.unchanged = current != nil && s.order().Target == stored.order().Target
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

// Judge judges Subscriptions and ClusterExtensions against the cluster as it is.
func (r *Runner) Judge(ctx context.Context, objects []client.Object) ([]Judgement, error) {
	var subjects []subject
	for _, object := range objects {
		subjects = append(subjects, subject{object: object})
	}
	return r.judgeAll(ctx, subjects)
}

// loadCatalogsOf reads the catalogs that the cluster does not serve as the subjects will see them.
func (r *Runner) loadCatalogsOf(ctx context.Context, subjects []subject) error {
	var namespaces []string
	for _, s := range subjects {
		if s.about().Kind == facts.SubscriptionSubject {
			namespaces = append(namespaces, s.object.GetNamespace())
		}
	}
	if err := r.loadCatalogs(ctx, namespaces); err != nil || len(namespaces) == len(subjects) {
		return err
	}
	return r.loadClusterCatalogs(ctx)
}

func (r *Runner) judgeAll(ctx context.Context, subjects []subject) ([]Judgement, error) {
	if err := r.loadCatalogsOf(ctx, subjects); err != nil {
		return nil, err
	}
	outcomes := make([]engine.Report, len(subjects))
	var group errgroup.Group
	var started atomic.Int64
	group.SetLimit(parallelJudgements)
	for i, s := range subjects {
		group.Go(func() error {
			outcomes[i].Facts = &facts.Snapshot{}
			if ctx.Err() == nil && !r.exempts(s) {
				r.Progress(fmt.Sprintf("Checking %s (%d of %d)", path.Join(s.object.GetNamespace(), s.object.GetName()), started.Add(1), len(subjects)))
				outcomes[i] = withoutGuesses(r.ask(ctx, s.object, r.SkipImages || len(s.source.Unknown) > 0), s.source.Unknown)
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
		read, named := r.mirroredImages(outcomes[i].Facts)
		needs := imageset.Needs(outcomes[i].Facts, read, named)
		findings = append(findings, imageset.Shortfalls(r.mirrored, needs)...)
		checks.Sort(findings)
		judgements = append(judgements, Judgement{r.result(ctx, s, outcomes[i], findings), outcomes[i].Facts, needs})
	}
	return judgements, ctx.Err()
}

func (r *Runner) exempts(s subject) bool {
	return r.policy.Exempts(s.about().Namespace, "", s.about().Package)
}

func (r *Runner) result(ctx context.Context, s subject, outcome engine.Report, findings []checks.Finding) report.Result {
	about, order := s.about(), s.order()
	result := report.Result{
		Namespace: about.Namespace, Name: about.Name, Location: s.source.Location, Target: s.source.Target, Affected: s.outside,
		Package: about.Package, Channel: order.Target.Channel, Bundle: outcome.Bundle,
	}
	if slices.Contains(s.source.Unknown, manifest.UnknownNamespace) {
		result.Namespace = "?"
	}
	if sub, is := s.object.(*operators.Subscription); is {
		if order.Target.Source != "" {
			result.Catalog = facts.SourceOf(sub).String()
		}
		csvs := outcome.Facts.CSVs.Value
		if r.exempts(s) {
			csvs, _ = cluster.CSVs(ctx, r.view, sub.Namespace)
		}
		result.Installed = cluster.Installed(sub, csvs)
	} else {
		result.Kind, result.Installed = string(about.Kind), order.Installed != ""
		if len(outcome.Facts.Bundles) > 0 {
			result.Catalog = outcome.Facts.Bundles[0].Catalog.Name
		}
	}
	if r.exempts(s) {
		result.Verdict, result.Enforce = report.Exempt, allow
		return result
	}
	if result.Installed {
		result.InstalledCSV = order.Installed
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
