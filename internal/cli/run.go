package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cli/runner"
)

// outcome is what every command starts from.
type outcome struct {
	judgements []runner.Judgement
	notes      []string
	// none says that the manifests themselves hold no Subscription.
	none bool
}

func (o *options) run(out outcome) *report.Run {
	run := &report.Run{FailOn: o.failOn, Notes: out.notes}
	for _, judgement := range out.judgements {
		run.Results = append(run.Results, judgement.Result)
	}
	return run
}

func (o *options) reviewOptions(status *progress) (runner.Options, error) {
	options := runner.Options{
		CatalogNamespace: o.catalogNamespace, SkipImages: o.skipImages, NoWaivers: o.noWaivers, FailOn: runner.Threshold(o.failOn),
		Timeout: o.timeout, CatalogWait: o.catalogWait, Progress: status.show,
		OnlyInstalled: o.onlyInstalled, FindAffected: o.findAffected, ClusterUpgrade: o.clusterUpgrade,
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

func (o *options) open(ctx context.Context, options runner.Options) (_ *runner.Runner, err error) {
	if !o.offline() {
		options.Progress("Connecting to the cluster")
		if options.Cluster, err = o.connect(ctx); err != nil {
			return nil, err
		}
		options.PortForward = o.access == forwardAccess || o.access == autoAccess && !inPodOf(options.Cluster)
	}
	return runner.Open(ctx, options)
}

// judgeManifests judges what -f or -k names. With no Subscription in it, it can do without a cluster.
func (o *options) judgeManifests(ctx context.Context) (outcome, error) {
	status := newProgress(o.streams.ErrOut)
	defer status.clear()
	options, err := o.reviewOptions(status)
	if err != nil {
		return outcome{}, err
	}
	if len(o.files) > 0 && o.kustomization != "" {
		return outcome{}, errors.New("give -f or -k, not both")
	}
	namespace, err := o.namespace()
	if err != nil {
		return outcome{}, err
	}
	set, err := load(ctx, manifest.Input{Paths: o.files, Recursive: o.recursive, Kustomization: o.kustomization, Stdin: o.streams.In, Namespace: namespace, Exported: o.onlyInstalled})
	if err != nil {
		return outcome{}, err
	}
	var out outcome
	for _, note := range set.Notes {
		out.notes = append(out.notes, note.String())
	}
	out.none = len(set.Subscriptions())+len(set.Unjudged) == 0
	if mayAffect := options.Prune != nil || slices.ContainsFunc(set.Objects, manifest.IsSurrounding); out.none && (!mayAffect || !o.findAffected || o.offline()) {
		return out, nil
	}
	options.Set = set
	r, err := o.open(ctx, options)
	if err != nil && out.none && ctx.Err() == nil {
		out.notes = append(out.notes, "the Subscriptions that the manifests affect were not checked: "+err.Error())
		return out, nil
	} else if err != nil {
		return outcome{}, err
	}
	defer r.Close()
	out.judgements, err = r.JudgeSet(ctx)
	out.notes = append(out.notes, r.Notes...)
	return out, err
}

// load gives up on a signal, which a read from standard input would not notice.
func load(ctx context.Context, input manifest.Input) (*manifest.Set, error) {
	var set *manifest.Set
	done := make(chan error, 1)
	go func() {
		var err error
		set, err = manifest.Load(input)
		done <- err
	}()
	select {
	case err := <-done:
		return set, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// judgeLive judges the named Subscriptions of the namespace, or all of them, and calls then before it disconnects.
func (o *options) judgeLive(ctx context.Context, names []string, then func(*runner.Runner, []operators.Subscription, outcome)) (outcome, error) {
	status := newProgress(o.streams.ErrOut)
	defer status.clear()
	options, err := o.reviewOptions(status)
	if err != nil {
		return outcome{}, err
	}
	namespace := metav1.NamespaceAll
	if !o.allNamespaces {
		if namespace, err = o.namespace(); err != nil {
			return outcome{}, err
		}
	}
	r, err := o.open(ctx, options)
	if err != nil {
		return outcome{}, err
	}
	defer r.Close()
	subs, err := r.Subscriptions(ctx, namespace)
	if err == nil && len(names) > 0 {
		subs, err = named(subs, names, namespace)
	}
	if err != nil {
		return outcome{}, err
	}
	out := outcome{notes: r.Notes}
	subs = slices.DeleteFunc(subs, func(sub operators.Subscription) bool {
		notInstalled := o.onlyInstalled && sub.Status.InstalledCSV == ""
		if notInstalled {
			out.notes = append(out.notes, fmt.Sprintf("Subscription %s/%s has installed nothing yet; kubectl subgate explain says why", sub.Namespace, sub.Name))
		}
		return notInstalled
	})
	if len(subs) == 0 && !o.allNamespaces {
		out.notes = append(out.notes, fmt.Sprintf("only namespace %q was searched; -A searches all", namespace))
	}
	if out.judgements, err = r.Judge(ctx, subs); err == nil && then != nil {
		then(r, subs, out)
	}
	return out, err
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
	case sarifFormat:
		return run.WriteSARIF(o.streams.Out)
	}
	p := o.printer()
	asText(p, run)
	return p.Err()
}

// finish turns the findings into the exit code, unless the output could not be written.
func finish(run *report.Run, writeErr error) error {
	if writeErr == nil && run.Failed() {
		return errFindings
	}
	return writeErr
}
