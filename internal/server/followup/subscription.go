package followup

import (
	"cmp"
	"context"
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

	report, err := r.judge(ctx, engine.Request{
		Subject: engine.Subscription(&sub), Policy: p, Holding: p.Enforces(mode, v1alpha1.InstallPlans), Confirmed: last.confirmed,
		AdoptsCSVs: metav1.HasLabel(sub.ObjectMeta, facts.OperatorPolicyLabel),
	})
	if err != nil {
		return 0, err
	}
	s, findings := report.Facts, shown(p, report.Findings)
	now := newRecord(report, findings)
	now.installed = len(s.RunningBundles) > 0 || s.CSVs.State != facts.Present && sub.Status.InstalledCSV != ""
	now.brokenUpgrade = now.installed && slices.ContainsFunc(findings, func(f checks.Finding) bool {
		return f.Class == checks.Broken && f.Bundle != "" && f.Bundle != sub.Status.InstalledCSV
	})

	held, _ := holds.Decide(p, policy.Request{Mode: mode}, report)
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
	kept := slices.DeleteFunc(slices.Clone(s.Holds.Value), func(hold facts.Hold) bool { return hold.Subscription != sub.Name })
	outdated := !equality.Semantic.DeepEqual(kept, held) || wasHeld && s.Holds.State != facts.Present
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

func (r *Controller) storeHolds(ctx context.Context, key subject, outdated bool, held []facts.Hold) error {
	if !outdated {
		return nil
	}
	return r.holds.Replace(ctx, key.Namespace, []string{key.Name}, held)
}

// faultStands reports whether a stored "broken" must stay, because the gate now knows less than when it proved that.
// It goes by all the findings: one that policy ignores leaves the gate no wiser.
func faultStands(stored verdict.Annotations, last *record, report engine.Report) bool {
	installed := report.Facts.Subscription != nil && stored[v1alpha1.BundleAnnotation] == report.Facts.Subscription.Status.InstalledCSV
	otherBundle := report.Bundle != "" && stored[v1alpha1.BundleAnnotation] != "" && report.Bundle != stored[v1alpha1.BundleAnnotation]
	// The install itself has disproved what was said of the bundle that is now running.
	disproved := installed && !last.installed
	return stored[v1alpha1.VerdictAnnotation] == "broken" && stored[v1alpha1.HeldAnnotation] == "" && !disproved && !otherBundle &&
		report.Facts.KnowsLess(last.unknowns) && !slices.ContainsFunc(report.Findings, func(f checks.Finding) bool {
		return f.Class == checks.Broken || f.Class == checks.Waiting && !codes.Of(f.Code).Is(codes.WordingVaries)
	})
}

// isPassing reports whether all that is new are troubles that often end by themselves, such as a catalog's pod being replaced.
func isPassing(stored verdict.Annotations, findings []checks.Finding) bool {
	known := strings.Split(stored[v1alpha1.FindingsAnnotation], ",")
	added := slices.DeleteFunc(slices.Clone(findings), func(f checks.Finding) bool { return slices.Contains(known, string(f.Code)) })
	return len(added) > 0 && !slices.ContainsFunc(added, func(f checks.Finding) bool {
		return f.Class == checks.Broken || !codes.Of(f.Code).Is(codes.WordingVaries)
	})
}
