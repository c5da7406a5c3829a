package checks

import (
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// deleteUnusedCRD is only for a CRD that the gate has listed and found empty, since all of its resources go with a CRD.
const deleteUnusedCRD = "delete that CRD, which has no resources in any namespace"

// storedVersions finds a CRD that would drop a version in which the cluster has stored objects. CRDs outlive their
// operator, so a reinstall meets this as well as an upgrade. OLM fails the InstallPlan for good.
func storedVersions(s *facts.Install, b *facts.Bundle) (findings []Finding) {
	content, known := b.Content.Get()
	if !known {
		return nil
	}
	for i := range content.CRDs {
		crd := &content.CRDs[i]
		existing := s.ExistingCRDs.Value[crd.Name]
		dropped := facts.VersionsNotIn(crd, existing.StoredVersions)
		if len(dropped) == 0 {
			continue
		}
		f := Finding{
			Code: CRDVersionDropped, Class: Broken, Culprit: crd.Name,
			Summary: fmt.Sprintf("%s drops version %s of CRD %s, which the cluster lists as stored", b.Describe(), text.List(dropped, 3), crd.Name),
			Fix:     "first rewrite all of its resources in a version that stays, and only then take the old one out of status.storedVersions",
		}
		if existing.Deleting {
			// It may be gone by the time that OLM comes to it.
			f.Class, f.Fix = Waiting, awaitDeletion(s, b.HeldCRDs[crd.Name])
		} else if slices.Contains(b.UnusedCRDs, crd.Name) {
			f.Fix = deleteUnusedCRD
		}
		findings = append(findings, f)
	}
	return findings
}
