package checks

import (
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

type check func(*facts.Snapshot) []Finding

// all lists the checks in the order in which OLM would meet their faults.
var all = []check{
	catalogReference,
	catalogHealth,
	operatorGroup,
	resolution,
	orphanedSubscription,
	neighbourUnpack,
	ofPickedBundles(imageFindings),
	ofPickedBundles(manifestKinds),
	ofPickedBundles(servedAPIs),
	ofPickedBundles(storedVersions),
	ofPickedBundles(installModes),
	ofPickedBundles(groupOverlap),
	ofPickedBundles(kubeVersion),
	matchingNodes,
	manualApproval,
	deprecations,
	aggregatedAPIs,
	incomplete,
}

// No field of a finding is longer than this, whatever a catalog holds.
const maxFieldLength = 2000

// Run applies every check and returns the findings, worst first.
func Run(s *facts.Snapshot) []Finding { return run(all, s) }

func run(checks []check, s *facts.Snapshot) []Finding {
	var findings []Finding
	for _, check := range checks {
		for _, f := range guarded(check, s) {
			for _, field := range []*string{&f.Summary, &f.Detail, &f.Fix, &f.Bundle} {
				*field = text.Truncate(text.Line(*field), maxFieldLength)
			}
			if !slices.Contains(findings, f) {
				findings = append(findings, f)
			}
		}
	}
	Sort(findings)
	return findings
}

func guarded(check check, s *facts.Snapshot) (findings []Finding) {
	defer func() {
		if cause := recover(); cause != nil {
			findings = []Finding{InternalError(cause)}
		}
	}()
	return check(s)
}

// InternalError is the finding for a panic in the gate, which proves nothing about the Subscription.
func InternalError(cause any) Finding {
	return Finding{
		Code: CheckIncomplete, Class: Unverified,
		Summary: text.Truncate(text.Line(fmt.Sprintf("a check failed inside the gate: %v", cause)), maxFieldLength),
		Fix:     "please report this as a bug in subgate",
	}
}

// ofPickedBundles weakens a check's findings when OLM may not install the bundles that the gate looked at.
func ofPickedBundles(inner check) check {
	return func(s *facts.Snapshot) []Finding {
		findings := inner(s)
		for i := range findings {
			f := &findings[i]
			switch {
			case f.Class.AtLeast(Waiting) && s.Partial && !isFirstChoice(s, f.Bundle):
				f.Class = Unverified
				f.Detail += " OLM may pick another bundle, since it sees a catalog that the gate could not read."
			case f.Class == Broken && rollingOut(s):
				f.Class = Waiting
			}
		}
		return findings
	}
}

func isFirstChoice(s *facts.Snapshot, bundle string) bool {
	// A finding that names no bundle may be about any of them.
	return !slices.ContainsFunc(s.Bundles, func(b facts.Bundle) bool {
		return (bundle == "" || bundle == b.Name) && !b.FirstChoice
	})
}

// describeBundle names a bundle, and says so when it is not the one that was asked for.
func describeBundle(b *facts.Bundle) string {
	if b.Reason == facts.Dependency {
		return "dependency " + b.Name
	}
	return "bundle " + b.Name
}
