package followup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/holds"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// followSubscription returns when to look again unasked, or zero for never.
func (r *Controller) followSubscription(ctx context.Context, key subject, p *policy.Policy, mode v1alpha1.Mode) (time.Duration, error) {
	var sub operators.Subscription
	err := r.cache.Get(ctx, key.NamespacedName, &sub)
	last, stored := r.known.get(key), verdict.In(sub.Annotations)
	wasHeld := stored[v1alpha1.HeldAnnotation] != "" || last.verdict[v1alpha1.HeldAnnotation] != ""
	if apierrors.IsNotFound(err) || err == nil && (sub.Spec == nil || sub.DeletionTimestamp != nil) {
		r.known.forget(key)
		return 0, r.storeHolds(ctx, key, wasHeld, nil)
	} else if err != nil {
		return 0, err
	}
	// Tracked from here on, so that a change during the judgement queues it again.
	r.known.watch(key)
	if mode == v1alpha1.ModeOff || p.Exempts(key.Namespace, "", sub.Spec.Package) {
		// Nobody keeps its verdict current, so none may stand.
		return 0, cmp.Or(r.storeHolds(ctx, key, wasHeld, nil), r.publish(ctx, key, &sub, &record{}))
	}

	report, held, err := r.judgeWithHolds(ctx, &sub, p, mode, last.confirmed)
	if err != nil {
		return 0, err
	}
	s, findings := report.Facts, shown(p, report.Findings)
	now := newRecord(report, findings)
	now.installed = len(s.RunningBundles) > 0 || s.CSVs.State != facts.Present && sub.Status.InstalledCSV != ""
	now.brokenUpgrade = now.installed && slices.ContainsFunc(findings, func(f checks.Finding) bool {
		return f.Class == checks.Broken && f.Bundle != "" && f.Bundle != sub.Status.InstalledCSV
	})

	if len(held) > 0 {
		now.verdict[v1alpha1.HeldAnnotation] = text.Line(held[0].Bundle)
	} else if now.installed {
		if faultStands(stored, last, report) {
			r.known.keep(key, stored)
			return pollFault, nil
		}
		if wait := r.known.debounce(key, isPassing(stored, findings)); wait > 0 {
			return wait, nil
		}
		// An operator from before the gate's time gets no write for being fine, since each write makes OLM resolve.
		if len(stored) == 0 && len(findings) == 0 {
			now.verdict = nil
		}
	}
	// A hold that is new to this replica may be stored and not yet published. Without an upgrade at hand, the stored ones were not read.
	outdated := !isStored(held, s) || (len(held) > 0 && last.verdict[v1alpha1.HeldAnnotation] == "") || (wasHeld && s.Holds.Kind == facts.GapNotNeeded)
	// The verdict is worth writing even if its proof cannot be stored.
	if err := cmp.Or(r.storeHolds(ctx, key, outdated, held), r.publish(ctx, key, &sub, now)); err != nil {
		return 0, err
	}
	again := now.nextLook()
	if again == 0 && slices.ContainsFunc(s.CSVs.Value, func(csv operators.ClusterServiceVersion) bool { return csv.Status.Phase == operators.CSVPhaseReplacing }) {
		// Only time tells a neighbour's upgrade that has stalled from one that is under way.
		again = time.Minute
	}
	return again, nil
}

// judgeWithHolds returns a Subscription's judgement and the holds that it calls for. A hold will deny a plan, so one that is not stored yet is confirmed first.
func (r *Controller) judgeWithHolds(ctx context.Context, sub *operators.Subscription, p *policy.Policy, mode v1alpha1.Mode, known []checks.Finding) (engine.Report, []facts.Hold, error) {
	request := engine.Request{
		Subject: engine.Subscription(sub), Policy: p, Freshness: engine.Recent, Known: known,
		Enforcing: p.Enforces(mode, ""), Holding: p.Enforces(mode, v1alpha1.InstallPlans), AdoptsCSVs: metav1.HasLabel(sub.ObjectMeta, facts.OperatorPolicyLabel),
	}
	report, err := r.judge(ctx, request)
	held, _ := holds.Decide(p, policy.Request{Mode: mode}, report)
	if err == nil && len(held) > 0 && !isStored(held, report.Facts) {
		request.Freshness, request.Known = engine.Confirmed, nil
		report, err = r.judge(ctx, request)
		held, _ = holds.Decide(p, policy.Request{Mode: mode}, report)
	}
	if err == nil && len(held) == 0 && sub.Annotations[v1alpha1.HeldAnnotation] != "" && report.Facts.Holds.Unreadable() {
		err = fmt.Errorf("reading the stored holds: %s", report.Facts.Holds.Why)
	}
	return report, held, err
}

// isStored reports whether the stored holds of the snapshot's subject are exactly these.
func isStored(held []facts.Hold, s *facts.Snapshot) bool {
	stored := slices.DeleteFunc(slices.Clone(s.Holds.Value), func(hold facts.Hold) bool { return hold.Subscription != s.Subject.Name })
	return equality.Semantic.DeepEqual(stored, held)
}

func (r *Controller) storeHolds(ctx context.Context, key subject, outdated bool, held []facts.Hold) error {
	if !outdated {
		return nil
	}
	return r.holds.Replace(ctx, key.NamespacedName, held)
}

// faultStands reports whether a stored "broken" must stay: this replica has found the fault in the installed operator, the fact that it rests on
// is now unknown, and nothing firmer has been found. The annotation alone proves nothing.
func faultStands(stored verdict.Annotations, last *record, report engine.Report) bool {
	undecided := slices.ContainsFunc(last.findings, func(f checks.Finding) bool {
		return f.Class == checks.Broken && checks.Undecided(f, report.Facts, report.Findings)
	})
	firmer := slices.ContainsFunc(report.Findings, func(f checks.Finding) bool {
		return f.Class == checks.Broken || (f.Class == checks.Waiting && !codes.Of(f.Code).Is(codes.WordingVaries))
	})
	return last.installed && stored[v1alpha1.VerdictAnnotation] == "broken" && stored[v1alpha1.HeldAnnotation] == "" && undecided && !firmer
}

// isPassing reports whether all that is new are troubles that often end by themselves, such as a catalog's pod being replaced.
func isPassing(stored verdict.Annotations, findings []checks.Finding) bool {
	known := strings.Split(stored[v1alpha1.FindingsAnnotation], ",")
	added := slices.DeleteFunc(slices.Clone(findings), func(f checks.Finding) bool { return slices.Contains(known, string(f.Code)) })
	return len(added) > 0 && !slices.ContainsFunc(added, func(f checks.Finding) bool {
		return f.Class == checks.Broken || !codes.Of(f.Code).Is(codes.WordingVaries)
	})
}
