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

const parallelUnits = 4

// judgeManifests judges what the flags name. With no Subscription in it, it can do without a cluster.
func (o *options) judgeManifests(ctx context.Context) (out outcome, err error) {
	status := newProgress(o.streams.ErrOut)
	defer status.clear()
	if _, err := o.reviewOptions(status); err != nil {
		return out, err
	}
	namespace, err := o.namespace()
	if err != nil {
		return out, err
	}
	if o.renderTimeout <= 0 {
		return out, errors.New("--render-timeout must be more than 0")
	}
	units, err := o.readUnits(ctx, namespace, status.show, &out)
	if err != nil {
		return out, err
	}
	heads := o.bundle != "" || o.allPackages
	out.none = !heads && !slices.ContainsFunc(units, unit.hasSubscriptions)
	// With one set and nothing in it to judge, there are no other results to show.
	alone := len(units) == 1 && o.repo == ""
	if alone && len(out.unreadable) > 0 && (out.none || heads) {
		return out, problemsOf(out.unreadable)
	}
	if err := o.judgeUnits(ctx, status, namespace, units, &out); err != nil {
		if alone && len(out.unreadable) > 0 && ctx.Err() == nil {
			err = problemsOf(out.unreadable)
		}
		return out, err
	}
	if c := out.coverage; c != nil && out.none && len(c.Unrendered) > 0 && len(out.unreadable) == 0 {
		out.unreadable = o.unreadable("the repository", errors.New("it has files with Subscriptions, and no target renders any"))
	}
	return out, nil
}

func problemsOf(faults []report.Unreadable) (problems manifest.Problems) {
	for _, fault := range faults {
		problems = append(problems, manifest.Remark{Location: fault.Location, Message: fault.Message})
	}
	return problems
}

// judgeUnits connects if there is anything to judge.
func (o *options) judgeUnits(ctx context.Context, status *progress, namespace string, units []unit, out *outcome) error {
	// Reading a sync may have set the prune selector.
	options, err := o.reviewOptions(status)
	if err != nil {
		return err
	}
	heads := o.bundle != "" || o.allPackages
	var session *runner.Session
	if heads || slices.ContainsFunc(units, func(u unit) bool { return o.worthJudging(u, options) }) {
		session, err = o.session(ctx, &options)
		if err == nil {
			defer session.Close()
		} else if out.none && ctx.Err() == nil {
			out.notes = append(out.notes, "the Subscriptions that the manifests affect were not checked: "+err.Error())
		} else {
			return err
		}
	}
	if o.bundle != "" {
		bundle, err := runner.ParseBundle(o.bundle, namespace)
		if err != nil {
			return err
		}
		options.Catalogs = append(options.Catalogs, bundle)
	}
	if heads {
		units, err = headUnits(ctx, session, options, units[0].set, namespace)
		if err != nil {
			return err
		}
	}
	return o.judgeSideBySide(ctx, session, options, units, out)
}

func (u unit) hasSubscriptions() bool {
	return len(u.set.Subscriptions())+len(u.set.Extensions())+len(u.set.Unjudged) > 0
}

func (o *options) worthJudging(u unit, options runner.Options) bool {
	mayAffect := options.Prune != nil || slices.ContainsFunc(u.set.Objects, manifest.IsSurrounding)
	return u.hasSubscriptions() || (mayAffect && o.findAffected && !o.offline()) || (o.onlyInstalled && o.clusterUpgrade != nil)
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

// judgeSideBySide adds to out in the units' order. session may be nil.
func (o *options) judgeSideBySide(ctx context.Context, session *runner.Session, options runner.Options, units []unit, out *outcome) error {
	outcomes, errs := make([]outcome, len(units)), make([]error, len(units))
	var group errgroup.Group
	group.SetLimit(parallelUnits)
	progress, alone := options.Progress, len(units) == 1 && o.repo == ""
	for i, u := range units {
		if session == nil || !o.worthJudging(u, options) || ctx.Err() != nil {
			continue
		}
		options := options
		if !alone {
			options.Progress = func(step string) { progress(fmt.Sprintf("Set %d of %d: %s", i+1, len(units), step)) }
		}
		group.Go(func() error {
			outcomes[i], errs[i] = judgeUnit(ctx, session, options, u)
			// A --catalog that cannot be read is no fault of one target.
			if _, given := errors.AsType[*runner.GivenError](errs[i]); alone || given {
				return errs[i]
			}
			return nil
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	noted := sets.New(out.notes...)
	for i, u := range units {
		for _, judgement := range outcomes[i].judgements {
			judgement.Target = cmp.Or(judgement.Target, u.name)
			out.judgements = append(out.judgements, judgement)
		}
		var notes []string
		for _, note := range u.set.Notes {
			notes = append(notes, note.String())
		}
		for _, note := range append(notes, outcomes[i].notes...) {
			if !noted.Has(note) {
				noted.Insert(note)
				out.notes = append(out.notes, note)
			}
		}
		out.unreadable = append(out.unreadable, o.unreadable(u.name, errs[i])...)
	}
	return nil
}

func judgeUnit(ctx context.Context, session *runner.Session, options runner.Options, t unit) (first outcome, err error) {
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
