package checks

import (
	"fmt"
	"slices"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// resolution words a refusal by OLM's resolver. OLM solves the whole namespace at once and puts the same list of
// clauses on every Subscription in it, so the first thing to say is whose fault it is.
func resolution(s *facts.Snapshot) []Finding {
	refusal := s.Refusal
	if refusal == nil {
		return nil
	}
	var f Finding
	if next := facts.Replacement(s.CSVs.Value, refusal.Other); refusal.Cause == facts.Leftover && next != nil {
		// To the resolver the old CSV is left over, but it is the only one that works.
		f = stalledUpgrade(s, next)
	} else if refusal.AlreadyStuck {
		f = alreadyStuck(s, refusal)
	} else {
		f = ownRefusal(s, refusal)
	}
	if s.Offline && (f.Code == DependencyUnsatisfied || f.restsOn&allCatalogsKnown != 0) {
		f.Detail = "Only the catalogs in the manifests and those given with --catalog were searched. " + f.Detail
	}
	if refusal.Raw != "" {
		f.Detail += " OLM will say: " + refusal.Raw
	}
	f.Class, f.Culprit, f.restsOn = Broken, culpritOf(s, refusal), f.restsOn|catalogContent
	if f.Code == DependencyUnsatisfied && s.Offline && s.Unbuilt && len(s.Catalogs.Value) == 1 {
		f.Class, f.Fix = Unverified, "no catalog was given; name one that provides it with --catalog"
	}
	if f.Code == UnownedCSV && s.AdoptsCSVs && s.Subscription.Status.CurrentCSV+s.Subscription.Status.InstalledCSV == "" {
		f.Class, f.Fix = Advisory, "if it is this package's, the OperatorPolicy takes it over after 30 seconds"
	}
	return []Finding{f}
}

func culpritOf(s *facts.Snapshot, r *facts.Refusal) string {
	sub, name := s.Subscription, ""
	if r.Culprit != nil {
		sub, name = r.Culprit, r.Culprit.Name+": "
	}
	switch r.Cause {
	case facts.NoCatalog, facts.NoPackage:
		return name + facts.SourceOf(sub).String() + "/" + sub.Spec.Package
	case facts.NoChannel:
		return name + sub.Spec.Package + "/" + sub.Spec.Channel
	case facts.NoStartingCSV:
		return name + sub.Spec.Channel + "/" + sub.Spec.StartingCSV
	}
	if r.Other != "" || r.AlreadyStuck {
		return name + r.Other
	}
	return sub.Spec.Package
}

func ownRefusal(s *facts.Snapshot, r *facts.Refusal) Finding {
	spec := s.Subscription.Spec
	where := "catalog " + s.Source().String()
	if spec.CatalogSource == "" {
		where = "any visible catalog"
	}
	switch r.Cause {
	case facts.NoCatalog, facts.NoPackage:
		f := suggesting(PackageNotFound, fmt.Sprintf("package %q is not in %s", spec.Package, where), spec.Package, r.Existing)
		if len(r.Elsewhere) > 0 {
			f.Fix = "it is served by " + text.List(r.Elsewhere, 3) + "; correct spec.source"
		}
		if spec.CatalogSource == "" {
			f.restsOn = allCatalogsKnown
		}
		return f
	case facts.NoChannel:
		return suggesting(ChannelNotFound, fmt.Sprintf("package %q has no channel %q", spec.Package, spec.Channel), spec.Channel, r.Existing)
	case facts.NoStartingCSV:
		summary := fmt.Sprintf("package %q has no bundle %q", spec.Package, spec.StartingCSV)
		if spec.Channel != "" {
			summary += fmt.Sprintf(" in channel %q", spec.Channel)
		}
		f := suggesting(StartingCSVNotFound, summary, spec.StartingCSV, r.Existing)
		if len(r.Elsewhere) > 0 {
			f.Fix = "it is in channel " + text.List(quoted(r.Elsewhere), 3) + "; change spec.channel or spec.startingCSV"
		}
		return f
	case facts.UnmetDependency:
		f := Finding{Code: DependencyUnsatisfied, Bundle: r.Bundle, Summary: unmet(r), Fix: "add a catalog that provides it"}
		if r.Reason != "" {
			f.Fix = "change that, or pick another version"
		}
		return f
	case facts.Duplicate:
		return Finding{
			Code:    DuplicateSubscription,
			Summary: fmt.Sprintf("Subscription %q already subscribes this namespace to package %q", r.Other, spec.Package),
			Fix:     "edit that one instead of adding another",
		}
	case facts.Leftover:
		return leftover(s, r)
	case facts.SharedAPI:
		return Finding{Code: APIConflict, Bundle: r.Bundle, Summary: sharedAPI(r), Fix: "a namespace takes one provider of an API, so use the one that is there or another namespace"}
	default:
		return Finding{Code: ResolutionFailed, Summary: "OLM cannot resolve it: " + r.Reason, Fix: "pick another channel or version, or have the catalog corrected"}
	}
}

func alreadyStuck(s *facts.Snapshot, r *facts.Refusal) Finding {
	if r.Culprit == nil && r.Cause == facts.Leftover {
		return leftover(s, r)
	}
	f := Finding{Code: NamespaceBlocked, Summary: "this namespace is already stuck: " + stuckBecause(r), Fix: "OLM installs nothing here until that is repaired"}
	if r.Culprit != nil {
		f.Summary = fmt.Sprintf("this namespace is already stuck on Subscription %q: %s", r.Culprit.Name, stuckBecause(r))
		f.Fix = "repair that Subscription"
		if slices.ContainsFunc(s.OtherSubscriptions.Value, func(n operators.Subscription) bool { return n.Name == r.Culprit.Name && n.Status.CurrentCSV == "" }) {
			f.Fix = "repair or delete that Subscription, which has installed nothing"
		}
		// The neighbour's catalog may come later in the same apply, just as this Subscription's may.
		if r.Cause == facts.NoCatalog && awaitsCatalog(s, r) {
			f.restsOn = nothingToCome
		}
	}
	return f
}

func awaitsCatalog(s *facts.Snapshot, r *facts.Refusal) bool {
	const applyWindow = 30 * time.Second
	namespace := r.Culprit.Spec.CatalogSourceNamespace
	visible := namespace == s.Subscription.Namespace || (namespace == s.GlobalNamespace.Value && !s.GlobalCatalogsHidden())
	// The culprit is the resolver's copy, which has only what resolution reads.
	return visible && slices.ContainsFunc(s.OtherSubscriptions.Value, func(n operators.Subscription) bool {
		return n.Name == r.Culprit.Name && n.Status.CurrentCSV == "" && s.Now.Sub(n.CreationTimestamp.Time) < applyWindow
	})
}

func stuckBecause(r *facts.Refusal) string {
	switch {
	case r.Cause == facts.UnmetDependency:
		return unmet(r)
	case r.Cause == facts.SharedAPI:
		return sharedAPI(r)
	case r.Cause == facts.Leftover:
		return fmt.Sprintf("it conflicts with ClusterServiceVersion %q, which no Subscription owns", r.Other)
	case r.Cause == facts.Duplicate:
		return fmt.Sprintf("it duplicates Subscription %q", r.Other)
	case r.Cause == facts.OtherRefusal || r.Culprit == nil:
		return r.Reason
	}
	switch spec := r.Culprit.Spec; r.Cause {
	case facts.NoCatalog:
		return fmt.Sprintf("its catalog %s/%s is missing or empty", spec.CatalogSourceNamespace, spec.CatalogSource)
	case facts.NoPackage:
		return fmt.Sprintf("its package %q is not in its catalog", spec.Package)
	case facts.NoChannel:
		return fmt.Sprintf("package %q has no channel %q", spec.Package, spec.Channel)
	default:
		return fmt.Sprintf("package %q has no bundle %q", spec.Package, spec.StartingCSV)
	}
}

func unmet(r *facts.Refusal) string {
	if r.Reason != "" {
		return fmt.Sprintf("bundle %s requires %s, but %s", r.Bundle, r.Requirement, r.Reason)
	}
	return fmt.Sprintf("bundle %s requires %s, which no visible catalog can supply", r.Bundle, r.Requirement)
}

func sharedAPI(r *facts.Refusal) string {
	return fmt.Sprintf("%s and %s both provide %s", r.Bundle, r.Other, r.API)
}

func leftover(s *facts.Snapshot, r *facts.Refusal) Finding {
	f := Finding{
		Code:    UnownedCSV,
		Summary: fmt.Sprintf("ClusterServiceVersion %q is left over with no Subscription, and blocks this one", r.Other),
		Fix:     "use another namespace, or delete that CSV: its pods and the objects that it owns go, CRDs and custom resources stay",
	}
	switch csv := facts.FindCSV(s.CSVs.Value, r.Other); {
	case csv == nil:
	case csv.Name == facts.RollbackName(s.Subject.Name):
		f.Summary, f.Fix = "a roll-back has not finished", command("repair", &s.Install)
	case facts.PackageOf(csv) == s.Subject.Package:
		f.Fix = "once this one exists, " + command("repair", &s.Install)
	}
	return f
}
