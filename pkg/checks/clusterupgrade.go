package checks

import (
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/facts"
)

// clusterUpgrade finds an installed operator that does not support the cluster's next version, and the upgrade that does.
func clusterUpgrade(s *facts.Install) []Finding {
	var installed *facts.Bundle
	var findings []Finding
	switch {
	case s.ClusterUpgrade == nil:
		return nil
	case len(s.RunningBundles) > 0:
		installed = &s.RunningBundles[0]
		for _, sentence := range installed.Omissions {
			findings = append(findings, Finding{Code: CheckIncomplete, Class: Unverified, Summary: sentence})
		}
	case len(s.Bundles) > 0:
		// One that is not installed yet will be by then.
		installed = &s.Bundles[0]
	default:
		return nil
	}
	obstacle := obstacleTo(s, installed)
	if obstacle == "" {
		return findings
	}
	f := Finding{
		Code: ClusterUpgradeBlocked, Class: Broken, Summary: installed.Describe() + " " + obstacle,
		Fix: "no upgrade in its channel supports " + s.ClusterUpgrade.String() + ", so look for another channel or catalog",
	}
	for _, hop := range slices.Backward(installed.Elsewhere) {
		if s.ClusterUpgrade.BlockedBy(hop.MaxOpenShift) == "" {
			f.Fix = fmt.Sprintf("no upgrade in its channel supports %s; try channel %q, which leads to %s", s.ClusterUpgrade, hop.Channel, hop.Name)
		}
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
	if obstacle := upgrade.BlockedBy(b.MaxOpenShift); obstacle != "" {
		return obstacle
	}
	for _, api := range neededAPIs(s, b) {
		if removedBy(api, upgrade.Kubernetes) {
			return fmt.Sprintf("needs %s (%s), which %s does not serve", api.Kind, api.GroupVersion(), upgrade)
		}
	}
	return ""
}
