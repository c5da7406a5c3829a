package checks

import (
	"slices"
	"strings"

	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/facts"
)

// restingOn lists, for each topic, the codes that cannot be found without its facts. A test fails for a code that is left out.
// A finding about a bundle also rests on the plan, and one about an image on that image.
var restingOn = map[facts.Topic][]Code{
	facts.TopicManager:  {OLMUnavailable, BundleUnsupported, KindUnsupported, InstallModeUnsupported, InstallerAccountMissing, InstallerAccountForbidden},
	facts.TopicOwners:   {ObjectOwned},
	facts.TopicCatalogs: {CatalogNotFound, CatalogNotVisible, CatalogStarting, CatalogUnhealthy, CatalogUnreachable, OtherCatalogUnhealthy},
	facts.TopicGroups: {
		CatalogNotVisible, OtherCatalogUnhealthy, OperatorGroupMissing, OperatorGroupAmbiguous, OperatorGroupInvalid, OperatorGroupNoTargets,
		OperatorGroupAccountMissing, OperatorGroupAccountForbidden, InstallModeUnsupported, APIConflict,
	},
	facts.TopicOperators: {CatalogNotVisible, NamespaceBlocked, LeftoverConflict, DeploymentSelectorChanged, InstallFailed, CSVDeleted, ManualApprovalInherited},
	facts.TopicPlan: {
		PackageNotFound, ChannelNotFound, StartingCSVNotFound, DependencyUnsatisfied, DuplicateSubscription, UnownedCSV, APIConflict,
		NamespaceBlocked, ResolutionFailed, UpgradeHeld, NoUpgradePath, ManualApprovalInherited, VersionNotApproved, NotMirrored, VersionNotFound, CatalogAmbiguous,
	},
	facts.TopicInstallPlans: {NamespaceBlocked, ResolutionFailed, InstallFailed},
	facts.TopicHolds:        {UpgradeHeld},
	facts.TopicOtherGroups:  {APIConflict, InstallModeUnsupported},
	facts.TopicRelease:      {KindUnsupported, OtherCatalogUnhealthy, UnpackPodRefused},
	facts.TopicKubeVersion:  {KubeVersionUnsupported},
	facts.TopicAPIs:         {APINotServed, APIServiceUnavailable, LeftoverConflict},
	facts.TopicCRDs:         {CRDVersionDropped, CRDUpgradeUnsafe, CustomResourceInvalid, CustomResourceUnlistable, LeftoverConflict},
	facts.TopicResources:    {CustomResourceInvalid, CustomResourceUnlistable},
	facts.TopicNodes:        {ImagePlatformMissing, NoMatchingNode, PodUnschedulable},
	facts.TopicPodRules:     {UnpackPodRefused, LimitRangeViolated, PodSecurityViolated, QuotaExceeded, PlacementRefused},
	facts.TopicValidity:     {BundleInvalid},
	facts.TopicSCCs:         {SCCRefused},
	facts.TopicControllers:  {OLMUnavailable},
	facts.TopicRights:       {OperatorGroupAccountMissing, OperatorGroupAccountForbidden, InstallerAccountMissing, InstallerAccountForbidden},
	facts.TopicObjects:      {LeftoverConflict, PodReferenceMissing, ClaimUnbound, NamespaceMissing},
	facts.TopicCondition:    {OperatorNotUpgradeable},
	facts.TopicRollouts:     {OperatorDown},
	facts.TopicUnpack:       {BundleUnpackFailed, NamespaceBlocked},
	facts.TopicManifests: {
		OperatorGroupAccountForbidden, APIConflict, BundleTooLarge, BundleInvalid, KindUnsupported, APINotServed, CRDVersionDropped,
		CustomResourceInvalid, CustomResourceUnlistable, InstallModeUnsupported, KubeVersionUnsupported, DeploymentSelectorChanged, LeftoverConflict,
		DeploymentInvalid, PodReferenceMissing, LimitRangeViolated, PodSecurityViolated, QuotaExceeded, NoMatchingNode, PodUnschedulable, ConfigNotApplied,
		PlacementRefused, SCCRefused, ClaimUnbound, RunsAsRoot, BundleUnsupported, ObjectOwned, CRDUpgradeUnsafe, InstallerAccountForbidden,
	},
}

// Undecided reports whether a judgement could neither prove a fault nor rule it out, because a fact that this very fault rests on is unknown.
// s and found are the judgement's facts and findings. The fault comes from another judgement, of an earlier or a later state.
func Undecided(fault Finding, s *facts.Snapshot, found []Finding) bool {
	if s.Subject.Kind == "" {
		return true // The judgement itself has failed.
	}
	b := anyBundleNamed(s, fault.Bundle)
	if at := slices.IndexFunc(found, fault.SameFault); at >= 0 {
		outdated := b != nil && anyRolling(s, b.Catalog) && found[at].Class == Waiting
		return found[at].Class == Unverified || outdated
	}
	if b != nil && (imageUndecided(fault, b) || resourcesUndecided(fault, b)) {
		return true
	}
	return slices.ContainsFunc(s.Gaps(), func(gap facts.NamedGap) bool {
		switch {
		case gap.Bundle != "" && gap.Bundle != fault.Bundle, !strings.Contains(fault.Culprit, gap.Object):
			return false
		case gap.Topic == facts.TopicPlan && (s.Refusal != nil || b != nil):
			// What OLM does about this bundle is known, even if that is nothing.
			return false
		case gap.Topic == facts.TopicManifests && listingShows(b, fault.Code):
			return false
		case fault.Bundle != "" && b == nil:
			return gap.Topic == facts.TopicPlan || gap.Topic == facts.TopicOperators
		}
		return slices.Contains(restingOn[gap.Topic], fault.Code)
	})
}

func anyBundleNamed(s *facts.Snapshot, name string) *facts.Bundle {
	bundles := slices.Concat(s.Bundles, s.NeighbourBundles, s.LaterBundles, s.RunningBundles)
	if at := slices.IndexFunc(bundles, func(b facts.Bundle) bool { return b.Name == name }); at >= 0 {
		return &bundles[at]
	}
	return nil
}

// imageUndecided reports whether the fault blames an image that got no answer, or that only the unread manifests would name.
func imageUndecided(fault Finding, b *facts.Bundle) bool {
	if !codes.Of(fault.Code).Is(codes.AboutImage) && fault.Code != NamespaceBlocked {
		return false
	}
	return slices.ContainsFunc(append([]string{fault.Culprit}, fault.OtherImages...), func(reference string) bool {
		if at := slices.IndexFunc(b.Images, func(image facts.Image) bool { return image.Reference == reference }); at >= 0 {
			return b.Images[at].Undecided()
		}
		return b.Content.State == facts.Unknown && b.Content.Kind != facts.GapNotNeeded
	})
}

func resourcesUndecided(fault Finding, b *facts.Bundle) bool {
	return slices.Contains(restingOn[facts.TopicResources], fault.Code) && slices.ContainsFunc(b.Resources, func(r facts.Resources) bool {
		return r.CRD == fault.Culprit && r.Invalid.State != facts.Present
	})
}

// listingShows reports whether the catalog's copy of the CSV has the field that the code is about, so that the manifests are not needed.
func listingShows(b *facts.Bundle, code Code) bool {
	if b == nil || b.Listed == nil {
		return false
	}
	switch code {
	case KubeVersionUnsupported:
		return b.Listed.Spec.MinKubeVersion != ""
	case InstallModeUnsupported:
		return len(b.Listed.Spec.InstallModes) > 0
	case APIConflict:
		return len(b.OwnedAPIs()) > 0
	}
	return false
}
