package checks

import (
	"cmp"
	"fmt"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
)

// catalogHealth checks every visible catalog, because OLM resolves nothing in a namespace while one of them fails.
func catalogHealth(s *facts.Snapshot) []Finding {
	var findings []Finding
	for i := range s.Catalogs.Value {
		c := &s.Catalogs.Value[i]
		health := cataloghealth.Assess(c, s)
		if health.State == cataloghealth.Serving || (health.State == cataloghealth.Unreachable && c.Hosted) {
			continue
		}
		// A Subscription that names no catalog depends on all of them alike.
		subscribed := c.Key() == s.Source() || (s.Source().Name == "" && s.Source().Namespace == "")
		f := Finding{Summary: fmt.Sprintf("catalog %s %s", c.Key(), health.Reason), Detail: health.Detail, Culprit: c.Key().String()}

		switch health.State {
		case cataloghealth.Unchecked:
			f = notChecked(c.Key().String(), "catalog "+c.Key().String(), c.Packages.Gap)
		case cataloghealth.Unreachable:
			f.Code, f.Class = CatalogUnreachable, Unverified
			f.Summary += ": " + health.Detail
			f.Detail, f.Fix = "", "open the way to it, or watch the install yourself"
		case cataloghealth.RollingOut:
			// A refusal from the old content already says that the catalog is rolling out.
			if !subscribed || s.Refusal != nil {
				continue
			}
			f.Code, f.Class, f.Fix = CatalogStarting, Waiting, "apply again once its new pod is ready"
		case cataloghealth.Starting:
			f.Code, f.Class, f.Fix = CatalogStarting, Waiting, cmp.Or(health.Fix, "wait until it is READY")
		case cataloghealth.Unhealthy:
			f.Code, f.Class, f.Fix = CatalogUnhealthy, Broken, cmp.Or(health.Fix, "repair that CatalogSource")
		}
		if !subscribed && f.Class.AtLeast(Waiting) {
			f.Code = OtherCatalogUnhealthy
			f.Summary = fmt.Sprintf("unrelated catalog %s blocks every install %s; it %s", c.Key(), reach(s, c), health.Reason)
			if c.Source.Namespace != s.Subject.Namespace {
				f.restsOn = globalCatalogsVisible
			}
		}
		if skipped, known := cataloghealth.Skipped(c, s); skipped {
			f.Code, f.Class, f.restsOn = OtherCatalogUnhealthy, Advisory, 0
			f.Summary = fmt.Sprintf("unrelated catalog %s %s; %s skips it, but a later one will stop at it", c.Key(), health.Reason, s.Release.Value)
		} else if !known {
			f.Code, f.Class, f.Fix = OtherCatalogUnhealthy, Unverified, "repair it, or set spec.olm.version in the GatePolicy"
			f.Summary = fmt.Sprintf("unrelated catalog %s %s; older OLMs skip it, and newer ones install nothing", c.Key(), health.Reason)
		}
		findings = append(findings, f)
	}
	return findings
}

func reach(s *facts.Snapshot, c *facts.Catalog) string {
	if c.Source.Namespace == s.GlobalNamespace.Value {
		return "in the cluster"
	}
	return "in this namespace"
}
