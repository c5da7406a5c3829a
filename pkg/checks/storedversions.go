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
			existing := s.ExistingCRDs.Value[crd.Name]
			dropped := facts.VersionsNotIn(crd, existing.StoredVersions)
			if len(dropped) == 0 {
				continue
			}
			f := Finding{
				Code: CRDVersionDropped, Class: Broken, Bundle: b.Name,
				Summary: fmt.Sprintf("%s drops version %s of CRD %s, which the cluster lists as stored", describeBundle(b), text.List(dropped, 3), crd.Name),
				Fix:     "migrate its objects and update status.storedVersions, or delete the CRD if it is unused",
			}
			// It may be gone by the time that OLM comes to it.
			if existing.Deleting {
				f.Class, f.Fix = Waiting, "wait until its deletion has finished"
			}
			findings = append(findings, f)
		}
	}
	return findings
}
