package checks

import (
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/facts"
)

// customResources finds existing resources that stand in the way of a bundle's CRDs. OLM validates them all against
// the new schema, and fails the InstallPlan after it has created the CSV.
func customResources(s *facts.Snapshot, b *facts.Bundle) (findings []Finding) {
	for i := range b.Resources {
		r := &b.Resources[i]
		f := Finding{Code: CustomResourceInvalid, Class: Broken, Culprit: r.CRD}
		switch {
		case r.Invalid.State == facts.Absent:
			f.Code, f.Detail = CustomResourceUnlistable, r.Invalid.Why
			f.Summary = fmt.Sprintf("OLM cannot list the %s to validate them for %s, since their conversion webhook", r.CRD, b.Describe())
			if r.WebhookGone != "" {
				f.Summary, f.Fix = f.Summary+"'s Service is gone", "restore that Service, or remove spec.conversion from the CRD"
			} else {
				f.Class, f.Summary, f.Fix = Waiting, f.Summary+" fails", "repair that webhook"
			}
		case r.Invalid.Kind == facts.GapNotNeeded, r.Invalid.Kind == facts.GapSkipped:
			continue
		case r.Invalid.State == facts.Unknown && r.Stricter == "":
			f = notChecked("the existing "+r.CRD, r.Invalid.Gap)
		case r.Invalid.State == facts.Unknown:
			f.Class, f.Detail = Unverified, r.Invalid.Why
			f.Summary = fmt.Sprintf("%s has a stricter schema for %s (%s), and the existing resources could not be read", b.Describe(), r.CRD, r.Stricter)
			f.Fix = "check them yourself, or let the gate list them with the custom-resources component"
		case r.Invalid.Value.Count == 0:
			continue
		default:
			f.Summary = fmt.Sprintf("the schema of %s in %s refuses %s", r.CRD, b.Describe(), describeInvalid(s.Namespace, r))
			f.Fix = "correct them first, or wait for a release that accepts them"
			if trusts, known := s.Installer.Value.Does(facts.TrustsConversionWebhooks); r.Converted && (trusts || !known) {
				f.Class, f.Fix = Unverified, "OLM leaves that to the new conversion webhook only since v0.28; correct them to be sure"
				if known {
					f.Class, f.Fix = Advisory, "OLM will go on, and leave that to the new conversion webhook"
				}
			}
		}
		if validates, _ := s.Installer.Value.Does(facts.ValidatesEachVersion); r.Fail() && f.Class.AtLeast(Waiting) && !validates && !r.AlwaysValidated() {
			f.Class, f.Fix = Unverified, "OLM before v0.26 may skip that check; to be sure, "+f.Fix
		}
		// One version that fails is enough to say of a CRD.
		if !slices.ContainsFunc(findings, func(said Finding) bool { return said.SameFault(f) && said.Class.AtLeast(f.Class) }) {
			findings = append(findings, f)
		}
	}
	return findings
}

// describeInvalid tells nothing of another namespace, and has no count, which would change a hold's message.
func describeInvalid(namespace string, r *facts.Resources) string {
	if own, found := r.Invalid.Value.Namespaces[namespace]; found {
		return fmt.Sprintf("existing resources such as %q (%s: %s)", own.Name, own.Field, own.Problem)
	}
	if r.Stricter != "" {
		return "existing resources outside this namespace (" + r.Stricter + ")"
	}
	return "existing resources outside this namespace"
}
