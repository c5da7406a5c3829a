package scenario

import (
	"errors"
	"fmt"
	"slices"

	"github.com/subgate/subgate/pkg/checks"
)

// Agreement says how the gate's answer in enforce mode compares with what OLM then did.
type Agreement string

// Only a denied stall is one that the gate has prevented.
const (
	NoStall         Agreement = "Does not stall, and is not called Broken"
	StallDenied     Agreement = "Stalls, and is denied"
	StallWarned     Agreement = "Stalls, and is only warned of"
	StallUnverified Agreement = "Stalls, and is Unverified"
	StallMissed     Agreement = "Stalls, and passes"
	FalseRejection  Agreement = "Does not stall, but is called Broken"
)

// Agreements lists them all, in the order of a summary.
var Agreements = []Agreement{NoStall, StallDenied, StallWarned, StallUnverified, StallMissed, FalseRejection}

// Compare sorts an answer by its worst finding. So a stall with both a doubt and some advice is Unverified.
func Compare(a Answer, stalled bool) Agreement {
	has := func(class checks.Class) bool { return hasClass(a.Findings, class) }
	switch {
	case !stalled && has(checks.Broken):
		return FalseRejection
	case !stalled:
		return NoStall
	case len(a.Findings) == 0:
		return StallMissed
	case a.Denied:
		return StallDenied
	case has(checks.Unverified) && !has(checks.Broken) && !has(checks.Waiting):
		return StallUnverified
	}
	return StallWarned
}

// Agreement is what the scenario expects Compare to give.
func (s *Scenario) Agreement() Agreement {
	return Compare(Answer{Findings: s.Gate.Findings, Denied: s.Gate.Denies()}, len(s.OLM.Stalls) > 0)
}

// Disagreement holds the rule that no scenario can opt out of: what is Broken stalls, and what passes does not.
func Disagreement(findings []Finding, stalled bool) error {
	switch Compare(Answer{Findings: findings}, stalled) {
	case FalseRejection:
		return fmt.Errorf("a false rejection: the gate says %v, but OLM does not stall", findings)
	case StallMissed:
		return errors.New("a missed stall: the gate passes what OLM stalls on")
	default:
		return nil
	}
}

func hasClass(findings []Finding, class checks.Class) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Class() == class })
}
