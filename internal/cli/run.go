package cli

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/migration"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images/netguard"
	"github.com/subgate/subgate/internal/subjects"
)

// outcome is what every command starts from.
type outcome struct {
	judgements     []runner.Judgement
	notes, skipped []string
	unreadable     []report.Unreadable
	// coverage is set for a repository.
	coverage *report.Coverage
	// namespace is the one that was searched, or empty for all.
	namespace string
	// none says that the manifests themselves hold no Subscription.
	none bool
}

func (o *options) run(out outcome) *report.Run {
	run := &report.Run{FailOn: o.failOn, Notes: out.notes, SkippedTargets: out.skipped, Unreadable: out.unreadable, Coverage: out.coverage}
	for _, judgement := range out.judgements {
		run.Results = append(run.Results, judgement.Result)
		if run.Coverage != nil && judgement.Facts.Subject.Kind == facts.SubscriptionSubject {
			run.Coverage.Judged++
		} else if run.Coverage != nil && judgement.Facts.Subject.Kind == facts.ClusterExtensionSubject {
			run.Coverage.JudgedExtensions++
		}
	}
	return run
}

func (o *options) reviewOptions(status *progress) (runner.Options, error) {
	options := runner.Options{
		CatalogNamespace: o.catalogNamespace, SkipImages: o.skipImages, NoWaivers: o.noWaivers, FailOn: runner.Threshold(o.failOn),
		Timeout: o.timeout, CatalogWait: o.catalogWait, Progress: status.show,
		Outages: o.outages, OnlyInstalled: o.onlyInstalled, FindAffected: o.findAffected, ClusterUpgrade: o.clusterUpgrade, AllImages: o.allImages,
		Pinned: o.noWaivers && o.repo != "",
		InPod:  inPod(), NetworkAllow: o.networkAllow,
	}
	for _, entry := range o.networkAllow {
		if err := netguard.ValidateAllow(entry); err != nil {
			return options, fmt.Errorf("--network-allow: %w", err)
		}
	}
	if o.timeout <= 0 {
		return options, errors.New("--timeout must be more than 0")
	}
	for _, value := range o.catalogs {
		catalog, err := runner.ParseCatalog(value)
		if err != nil {
			return options, err
		}
		options.Catalogs = append(options.Catalogs, catalog)
	}
	if o.prune != "" {
		selector, err := labels.Parse(o.prune)
		if err != nil {
			return options, fmt.Errorf("--prune-selector: %w", err)
		} else if selector.Empty() {
			return options, errors.New("--prune-selector is blank, and would leave out everything")
		}
		options.Prune = selector
	}
	return options, nil
}

// session connects, unless there is to be no cluster.
func (o *options) session(ctx context.Context, options *runner.Options) (*runner.Session, error) {
	if o.offline() {
		return runner.NewSession(ctx, nil), nil
	}
	options.Progress("Connecting to the cluster")
	cluster, err := o.connect(ctx)
	if err != nil {
		return nil, err
	}
	options.PortForward = o.access == forwardAccess || (o.access == autoAccess && !inPodOf(cluster))
	return runner.NewSession(ctx, cluster), nil
}

// withRunner connects, and calls use before it disconnects.
func (o *options) withRunner(ctx context.Context, status *progress, use func(*runner.Runner) error) error {
	defer status.clear()
	options, err := o.reviewOptions(status)
	if err != nil {
		return err
	}
	session, err := o.session(ctx, &options)
	if err != nil {
		return err
	}
	defer session.Close()
	r, err := session.Open(ctx, options)
	if err != nil {
		return err
	}
	defer r.Close()
	return use(r)
}

// judgeLive judges the named Subscriptions and ClusterExtensions, or all of the namespace's, and calls then before it disconnects.
func (o *options) judgeLive(ctx context.Context, names []string, then func(*runner.Runner, []client.Object, outcome)) (out outcome, err error) {
	namespace := metav1.NamespaceAll
	if !o.allNamespaces {
		namespace, err = o.namespace()
		if err != nil {
			return out, err
		}
	}
	err = o.withRunner(ctx, newProgress(o.streams.ErrOut), func(r *runner.Runner) (err error) {
		out, err = o.judgeStored(ctx, r, namespace, names, then)
		return err
	})
	return out, err
}

func (o *options) judgeStored(ctx context.Context, r *runner.Runner, namespace string, names []string, then func(*runner.Runner, []client.Object, outcome)) (outcome, error) {
	objects, notes, err := stored(ctx, r, namespace, names)
	if err != nil {
		return outcome{}, err
	}
	out := outcome{notes: slices.Concat(r.Notes, notes), namespace: namespace}
	objects = slices.DeleteFunc(objects, func(object client.Object) bool {
		notInstalled := o.onlyInstalled && subjects.OrderOf(object).Installed == ""
		if notInstalled {
			out.notes = append(out.notes, fmt.Sprintf("%s %s has installed nothing yet; kubectl subgate explain says why", subjects.Of(object).Kind, path.Join(object.GetNamespace(), object.GetName())))
		}
		return notInstalled
	})
	if len(objects) == 0 && !o.allNamespaces {
		out.notes = append(out.notes, fmt.Sprintf("only namespace %q was searched; -A searches all", namespace))
	}
	out.judgements, err = o.judgeObjects(ctx, r, objects)
	if err == nil && len(names) == 0 {
		out.judgements, err = r.WithOtherCSVs(ctx, namespace, out.judgements)
	}
	if err == nil && then != nil {
		then(r, objects, out)
	}
	return out, err
}

func (o *options) judgeObjects(ctx context.Context, r *runner.Runner, objects []client.Object) ([]runner.Judgement, error) {
	if o.toV1 {
		return migration.Judge(ctx, r, objects)
	}
	return r.Judge(ctx, objects)
}

// write prints a run in the chosen format.
func (o *options) write(run *report.Run, asText func(*report.Printer, *report.Run)) error {
	if o.output != textFormat && len(run.Results) == 0 {
		report.NewPrinter(o.streams.ErrOut, false).Line("warning: no Subscription found, so nothing was checked")
	}
	switch o.output {
	case jsonFormat:
		return run.WriteJSON(o.streams.Out)
	case junitFormat:
		return run.WriteJUnit(o.streams.Out)
	case markdownFormat:
		return run.WriteMarkdown(o.streams.Out)
	case sarifFormat:
		return run.WriteSARIF(o.streams.Out)
	}
	p := o.printer()
	asText(p, run)
	return p.Err()
}

// finish turns the findings into the exit code, unless the output could not be written.
func finish(run *report.Run, writeErr error) error {
	faults := slices.DeleteFunc(slices.Clone(run.Unreadable), func(u report.Unreadable) bool { return !u.Fails })
	if writeErr == nil && len(faults) > 0 && faults[0].Target == "" {
		return problemsOf(faults)
	} else if writeErr == nil && len(faults) > 0 {
		return fmt.Errorf("not every target could be read; the first is %s", faults[0])
	}
	if writeErr == nil && run.Failed() {
		return errFindings
	}
	return writeErr
}
