package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/facts"
)

// customResources finds existing resources that stand in the way of a bundle's CRDs. OLM validates them all against
// the new schema, and fails the InstallPlan after it has created the CSV.
func customResources(s *facts.Snapshot, b *facts.Bundle) (findings []Finding) {
	var unread []facts.NamedGap
	for i := range b.Resources {
		r := &b.Resources[i]
		var f Finding
		switch {
		case r.Invalid.Kind == facts.GapNotNeeded, r.Invalid.Kind == facts.GapSkipped, r.Invalid.State == facts.Present && !r.Fail():
			continue
		case r.Invalid.State == facts.Present:
			f = invalidResources(s, b, r)
		case r.Invalid.State == facts.Absent, r.WebhookGone != "":
			f = unlistableResources(b, r)
		case r.Stricter != "":
			f = Finding{
				Code: CustomResourceInvalid, Class: Unverified, Detail: r.Invalid.Why, Fix: cmp.Or(grantListing(r), "check them yourself"),
				Summary: fmt.Sprintf("%s has a stricter schema for %s (%s), and the existing resources could not be read", b.Describe(), r.CRD, r.Stricter),
			}
		default:
			gap := facts.NamedGap{Topic: facts.TopicResources, Object: r.CRD, What: "the existing " + r.CRD, Gap: r.Invalid.Gap, Fix: grantListing(r)}
			if !slices.ContainsFunc(unread, func(noted facts.NamedGap) bool { return noted.Object == r.CRD }) {
				unread = append(unread, gap)
			}
			continue
		}
		f.Culprit = r.CRD
		if validates, _ := s.Release.Value.Does(facts.ValidatesEachVersion); f.Class.AtLeast(Waiting) && !validates && !r.AlwaysValidated() {
			f.Class, f.Fix = Unverified, "OLM before v0.26 may skip that check; to be sure, "+f.Fix
		}
		// One version that fails is enough to say of a CRD.
		if !slices.ContainsFunc(findings, func(said Finding) bool { return said.SameFault(f) && said.Class.AtLeast(f.Class) }) {
			findings = append(findings, f)
		}
	}
	return append(findings, byCause(unread)...)
}

func grantListing(r *facts.Resources) string {
	if !r.Forbidden {
		return ""
	}
	return "grant that right; the gate gets it from a ClusterRole with the label subgate.io/aggregate-to-custom-resources=true"
}

func invalidResources(s *facts.Snapshot, b *facts.Bundle, r *facts.Resources) Finding {
	f := Finding{
		Code: CustomResourceInvalid, Class: Broken, Fix: "correct them first, or wait for a release that accepts them",
		Summary: fmt.Sprintf("the schema of %s in %s refuses %s", r.CRD, b.Describe(), describeInvalid(s.Subject.Namespace, r)),
	}
	switch trusts, known := s.Release.Value.Does(facts.TrustsConversionWebhooks); {
	case r.Converted && !known:
		f.Class, f.Fix = Unverified, "OLM leaves that to the new conversion webhook only since v0.28; correct them to be sure"
	case r.Converted && trusts:
		f.Class, f.Fix = Advisory, "OLM will go on, and leave that to the new conversion webhook"
	}
	return f
}

// unlistableResources words a conversion webhook that fails. Its fix never is to take the webhook off the CRD:
// the API server would then prune each unconverted resource to the other version's schema.
func unlistableResources(b *facts.Bundle, r *facts.Resources) Finding {
	f := Finding{Code: CustomResourceUnlistable, Class: Broken, Detail: r.Invalid.Why, Fix: "restore that Service and the pods behind it"}
	cannotList := fmt.Sprintf("OLM cannot list the %s to validate them for %s, since their conversion webhook", r.CRD, b.Describe())
	switch {
	case r.Invalid.State == facts.Unknown:
		f.Class, f.Summary = Unverified, fmt.Sprintf("the Service of the conversion webhook of %s is gone, so %s stalls if there are resources to convert", r.CRD, b.Describe())
	case r.WebhookGone != "":
		f.Summary = cannotList + "'s Service is gone"
	default:
		f.Class, f.Summary, f.Fix = Waiting, cannotList+" fails", "repair that webhook"
	}
	return f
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
