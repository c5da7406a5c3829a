package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/pkg/checks"
)

const parallelTargets = 4

// judgeManifests judges what the flags name. With no Subscription in it, it can do without a cluster.
func (o *options) judgeManifests(ctx context.Context) (out outcome, err error) {
	status := newProgress(o.streams.ErrOut)
	defer status.clear()
	options, err := o.reviewOptions(status)
	if err != nil {
		return out, err
	}
	namespace, err := o.namespace()
	if err != nil {
		return out, err
	}
	if o.renderTimeout <= 0 {
		return out, errors.New("--render-timeout must be more than 0")
	}
	targets, skipped, err := o.readTargets(ctx, namespace, status.show)
	if err != nil {
		return out, err
	}
	// With one set there are no other results to show.
	alone := len(targets) == 1 && o.repo == ""
	if alone && targets[0].err != nil {
		return out, targets[0].err
	}
	heads := o.bundle != "" || o.allPackages
	out.skipped, out.none = skipped, !heads && !slices.ContainsFunc(targets, target.hasSubscriptions)

	var session *runner.Session
	if heads || slices.ContainsFunc(targets, func(t target) bool { return o.worthJudging(t, options) }) {
		session, err = o.session(ctx, &options)
		if err == nil {
			defer session.Close()
		} else if out.none && ctx.Err() == nil {
			out.notes = append(out.notes, "the Subscriptions that the manifests affect were not checked: "+err.Error())
		} else {
			return out, err
		}
	}
	if o.bundle != "" {
		bundle, err := runner.ParseBundle(o.bundle, namespace)
		if err != nil {
			return out, err
		}
		options.Catalogs = append(options.Catalogs, bundle)
	}
	if heads {
		targets, err = headTargets(ctx, session, options, targets[0].set, namespace)
		if err != nil {
			return out, err
		}
		alone = len(targets) == 1
	}
	err = o.judgeTargets(ctx, session, options, targets, alone, &out)
	return out, err
}

func (t target) hasSubscriptions() bool { return len(t.set.Subscriptions())+len(t.set.Unjudged) > 0 }

func (o *options) worthJudging(t target, options runner.Options) bool {
	mayAffect := options.Prune != nil || slices.ContainsFunc(t.set.Objects, manifest.IsSurrounding)
	return t.err == nil && (t.hasSubscriptions() || (mayAffect && o.findAffected && !o.offline()))
}

// interruptibly gives up on a signal, which a read from standard input would not notice.
func interruptibly(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// judgeTargets adds to out in the targets' order. session may be nil.
func (o *options) judgeTargets(ctx context.Context, session *runner.Session, options runner.Options, targets []target, alone bool, out *outcome) error {
	outcomes := make([]outcome, len(targets))
	var group errgroup.Group
	group.SetLimit(parallelTargets)
	progress := options.Progress
	for i, t := range targets {
		if session == nil || !o.worthJudging(t, options) || ctx.Err() != nil {
			continue
		}
		options := options
		if !alone {
			options.Progress = func(step string) { progress(fmt.Sprintf("Target %d of %d: %s", i+1, len(targets), step)) }
		}
		group.Go(func() error {
			outcomes[i], targets[i].err = judgeTarget(ctx, session, options, t)
			// A --catalog that cannot be read is no fault of one target.
			if _, given := errors.AsType[*runner.GivenError](targets[i].err); alone || given {
				return targets[i].err
			}
			return nil
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	noted := sets.New(out.notes...)
	for i, t := range targets {
		for _, judgement := range outcomes[i].judgements {
			judgement.Target = t.name
			out.judgements = append(out.judgements, judgement)
		}
		var notes []string
		for _, note := range t.set.Notes {
			notes = append(notes, note.String())
		}
		for _, note := range append(notes, outcomes[i].notes...) {
			if !noted.Has(note) {
				noted.Insert(note)
				out.notes = append(out.notes, note)
			}
		}
		out.unreadable = append(out.unreadable, unreadable(t)...)
	}
	return nil
}

func judgeTarget(ctx context.Context, session *runner.Session, options runner.Options, t target) (first outcome, err error) {
	for i, set := range append([]*manifest.Set{t.set}, t.instead...) {
		options.Set = set
		r, err := session.Open(ctx, options)
		if err != nil {
			return outcome{}, err
		}
		judgements, err := r.JudgeSet(ctx)
		r.Close()
		out := outcome{judgements: judgements, notes: r.Notes}
		if err != nil || !slices.ContainsFunc(judgements, func(j runner.Judgement) bool {
			return slices.ContainsFunc(j.Findings, func(f report.Finding) bool { return f.Code == checks.InstallModeUnsupported })
		}) {
			return out, err
		}
		if i == 0 {
			first = out
		}
	}
	return first, nil
}

func unreadable(t target) (faults []report.Unreadable) {
	problems, ok := errors.AsType[manifest.Problems](t.err)
	if !ok && t.err != nil {
		problems = manifest.Problems{{Message: t.err.Error()}}
	}
	for _, problem := range problems {
		faults = append(faults, report.Unreadable{Target: t.name, Location: problem.Location, Message: problem.Message, Fails: true})
	}
	return faults
}
