package checks

import (
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// A check reads the whole snapshot. A bundleCheck reads one step of the plan, and knows nothing of the subject.
type (
	check       func(*facts.Snapshot) []Finding
	bundleCheck func(*facts.Snapshot, *facts.Bundle) []Finding
	// A closingCheck also needs to know what has been found so far.
	closingCheck func(*facts.Snapshot, []Finding) []Finding
)

// all lists the checks in the order in which OLM would meet their faults.
var all = slices.Concat([]check{
	catalogChange,
	ofSubscription(catalogReference),
	ofSubscription(catalogHealth),
	ofSubscription(hostedCatalogs),
	operatorGroup,
	runningOperators,
	ofSubscription(resolution),
	ofSubscription(stalledNeighbour),
	ofSubscription(orphanedSubscription),
	neighbourUnpack,
	ofEachBundle(unpackPod),
	ofEachBundle(imageFindings),
	ofEachBundle(bundleSize),
	ofEachBundle(unpackJob),
	ofEachBundle(validBundle),
	ofEachBundle(accountRights),
	ofEachBundle(manifestKinds),
	ofEachBundle(servedAPIs),
	ofEachBundle(storedVersions),
	ofEachBundle(customResources),
	ofEachBundle(installModes),
	ofEachBundle(groupOverlap),
	ofEachBundle(kubeVersion),
	ofEachBundle(operatorCondition),
	ofEachBundle(deploymentSelectors),
	ofEachBundle(leftovers),
	ofEachBundle(validDeployments),
}, podChecks, []check{
	ofEachPod(unappliedConfig),
	newConfig,
	ofSubscription(failedPlan),
	heldNeighbours,
	ofSubscription(upgradePath),
	ofSubscription(clusterUpgrade),
	ofSubscription(manualApproval),
	ofSubscription(mistypedApproval),
	ofEachBundle(deprecations),
	aggregatedAPIs,
})

// podChecks follow a Deployment's pods through admission, scheduling and start.
var podChecks = []check{
	ofEachPod(podReferences),
	ofEachPod(limitRanges),
	ofEachPod(podSecurity),
	ofEachPod(unspecifiedResources),
	quotaRoom,
	ofEachBundle(matchingNodes),
	ofEachPod(schedulable),
}

var closing = []closingCheck{earlierProofs, failedCSV, laterUpgrades, incomplete}

func ofSubscription(inner check) check {
	return func(s *facts.Snapshot) []Finding {
		if s.Subject.Kind != facts.SubscriptionSubject {
			return nil
		}
		return inner(s)
	}
}

func ofEachBundle(inner bundleCheck) check {
	return func(s *facts.Snapshot) (findings []Finding) {
		for i := range s.Bundles {
			for _, f := range inner(s, &s.Bundles[i]) {
				f.Bundle, f.restsOn = s.Bundles[i].Name, f.restsOn|pickedBundle
				findings = append(findings, f)
			}
		}
		return findings
	}
}

// No field of a finding is longer than this, whatever a catalog holds.
const maxFieldLength = 2000

// Run applies every check and returns the findings, worst first.
func Run(s *facts.Snapshot) []Finding { return run(all, s) }

func run(checks []check, s *facts.Snapshot) []Finding {
	var findings []Finding
	checks = slices.Clip(checks)
	for _, last := range closing {
		checks = append(checks, func(s *facts.Snapshot) []Finding { return last(s, findings) })
	}
	for _, check := range checks {
		for _, f := range guarded(check, s) {
			for _, field := range []*string{&f.Summary, &f.Detail, &f.Fix, &f.Bundle, &f.Culprit} {
				*field = text.Truncate(text.Line(*field), maxFieldLength)
			}
			repeated := slices.ContainsFunc(findings, func(said Finding) bool {
				return said.SameFault(f) && said.Class == f.Class && said.String() == f.String()
			})
			if !repeated {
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
	for _, f := range check(s) {
		findings = append(findings, weaken(f, s))
	}
	return findings
}

const reportBug = "please report this as a bug in subgate"

// InternalError is the finding for a panic in the gate, which proves nothing about the Subscription.
func InternalError(cause any) Finding {
	return Finding{
		Code: CheckIncomplete, Class: Unverified, Fix: reportBug,
		Summary: text.Truncate(text.Line(fmt.Sprintf("a check failed inside the gate: %v", cause)), maxFieldLength),
	}
}
