package checks

import (
	"fmt"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// storedVersions finds a CRD that would drop a version in which the cluster has stored objects. CRDs outlive their
// operator, so a reinstall meets this as well as an upgrade. OLM fails the InstallPlan for good.
func storedVersions(s *facts.Snapshot) []Finding {
	var findings []Finding
	for i := range s.Bundles {
		b := &s.Bundles[i]
		content, known := b.Content.Get()
		if !known {
			continue
		}
		for j := range content.CRDs {
			crd := &content.CRDs[j]
			if dropped := facts.VersionsNotIn(crd, s.StoredVersions.Value[crd.Name]); len(dropped) > 0 {
				findings = append(findings, Finding{
					Code: CRDVersionDropped, Class: Broken, Bundle: b.Name,
					Summary: fmt.Sprintf("%s drops version %s of CRD %s, which the cluster lists as stored", describeBundle(b), text.List(dropped, 3), crd.Name),
					Fix:     "migrate its objects and update status.storedVersions, or delete the CRD if it is unused",
				})
			}
		}
	}
	return findings
}
