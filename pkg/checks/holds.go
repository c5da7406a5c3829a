package checks

import (
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/facts"
)

// earlierProofs repeats each fault of a stored hold for as long as the fact that it rests on is unknown.
// "Could not tell" would let the InstallPlan through, and for good.
func earlierProofs(s *facts.Snapshot, found []Finding) (findings []Finding) {
	for _, hold := range s.Holds.Value {
		isNext := slices.ContainsFunc(s.Bundles, func(b facts.Bundle) bool {
			return b.Name == hold.Bundle && b.Image == hold.Image && b.Replaces == hold.Replaces
		})
		if !isNext && !mayStillBeNext(s, &hold) {
			continue
		}
		for _, fault := range hold.Faults {
			f := Finding{
				Code: Code(fault.Code), Class: Broken, Bundle: hold.Bundle, Culprit: fault.Culprit, OtherImages: fault.OtherImages,
				Summary: fault.Summary, Fix: fault.Fix, Detail: "This was proven earlier, and cannot be checked again just now.",
			}
			if Undecided(f, s, found) {
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// mayStillBeNext reports whether the gate cannot see which bundle comes next, and nothing says that it is another.
func mayStillBeNext(s *facts.Snapshot, hold *facts.Hold) bool {
	if sub := s.Subscription; s.Subject.Kind == subscription {
		return !s.Resolved() && sub.Name == hold.Subscription && sub.Status.InstalledCSV == hold.Replaces && facts.TargetOf(sub) == hold.Target
	}
	return slices.Contains(s.Unmatched, hold.Bundle)
}

// heldNeighbours says that another Subscription's upgrade is held. A namespace has one InstallPlan, so everything in it waits.
func heldNeighbours(s *facts.Snapshot) (findings []Finding) {
	for _, hold := range s.Holds.Value {
		if len(hold.Faults) == 0 || !slices.ContainsFunc(s.Steps.Value, func(step facts.Step) bool { return step.Reason == facts.ForNeighbour && step.Name == hold.Bundle }) {
			continue
		}
		f := Finding{Code: UpgradeHeld, Class: Advisory, Culprit: hold.Bundle, Fix: "repair or bypass that upgrade"}
		waits := "any upgrade will wait"
		if len(s.Bundles) > 0 {
			f.Class, waits = Waiting, s.Bundles[0].Name+" waits"
		}
		f.Summary = fmt.Sprintf("%s, because the upgrade of Subscription %q to %s is held: %s", waits, hold.Subscription, hold.Bundle, hold.Faults[0].Summary)
		findings = append(findings, f)
	}
	return findings
}
