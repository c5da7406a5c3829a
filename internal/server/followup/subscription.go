package followup

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/holds"
	"github.com/subgate/subgate/internal/subjects"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// followSubscription keeps a Subscription's verdict and its stored holds current.
func (r *Controller) followSubscription(ctx context.Context, key subject) (time.Duration, error) {
	var sub operators.Subscription
	err := r.cache.Get(ctx, key.NamespacedName, &sub)
	if client.IgnoreNotFound(err) != nil {
		return 0, err
	}
	wasHeld := sub.Annotations[v1alpha1.HeldAnnotation] != "" || r.known.get(key).verdict[v1alpha1.HeldAnnotation] != ""
	if err != nil || sub.Spec == nil || sub.DeletionTimestamp != nil {
		r.known.forget(key)
		return 0, r.storeHolds(ctx, key, wasHeld, nil)
	}
	// Tracked from here on, so that a change during the judgement queues it again.
	r.known.watch(key)
	p, mode, err := r.rulesFor(ctx, &sub)
	if err != nil {
		return 0, err
	}
	if mode == v1alpha1.ModeOff {
		// Nobody keeps its verdict current, so none may stand.
		return 0, cmp.Or(r.storeHolds(ctx, key, wasHeld, nil), r.publish(ctx, key, &sub, &record{}))
	}
	return r.judgeSubscription(ctx, &sub, p, mode, wasHeld)
}

func (r *Controller) judgeSubscription(ctx context.Context, sub *operators.Subscription, p *policy.Policy, mode v1alpha1.Mode, wasHeld bool) (time.Duration, error) {
	key, stored := subjectOf(sub), verdict.In(sub.Annotations)
	last, trouble := r.known.get(key), passingTrouble{stored: stored, installed: sub.Status.InstalledCSV != ""}
	report, held, err := r.judgeWithHolds(ctx, sub, p, mode, last.settles(trouble))
	if err != nil {
		return 0, err
	}
	s, now := report.Facts, subscriptionRecord(sub, report, p, held)
	// A hold that is new to this replica may be stored and not yet published. Without an upgrade at hand, the stored ones were not read.
	outdated := !isStored(held, s) || (len(held) > 0 && last.verdict[v1alpha1.HeldAnnotation] == "") || (wasHeld && s.Holds.Kind == facts.GapNotNeeded)
	if len(held) == 0 && now.installed && keepsBrokenVerdict(stored, last, report) {
		r.known.keep(key, stored)
		return pollFault, nil
	}
	if sameHold := now.verdict[v1alpha1.HeldAnnotation] == stored[v1alpha1.HeldAnnotation]; sameHold && !outdated {
		if wait := r.known.debounce(key, trouble.isAllThatIsNew(now.findings)); wait > 0 {
			return wait, nil
		}
	}
	// The verdict is worth writing even if its proof cannot be stored.
	if err := cmp.Or(r.storeHolds(ctx, key, outdated, held), r.publish(ctx, key, sub, now)); err != nil {
		return 0, err
	}
	return r.known.nextLookAtPods(key), nil
}

// isStarting reports whether the operator, or an upgrade beside it, is on its way to running.
func isStarting(s *facts.Snapshot) bool {
	return slices.ContainsFunc(s.Rollouts.Value, func(r facts.Rollout) bool { return !r.Settled }) ||
		slices.ContainsFunc(s.CSVs.Value, func(csv operators.ClusterServiceVersion) bool {
			ownPending := csv.Name == s.Subscription.Status.CurrentCSV && csv.Status.Phase == operators.CSVPhasePending
			return ownPending || facts.Replacement(s.CSVs.Value, csv.Name) != nil
		})
}

func subscriptionRecord(sub *operators.Subscription, report engine.Report, p *policy.Policy, held []facts.Hold) *record {
	s, now := report.Facts, newRecord(report, shown(p, report.Findings))
	now.installed = len(s.RunningBundles) > 0 || (s.CSVs.State != facts.Present && sub.Status.InstalledCSV != "")
	now.brokenUpgrade = now.installed && slices.ContainsFunc(now.findings, func(f checks.Finding) bool {
		return f.Class == checks.Broken && f.Bundle != "" && f.Bundle != sub.Status.InstalledCSV
	})
	if isStarting(s) {
		now.startingSince = time.Now()
	}
	if len(held) > 0 {
		now.verdict[v1alpha1.HeldAnnotation] = text.Line(held[0].Bundle)
		// A bundle that the gate did not find in a catalog has no channel.
		now.heldUnseen = !facts.IsBusy(sub) && slices.ContainsFunc(s.Bundles, func(b facts.Bundle) bool { return b.Name == held[0].Bundle && b.Channel == "" })
	} else if now.installed && len(now.findings) == 0 && len(verdict.In(sub.Annotations)) == 0 {
		// An operator from before the gate's time gets no write for being fine, since each write makes OLM resolve.
		now.verdict = nil
	}
	return now
}

// judgeWithHolds returns a Subscription's judgement and the holds that it calls for. A hold will deny a plan, so one that is not stored yet is confirmed first.
func (r *Controller) judgeWithHolds(ctx context.Context, sub *operators.Subscription, p *policy.Policy, mode v1alpha1.Mode, settled func(checks.Finding) bool) (engine.Report, []facts.Hold, error) {
	request := engine.Request{
		Policy: p, Freshness: engine.Recent, Settled: settled, Enforcing: p.Enforces(mode, subjects.KindOf(sub).EnforcedAs), Holding: p.Enforces(mode, v1alpha1.InstallPlans),
		Assumptions: facts.Assumptions{Outages: true, AdoptsCSVs: metav1.HasLabel(sub.ObjectMeta, facts.OperatorPolicyLabel)},
	}
	report, err := r.judge(ctx, sub, request)
	held, _ := holds.Decide(p, policy.Request{Mode: mode}, report)
	if err == nil && len(held) > 0 && !isStored(held, report.Facts) {
		request.Freshness, request.Settled = engine.Confirmed, nil
		report, err = r.judge(ctx, sub, request)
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

// keepsBrokenVerdict reports whether a stored "broken" must stay: this replica has found the fault in the installed operator, the fact that it rests on
// is now unknown, and nothing firmer has been found. The annotation alone proves nothing.
func keepsBrokenVerdict(stored verdict.Annotations, last *record, report engine.Report) bool {
	undecided := slices.ContainsFunc(last.findings, func(f checks.Finding) bool {
		return f.Class == checks.Broken && checks.Undecided(f, report.Facts, report.Findings)
	})
	firmer := slices.ContainsFunc(report.Findings, func(f checks.Finding) bool {
		return f.Class == checks.Broken || (f.Class == checks.Waiting && !codes.Of(f.Code).Is(codes.WordingVaries))
	})
	return last.installed && stored[v1alpha1.VerdictAnnotation] == "broken" && stored[v1alpha1.HeldAnnotation] == "" && undecided && !firmer
}
