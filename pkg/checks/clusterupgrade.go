package checks

import (
	"fmt"
	"slices"

	"github.com/blang/semver/v4"

	"github.com/subgate/subgate/internal/facts"
)

// clusterUpgrade finds an installed operator that does not support the cluster's next version, and the upgrade that does.
func clusterUpgrade(s *facts.Install) []Finding {
	if s.ClusterUpgrade == nil || len(s.RunningBundles) == 0 {
		return nil
	}
	installed := &s.RunningBundles[0]
	var findings []Finding
	for _, sentence := range installed.Omissions {
		findings = append(findings, Finding{Code: CheckIncomplete, Class: Unverified, Summary: sentence})
	}
	obstacle := obstacleTo(s, installed)
	if obstacle == "" {
		return findings
	}
	f := Finding{
		Code: ClusterUpgradeBlocked, Class: Broken, Summary: installed.Describe() + " " + obstacle,
		Fix: "no upgrade in its channel supports " + s.ClusterUpgrade.String() + ", so look for another channel or catalog",
	}
	now := *s
	now.ClusterUpgrade = nil
	needsNewerCluster := ""
	for _, b := range slices.Concat(s.Bundles, s.LaterBundles) {
		if b.Reason == facts.Dependency {
			continue
		}
		if early := kubeVersion(&now, &b); len(early) > 0 && needsNewerCluster == "" {
			needsNewerCluster = ", but on the way " + early[0].Summary
		}
		if obstacleTo(s, &b) == "" {
			f.Bundle, f.Fix = b.Name, "upgrade it to "+b.Name+" first"+needsNewerCluster
			break
		}
	}
	return append(findings, f)
}

// obstacleTo completes "bundle X ...", or is empty if the bundle supports the new cluster.
func obstacleTo(s *facts.Install, b *facts.Bundle) string {
	upgrade := s.ClusterUpgrade
	if upgrade.OpenShift > 0 && b.MaxOpenShift != "" {
		switch limit, err := semver.ParseTolerant(b.MaxOpenShift); {
		case err != nil:
			return fmt.Sprintf("has the %s %q, which OLM cannot parse, and so blocks every upgrade of OpenShift", facts.MaxOpenShiftProperty, b.MaxOpenShift)
		case limit.LT(semver.Version{Major: 4, Minor: upgrade.OpenShift}):
			return fmt.Sprintf("has the %s %s, which blocks the upgrade to %s", facts.MaxOpenShiftProperty, b.MaxOpenShift, upgrade)
		}
	}
	for _, api := range neededAPIs(s, b) {
		if removedBy(api, upgrade.Kubernetes) {
			return fmt.Sprintf("needs %s (%s), which %s does not serve", api.Kind, api.GroupVersion(), upgrade)
		}
	}
	return ""
}
