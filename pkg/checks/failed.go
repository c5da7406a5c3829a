package checks

import (
	"cmp"
	"fmt"
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// failsForward reports whether OLM will move past a failed plan or CSV to a newer bundle.
func failsForward(s *facts.Snapshot) bool {
	group := s.Group()
	return group != nil && group.UpgradeStrategy() == operatorsv1.UpgradeStrategyUnsafeFailForward &&
		slices.ContainsFunc(s.Bundles, func(b facts.Bundle) bool {
			return b.Reason == facts.Subscribed && b.Name != s.Subscription.Status.CurrentCSV
		})
}

// failedPlan finds an InstallPlan that has failed before this Subscription's part of it was done. OLM never takes it up again.
func failedPlan(s *facts.Snapshot) []Finding {
	plan, known := s.InstallPlan.Get()
	name := s.Subscription.Status.CurrentCSV
	if !known || plan.Status.Phase != operators.InstallPlanPhaseFailed || !slices.Contains(plan.Spec.ClusterServiceVersionNames, name) || failsForward(s) {
		return nil
	}
	// A CSV that is past Pending has all that it needs from the plan.
	if csv := facts.FindCSV(s.CSVs.Value, name); s.CSVs.State != facts.Present || (csv != nil && (csv.Status.Phase != operators.CSVPhasePending || facts.HasSucceeded(csv))) {
		return nil
	}
	f := Finding{
		Code: InstallFailed, Class: Broken, Culprit: plan.Name,
		Summary: fmt.Sprintf("InstallPlan %s for %s has failed: %s", plan.Name, name, text.Truncate(facts.PlanFailure(plan), 400)),
		Fix:     "remove the cause, then " + command("repair", &s.Install),
	}
	if plan.Status.AttenuatedServiceAccountRef != nil {
		// OLM restarts such a plan when rights change.
		f.Class = Waiting
	}
	return []Finding{f}
}

var finalReasons = []operators.ConditionReason{operators.CSVReasonComponentFailedNoRetry, operators.CSVReasonInvalidInstallModes, operators.CSVReasonInvalidStrategy}

// failedCSV passes on OLM's own word about a CSV that has failed, when no check has found the cause.
func failedCSV(s *facts.Snapshot, found []Finding) []Finding {
	if s.Subject.Kind != subscription || failsForward(s) || slices.ContainsFunc(found, func(f Finding) bool { return f.Class.AtLeast(Waiting) }) {
		return nil
	}
	status := &s.Subscription.Status
	csv := cmp.Or(facts.FindCSV(s.CSVs.Value, status.CurrentCSV), facts.FindCSV(s.CSVs.Value, status.InstalledCSV))
	if csv == nil {
		return nil
	}
	f := Finding{Code: InstallFailed, Class: Waiting, Culprit: csv.Name, Fix: command("explain", &s.Install)}
	switch failure := facts.LastFailure(csv); {
	case failure != nil:
		f.Summary = fmt.Sprintf("%s has failed (%s): %s", csv.Name, failure.Reason, text.Truncate(failure.Message, 300))
		if csv.Status.Phase == operators.CSVPhaseFailed && slices.Contains(finalReasons, failure.Reason) {
			f.Class = Broken
		}
	case s.Outages && facts.LongPending(csv, s.Now):
		f.Summary = fmt.Sprintf("%s stays Pending (%s): %s", csv.Name, csv.Status.Reason, text.Truncate(csv.Status.Message, 300))
	default:
		return nil
	}
	if facts.FindCSV(s.CSVs.Value, csv.Spec.Replaces) != nil {
		f.Fix = "keep " + csv.Spec.Replaces + ", and " + command("repair", &s.Install)
	}
	return []Finding{f}
}

// stalledNeighbour finds another Subscription's upgrade that has stopped halfway. With both of its CSVs there, OLM can resolve nothing.
func stalledNeighbour(s *facts.Snapshot) []Finding {
	stalled, proven := wedgedUpgrade(s)
	status := &s.Subscription.Status
	if group := s.Group(); stalled == nil || s.Refusal != nil || group == nil || group.UpgradeStrategy() == operatorsv1.UpgradeStrategyUnsafeFailForward ||
		slices.Contains([]string{status.CurrentCSV, status.InstalledCSV}, stalled.Name) || status.InstalledCSV == stalled.Spec.Replaces {
		return nil
	}
	f := stalledUpgrade(s, stalled)
	f.Class, f.Culprit = Waiting, stalled.Spec.Replaces
	// Only the verdict of an installed operator goes so far, since a request is not denied over this.
	if proven && status.InstalledCSV != "" {
		f.Class = Broken
	}
	return []Finding{f}
}

func stalledUpgrade(s *facts.Snapshot, csv *operators.ClusterServiceVersion) Finding {
	f := Finding{
		Code:    NamespaceBlocked,
		Summary: fmt.Sprintf("this namespace is stuck on the upgrade from %s to %s, which has not succeeded", csv.Spec.Replaces, csv.Name),
		Fix:     fmt.Sprintf("repair that upgrade, and keep %s, the last version that worked", csv.Spec.Replaces),
	}
	for _, sub := range append(slices.Clip(s.OtherSubscriptions.Value), *s.Subscription) {
		if sub.Status.CurrentCSV == csv.Name {
			f.Fix = fmt.Sprintf("keep %s, and run: %s", csv.Spec.Replaces, facts.Command("repair", sub.Namespace, sub.Name))
		}
	}
	return f
}
