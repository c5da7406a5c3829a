package checks

import (
	"fmt"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// OLM makes one InstallPlan for a whole namespace, so these checks look at what the neighbours do to it.

// orphanedSubscription finds an olm.generated-by annotation that names no InstallPlan, as a copied or restored
// Subscription has. OLM then abandons every sync of the namespace, without a condition.
func orphanedSubscription(s *facts.Snapshot) []Finding {
	if s.Refusal != nil {
		return nil
	}
	var findings []Finding
	for _, name := range s.Orphans.Value {
		f := Finding{
			Code: NamespaceBlocked, Class: Broken, Culprit: name,
			Summary: fmt.Sprintf("this namespace is already stuck on Subscription %q: its %s annotation names an InstallPlan that does not exist", name, facts.GeneratedByAnnotation),
			Fix:     "remove that annotation",
		}
		if name == s.Subscription.Name {
			f.Code = ResolutionFailed
			f.Summary = fmt.Sprintf("the %s annotation names an InstallPlan that does not exist, which stops OLM in this namespace", facts.GeneratedByAnnotation)
		}
		findings = append(findings, f)
	}
	return findings
}

// neighbourUnpack finds a neighbour's bundle that cannot be unpacked: OLM makes no plan until every bundle is.
func neighbourUnpack(s *facts.Snapshot) (findings []Finding) {
	for i := range s.NeighbourBundles {
		b := &s.NeighbourBundles[i]
		for _, cause := range slices.Concat(imageFindings(&s.Install, b), unpackJob(&s.Install, b)) {
			f := Finding{
				Code: NamespaceBlocked, Class: cause.Class, Bundle: b.Name, Culprit: cause.Culprit, Detail: cause.Detail, restsOn: pickedBundle,
				Summary: fmt.Sprintf("the plan for this namespace waits on %s: %s", neighbourOf(s, b), cause.Summary),
				Fix:     "repair that Subscription",
			}
			switch {
			case cause.Class == Advisory:
				continue
			case cause.Class == Unverified:
				f.Code, f.Fix = CheckIncomplete, cause.Fix
			case cause.Code == BundleUnpackFailed:
				f.Fix = cause.Fix
			}
			findings = append(findings, f)
		}
	}
	return findings
}

// neighbourManifests finds a neighbour's manifest that will fail the shared plan. It is advice, since the steps before that one are still taken.
func neighbourManifests(s *facts.Snapshot) (findings []Finding) {
	for i := range s.NeighbourBundles {
		b := &s.NeighbourBundles[i]
		content, known := b.Content.Get()
		if !known {
			continue
		}
		var found faults
		found.inManifests(content)
		found.inCRDNames(content)
		found.addObjections(&s.Install, b)
		// Without its CSV, a bundle needs only the APIs of its other manifests, and only those fail a plan.
		shipped := *b
		shipped.Content = facts.Known(&facts.Content{CSV: &operators.ClusterServiceVersion{}, Objects: content.Objects, CRDs: content.CRDs})
		causes := slices.Concat(found.report(b, Broken, "is invalid"), manifestKinds(s, b), servedAPIs(&s.Install, &shipped), storedVersions(&s.Install, b))
		if at := slices.IndexFunc(causes, func(f Finding) bool { return f.Class.AtLeast(Waiting) }); at >= 0 {
			findings = append(findings, Finding{
				Code: NamespaceBlocked, Class: Advisory, Bundle: b.Name, Culprit: string(causes[at].Code), Fix: "repair that Subscription first", restsOn: pickedBundle,
				Summary: fmt.Sprintf("the plan for this namespace will fail on %s: %s", neighbourOf(s, b), causes[at].Summary),
			})
		}
	}
	return findings
}

func neighbourOf(s *facts.Snapshot, b *facts.Bundle) string {
	at := slices.IndexFunc(s.OtherSubscriptions.Value, func(n operators.Subscription) bool { return n.Spec.Package == b.Package })
	if at < 0 {
		return b.Name + ", a dependency of another Subscription"
	}
	return fmt.Sprintf("Subscription %q", s.OtherSubscriptions.Value[at].Name)
}

// manualApproval warns that one Manual Subscription makes every plan in the namespace Manual.
func manualApproval(s *facts.Snapshot) []Finding {
	if s.Subscription.Spec.InstallPlanApproval == operators.ApprovalManual || len(s.Bundles) == 0 || s.Subscription.Status.InstalledCSV == s.Bundles[0].Name {
		return nil
	}
	var manual []string
	for i := range s.OtherSubscriptions.Value {
		if n := &s.OtherSubscriptions.Value[i]; n.Spec.InstallPlanApproval == operators.ApprovalManual {
			manual = append(manual, n.Name)
		}
	}
	if len(manual) == 0 {
		return nil
	}
	return []Finding{{
		Code: ManualApprovalInherited, Class: Advisory,
		Summary: fmt.Sprintf("the install will wait for approval, because Subscription %s in this namespace is Manual", text.List(quoted(manual), 3)),
		Fix:     "approve the InstallPlan, or use another namespace",
	}}
}
