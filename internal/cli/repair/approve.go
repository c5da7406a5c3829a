package repair

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/blang/semver/v4"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

// Approval approves the InstallPlans of one Subscription, up to a limit.
type Approval struct {
	API   client.Client
	Judge *runner.Runner
	// UpTo, if set, is the limit. Otherwise it is the Subscription's startingCSV, or its first install.
	UpTo *semver.Version
	// Say is told of each approval, and of the end.
	Say func(format string, args ...any)
}

// Run returns once the last version within the limit has succeeded. If a plan on the way is unsound or goes too far, the error is a Refusal.
func (a *Approval) Run(ctx context.Context, key client.ObjectKey) error {
	wake := rate.Sometimes{Interval: 10 * time.Second}
	return until(ctx, func(ctx context.Context) (string, error) {
		var sub operators.Subscription
		// A sync may create the Subscription after this command has started.
		if err := a.API.Get(ctx, key, &sub); apierrors.IsNotFound(err) {
			return "the Subscription does not exist", nil
		} else if err != nil {
			return "", err
		}
		report := a.Judge.Ask(ctx, &sub)
		s := report.Facts
		// The judgement may have read a later status, and its CSVs go with that one.
		sub = *cmp.Or(s.Subscription, &sub)
		arrived := facts.FindCSV(s.CSVs.Value, sub.Status.InstalledCSV) != nil && a.hasArrived(s)
		if arrived && cluster.Installed(&sub, s.CSVs.Value) {
			a.Say("%s is installed, and there is nothing to approve within the limit.", sub.Status.InstalledCSV)
			return "", nil
		}
		plan, planned := s.InstallPlan.Get()
		// OLM plans the next upgrade while the last one is still starting.
		if !arrived && planned && plan.Status.Phase == operators.InstallPlanPhaseRequiresApproval && !plan.Spec.Approved {
			return a.consider(ctx, s, plan)
		}
		if at := slices.IndexFunc(report.Findings, func(f checks.Finding) bool { return f.Class == checks.Broken && !a.isPastLimit(s, f.Bundle) }); at >= 0 {
			return "", Refusal(report.Findings[at].String())
		}
		var err error
		if cluster.Installed(&sub, s.CSVs.Value) && sub.Status.GetCondition(operators.SubscriptionResolutionFailed).Status == corev1.ConditionTrue {
			wake.Do(func() { err = a.wakeOLM(ctx, &sub) })
		}
		return "OLM has not finished; " + facts.Command("explain", key.Namespace, key.Name) + " says why", err
	})
}

// wakeOLM has OLM resolve again, as it does after any change to a Subscription's InstallPlan.
// During an upgrade it fails over the old CSV, and may not notice when that has gone.
func (a *Approval) wakeOLM(ctx context.Context, sub *operators.Subscription) error {
	if sub.Status.InstallPlanRef == nil {
		return nil
	}
	plan := &operators.InstallPlan{ObjectMeta: metav1.ObjectMeta{Namespace: sub.Namespace, Name: sub.Status.InstallPlanRef.Name}}
	before := client.MergeFrom(plan.DeepCopy())
	metav1.SetMetaDataAnnotation(&plan.ObjectMeta, "subgate.io/woken", time.Now().UTC().Format(time.RFC3339))
	return client.IgnoreNotFound(a.API.Patch(ctx, plan, before))
}

// isPastLimit is for the bundles of a judgement. While one release is being installed, that already covers the one after it.
func (a *Approval) isPastLimit(s *facts.Snapshot, bundle string) bool {
	at := slices.IndexFunc(s.Bundles, func(b facts.Bundle) bool { return b.Name == bundle && b.Reason == facts.Subscribed })
	return at >= 0 && bundle != s.Subscription.Status.InstalledCSV && tooFar(s, releaseIn(s, &s.Bundles[at]), a.UpTo) != ""
}

// next returns the release that OLM will install next for a Subscription. Its name is empty if there is none, or if that is not known.
func next(s *facts.Snapshot) (r release) {
	if len(s.Bundles) == 0 || s.Bundles[0].Reason != facts.Subscribed {
		return r
	}
	return releaseIn(s, &s.Bundles[0])
}

func releaseIn(s *facts.Snapshot, b *facts.Bundle) (r release) {
	r.Name = b.Name
	if csv := cmp.Or(b.CSV(), b.Listed); s.Path.From == r.Name {
		r.Version = s.Path.Version
	} else if csv != nil {
		r.Version = csv.Spec.Version.String()
	}
	return r
}

// hasArrived reports whether an installed operator has reached the limit, or has nowhere to go.
func (a *Approval) hasArrived(s *facts.Snapshot) bool {
	sub := s.Subscription
	if s.Steps.State == facts.Present && next(s).Name == "" {
		return true
	}
	if a.UpTo != nil {
		return facts.FindCSV(s.CSVs.Value, sub.Status.InstalledCSV).Spec.Version.GTE(*a.UpTo)
	}
	return sub.Spec.StartingCSV == "" || sub.Spec.StartingCSV == sub.Status.InstalledCSV || (s.Steps.State == facts.Present && tooFar(s, next(s), nil) != "")
}

// tooFar says how a release of a Subscription is past its limit, or returns "".
func tooFar(s *facts.Snapshot, r release, upTo *semver.Version) string {
	sub := s.Subscription
	pinned := sub.Spec.StartingCSV
	switch version, err := semver.Parse(r.Version); {
	case upTo != nil && err != nil:
		return "the version of " + r.Name + " is not known"
	case upTo != nil && version.GT(*upTo):
		return fmt.Sprintf("%s is past --up-to %s", r.Name, upTo)
	case upTo != nil, r.Name == pinned, pinned == "" && sub.Status.InstalledCSV == "":
		return ""
	case pinned == "":
		return fmt.Sprintf("%s is an upgrade of Subscription %s, which has no startingCSV to allow that", r.Name, sub.Name)
	case slices.ContainsFunc(s.Path.Hops, func(hop facts.Hop) bool { return hop.Name == pinned }):
		return ""
	}
	return fmt.Sprintf("%s is past the startingCSV of Subscription %s, %s", r.Name, sub.Name, pinned)
}

// consider approves a plan that waits, refuses it, or says what it waits for.
func (a *Approval) consider(ctx context.Context, own *facts.Snapshot, plan *operators.InstallPlan) (missing string, err error) {
	for _, sub := range append(slices.Clip(own.OtherSubscriptions.Value), *own.Subscription) {
		s, upTo := own, a.UpTo
		switch isOwn := sub.Name == own.Subscription.Name; {
		case !slices.Contains(plan.Spec.ClusterServiceVersionNames, sub.Status.CurrentCSV) || sub.Status.CurrentCSV == sub.Status.InstalledCSV:
			continue
		case !isOwn && sub.GetInstallPlanApproval() == operators.ApprovalAutomatic:
			// It has asked for every upgrade, and waits only because it shares the plan.
			continue
		case !isOwn:
			s, upTo = a.Judge.Ask(ctx, &sub).Facts, nil
		}
		if s.Subscription == nil || next(s).Name != sub.Status.CurrentCSV {
			return fmt.Sprintf("InstallPlan %s is for %s, and the gate cannot tell that its catalog still leads there", plan.Name, sub.Status.CurrentCSV), nil
		}
		if why := tooFar(s, next(s), upTo); why != "" {
			return "", refuse("InstallPlan %s is not approved: %s", plan.Name, why)
		}
	}
	findings := a.Judge.Ask(ctx, plan).Findings
	switch at := slices.IndexFunc(findings, a.Judge.Fails); {
	case at < 0:
	case findings[at].Class == checks.Waiting:
		return fmt.Sprintf("InstallPlan %s is not sound yet: %s", plan.Name, findings[at]), nil
	case findings[at].Class == checks.Unverified:
		return "", refuse("InstallPlan %s could not be checked in full, and --fail-on waiting approves it all the same: %s", plan.Name, findings[at])
	default:
		return "", refuse("InstallPlan %s is not approved: %s", plan.Name, findings[at])
	}
	// The judgement may have read the plan a moment before an earlier approval.
	if err := approve(ctx, a.API, plan); err != nil {
		return "InstallPlan " + plan.Name + " keeps changing", ignoreConflict(err)
	}
	for _, f := range findings {
		a.Say("%s: %s", f.Class, f)
	}
	a.Say("Approved InstallPlan %s, for %s.", plan.Name, text.List(plan.Spec.ClusterServiceVersionNames, 5))
	return "InstallPlan " + plan.Name + " has not finished", nil
}

// approve approves a plan, unless it has changed since it was read.
func approve(ctx context.Context, api client.Client, plan *operators.InstallPlan) error {
	approved := plan.DeepCopy()
	approved.Spec.Approved = true
	return api.Patch(ctx, approved, client.MergeFromWithOptions(plan, client.MergeFromWithOptimisticLock{}))
}

func ignoreConflict(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return err
}
