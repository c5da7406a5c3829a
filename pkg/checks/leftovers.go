package checks

import (
	"cmp"
	"fmt"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/workload"
)

// leftovers finds existing objects that OLM would have to change in a way that is not allowed, or will not take over.
// Someone may be about to delete one, as in a move from Helm, so that most are only Waiting.
func leftovers(s *facts.Snapshot, b *facts.Bundle) (findings []Finding) {
	content, known := b.Content.Get()
	if !known || content.CSV == nil {
		return nil
	}
	report := func(class Class, culprit fmt.Stringer, conflict, fix string) {
		findings = append(findings, Finding{
			Code: LeftoverConflict, Class: class, Culprit: culprit.String(), Fix: fix,
			Summary: fmt.Sprintf("%s is in the way of %s: %s", culprit, b.Describe(), conflict),
		})
	}
	for i := range content.CRDs {
		crd := &content.CRDs[i]
		existing, name := s.ExistingCRDs.Value[crd.Name], facts.ObjectName{Kind: "CRD", Name: crd.Name}
		switch change := existing.FixedField(crd); {
		case len(b.HeldCRDs[crd.Name].Finalizers) > 0 && !existing.Obstructs(crd):
			report(Advisory, name, "it is being deleted, and will go even after the install", awaitDeletion(&s.Install, b.HeldCRDs[crd.Name]))
		case change == "":
		case existing.Deleting:
			report(Waiting, name, "Kubernetes refuses to change its "+change, awaitDeletion(&s.Install, b.HeldCRDs[crd.Name]))
		case slices.Contains(b.UnusedCRDs, crd.Name):
			report(Broken, name, "Kubernetes refuses to change its "+change, deleteUnusedCRD)
		default:
			report(Broken, name, "Kubernetes refuses to change its "+change, "pick another bundle, and keep the CRD, since its resources would go with it")
		}
	}
	if rival, crd := rivalOwner(s, b); rival != "" {
		report(Broken, facts.ObjectName{Kind: "CSV", Name: rival}, "both own the CRD "+crd, "use another namespace")
	}
	for _, binding := range content.Bindings {
		if existing, found := b.Found(binding.ObjectName).Get(); found && (existing.RoleRef.Kind != binding.RoleRef.Kind || existing.RoleRef.Name != binding.RoleRef.Name) {
			report(Waiting, binding.ObjectName, "Kubernetes refuses to change its roleRef", "delete that binding, so that OLM makes it anew; its subjects lose the role "+existing.RoleRef.Name)
		}
	}
	for _, api := range content.CSV.Spec.APIServiceDefinitions.Owned {
		name := facts.ObjectName{Kind: "APIService", Name: api.GetName()}
		if existing, found := b.Found(name).Get(); found && existing.OwnerNamespace != s.Subject.Namespace {
			report(Waiting, name, "OLM takes over only one that an operator in this namespace owns", "delete that APIService; its API is then gone until this operator serves it")
		}
	}
	changed := deploymentSelectors(b)
	for i := range b.Workloads {
		w := &b.Workloads[i]
		// What the installed version made has a finding of its own, and must not be deleted.
		if existing, found := workload.Existing(b, w).Get(); found && len(changed) == 0 && !equality.Semantic.DeepEqual(existing.Selector, w.Selector) {
			report(Waiting, facts.ObjectName{Kind: "Deployment", Name: w.Name}, "Kubernetes refuses to change its spec.selector", "delete that Deployment; its pods stop, and OLM makes new ones")
		}
	}
	return findings
}

// awaitDeletion is the fix for a CRD that is being deleted. It names only resources in the subject's own namespace.
func awaitDeletion(s *facts.Install, holders facts.Holders) string {
	if len(holders.Finalizers) == 0 {
		return "wait until its deletion has finished; if that hangs, kubectl subgate audit -A says why"
	}
	var own []string
	for _, resource := range holders.Resources {
		if resource.Namespace == s.Subject.Namespace {
			own = append(own, resource.Name)
		}
	}
	return fmt.Sprintf("its deletion waits for the finalizer %s on %s: run their operator, or remove that to skip its clean-up",
		text.List(holders.Finalizers, 2), cmp.Or(text.List(quoted(own), 2), "resources outside this namespace"))
}

// rivalOwner finds a CSV that will stay and owns one of the bundle's CRDs. The resolver allows that if the versions differ, but OLM then fails the new CSV.
func rivalOwner(s *facts.Snapshot, b *facts.Bundle) (csv, crd string) {
	// OLM looks only while a CSV is Pending.
	if own := facts.FindCSV(s.CSVs.Value, b.Name); own != nil && own.Status.Phase != operators.CSVPhasePending && own.Status.Phase != operators.CSVPhaseFailed {
		return "", ""
	}
	for i := range s.CSVs.Value {
		other := &s.CSVs.Value[i]
		leaving := other.DeletionTimestamp != nil || facts.Replacement(s.CSVs.Value, other.Name) != nil ||
			slices.ContainsFunc(s.Steps.Value, func(step facts.Step) bool { return step.Replaces == other.Name || step.Name == other.Name })
		if leaving || other.Spec.Replaces == b.Name {
			continue
		}
		for _, owned := range b.CSV().Spec.CustomResourceDefinitions.Owned {
			if other.OwnsCRD(owned.Name) {
				return other.Name, owned.Name
			}
		}
	}
	return "", ""
}

// takenNames finds a CRD whose names the API server will not accept, because another of its group has one of them. OLM waits for that.
func takenNames(s *facts.Install, b *facts.Bundle) (findings []Finding) {
	for i := 0; b.Content.State == facts.Present && i < len(b.Content.Value.CRDs); i++ {
		crd := &b.Content.Value.CRDs[i]
		rival, name := s.APIs.Value.Rival(crd)
		existing := s.ExistingCRDs.Value[rival]
		// The plan may rewrite the rival without that name.
		if existing.Kind == "" || slices.ContainsFunc(slices.Concat(s.Bundles, s.NeighbourBundles), func(other facts.Bundle) bool {
			return other.Content.State == facts.Present && other.Content.Value.Ships("CustomResourceDefinition", rival)
		}) {
			continue
		}
		culprit := facts.ObjectName{Kind: "CRD", Name: rival}
		f := Finding{
			Code: LeftoverConflict, Class: Broken, Culprit: culprit.String(), Fix: "pick another bundle, or take the name from that CRD if it is only a short one",
			Summary: fmt.Sprintf("%s is in the way of %s: it has the name %q, which CRD %s asks for", culprit, b.Describe(), name, crd.Name),
		}
		if existing.Deleting {
			f.Class, f.Fix = Waiting, awaitDeletion(s, facts.Holders{})
		}
		// OLM v1 does not wait for a CRD, and the operator may run without it.
		if s.Subject.Installer == facts.OLMv1 {
			f.Class = Advisory
		}
		findings = append(findings, f)
	}
	return findings
}
