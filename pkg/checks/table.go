package checks

import (
	"slices"

	"github.com/subgate/subgate/internal/facts"
)

// row is one check, and the subjects that it holds for. It has either subject or bundle.
type row struct {
	installers []facts.Installer
	// kind, if set, limits the check to subjects of that kind.
	kind facts.SubjectKind

	subject func(*facts.Snapshot) []Finding
	// bundle is run on each step of the plan.
	bundle bundleCheck
	// laterToo says that the upgrades before a bundle cannot change the outcome, so that it can be known for a later one.
	laterToo bool
}

type bundleCheck func(*facts.Snapshot, *facts.Bundle) []Finding

var (
	v0 = []facts.Installer{facts.OLMv0}
	v1 = []facts.Installer{facts.OLMv1}
	// A check for every installer is wrapped in shared, sharedByBundle or alone, and so cannot read what only one of them has.
	every = []facts.Installer{facts.OLMv0, facts.OLMv1}
)

const subscription, extension = facts.SubscriptionSubject, facts.ClusterExtensionSubject

// table lists the checks in the order in which OLM would meet their faults.
var table = []row{
	{installers: v0, kind: facts.CatalogSourceSubject, subject: catalogChange},
	{installers: v0, kind: subscription, subject: downControllers},
	{installers: v0, kind: subscription, subject: catalogReference},
	{installers: v0, kind: subscription, subject: catalogHealth},
	{installers: v0, kind: subscription, subject: hostedCatalogs},
	{installers: v0, subject: operatorGroup},
	{installers: v0, subject: runningOperators},
	{installers: v0, kind: facts.OperatorGroupSubject, subject: hiddenCatalogs},
	{installers: v0, kind: subscription, subject: resolution},
	{installers: v0, kind: subscription, subject: stalledNeighbour},
	{installers: v0, kind: subscription, subject: orphanedSubscription},
	{installers: v0, subject: neighbourUnpack},
	{installers: v0, subject: neighbourManifests},
	{installers: v0, bundle: unpackPod},
	{installers: v1, kind: facts.ClusterCatalogSubject, subject: newClusterCatalog},
	{installers: v1, kind: extension, subject: managerDown},
	{installers: v1, kind: extension, subject: installerAccount},
	{installers: v1, kind: extension, subject: inlineConfig},
	{installers: v1, kind: extension, subject: clusterCatalogs},
	{installers: v1, kind: extension, subject: missedBundle},
	{installers: v1, kind: extension, subject: otherBuild},
	{installers: v1, bundle: unsupportedBundle, laterToo: true},
	{installers: every, bundle: sharedByBundle(imageFindings), laterToo: true},
	{installers: v0, bundle: sharedByBundle(bundleSize), laterToo: true},
	{installers: v1, bundle: releaseSize},
	{installers: v0, bundle: sharedByBundle(unpackJob)},
	{installers: v0, bundle: sharedByBundle(validBundle), laterToo: true},
	{installers: v1, bundle: renderableBundle, laterToo: true},
	{installers: v1, bundle: watchScope, laterToo: true},
	{installers: v1, bundle: certificateAPI},
	{installers: v1, bundle: nextOnly(ownedObjects)},
	{installers: v1, bundle: nextOnly(unsafeCRDs)},
	{installers: v1, bundle: installerRights},
	{installers: v0, bundle: accountRights},
	{installers: v0, bundle: manifestKinds, laterToo: true},
	{installers: every, bundle: sharedByBundle(servedAPIs), laterToo: true},
	{installers: every, bundle: sharedByBundle(storedVersions)},
	{installers: v0, bundle: customResources},
	{installers: v0, bundle: installModes, laterToo: true},
	{installers: v0, bundle: groupOverlap},
	{installers: v0, bundle: sharedByBundle(extensionCRDs)},
	{installers: v0, bundle: sharedByBundle(kubeVersion), laterToo: true},
	{installers: v0, bundle: alone(operatorCondition)},
	{installers: every, bundle: alone(deploymentSelectors), laterToo: true},
	{installers: v0, bundle: leftovers},
	{installers: every, bundle: sharedByBundle(takenNames)},
	{installers: every, bundle: sharedByBundle(validDeployments), laterToo: true},
	{installers: every, subject: shared(podFindings)},
	{installers: v0, bundle: unappliedConfig},
	{installers: every, subject: shared(newConfig)},
	{installers: v0, kind: subscription, subject: failedPlan},
	{installers: v0, subject: heldNeighbours},
	{installers: v0, kind: subscription, subject: upgradePath},
	{installers: v0, kind: subscription, subject: shared(clusterUpgrade)},
	{installers: v1, kind: extension, subject: strandedExtension},
	{installers: v1, kind: extension, subject: shared(clusterUpgrade)},
	{installers: v0, kind: subscription, subject: manualApproval},
	{installers: v0, kind: subscription, subject: mistypedApproval},
	{installers: every, bundle: alone(deprecations)},
	{installers: v0, subject: aggregatedAPIs},
}

// closingChecks also read what has been found so far. Each finds nothing in the snapshot of a subject that it does not concern.
var closingChecks = []func(*facts.Snapshot, []Finding) []Finding{earlierProofs, operatorDown, deletedCSV, failedCSV, failedExtension, laterUpgrades, incomplete}

func (r row) holdsFor(subject facts.Subject) bool {
	return slices.Contains(r.installers, subject.Installer) && (r.kind == "" || r.kind == subject.Kind)
}

func (r row) run(s *facts.Snapshot) []Finding {
	if r.subject != nil {
		return r.subject(s)
	}
	return ofEachBundle(&s.Install, func(b *facts.Bundle) []Finding { return r.bundle(s, b) })
}

// ofEachBundle runs a check on each step of the plan, and marks the findings as that bundle's.
func ofEachBundle(in *facts.Install, check func(*facts.Bundle) []Finding) (findings []Finding) {
	for i := range in.Bundles {
		for _, f := range check(&in.Bundles[i]) {
			f.Bundle, f.restsOn = in.Bundles[i].Name, f.restsOn|pickedBundle
			findings = append(findings, f)
		}
	}
	return findings
}

func shared(check func(*facts.Install) []Finding) func(*facts.Snapshot) []Finding {
	return func(s *facts.Snapshot) []Finding { return check(&s.Install) }
}

func sharedByBundle(check func(*facts.Install, *facts.Bundle) []Finding) bundleCheck {
	return func(s *facts.Snapshot, b *facts.Bundle) []Finding { return check(&s.Install, b) }
}

// nextOnly is for a check whose facts are gathered only for the first step.
func nextOnly(check bundleCheck) bundleCheck {
	return func(s *facts.Snapshot, b *facts.Bundle) []Finding {
		if b != &s.Bundles[0] {
			return nil
		}
		return check(s, b)
	}
}

func alone(check func(*facts.Bundle) []Finding) bundleCheck {
	return func(_ *facts.Snapshot, b *facts.Bundle) []Finding { return check(b) }
}
