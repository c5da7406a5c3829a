package checks

import (
	"fmt"

	"github.com/subgate/subgate/internal/facts"
)

// runningOperators finds what an OperatorGroup does to the operators that are installed under it. OLM fails their CSVs.
func runningOperators(s *facts.Snapshot) (findings []Finding) {
	for i := range s.RunningBundles {
		b := &s.RunningBundles[i]
		found := installModes(s, b)
		if s.Subject.Kind == facts.OperatorGroupSubject {
			found = append(found, rivalGroup(s, b)...)
		}
		for _, f := range found {
			f.Bundle, f.Fix = b.Name, "give the group targets that the operator supports"
			if f.Code == APIConflict {
				f.Fix = "keep the groups' targets apart"
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// hiddenCatalogs finds the Subscriptions whose global catalog an OperatorGroup hides.
func hiddenCatalogs(s *facts.Snapshot) (findings []Finding) {
	if !s.GlobalCatalogsHidden() {
		return nil
	}
	for i := range s.OtherSubscriptions.Value {
		if sub := &s.OtherSubscriptions.Value[i]; sub.Spec.CatalogSourceNamespace != s.Subject.Namespace && sub.Spec.CatalogSourceNamespace != "" {
			findings = append(findings, Finding{
				Code: CatalogNotVisible, Class: Broken, Culprit: sub.Name, Fix: "remove its exclude-global-namespace-resolution annotation",
				Summary: fmt.Sprintf("OperatorGroup %q hides catalog %s from Subscription %q", s.Group().Name, facts.SourceOf(sub), sub.Name),
			})
		}
	}
	return findings
}
