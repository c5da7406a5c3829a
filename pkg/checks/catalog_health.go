package checks

import (
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/cataloghealth"
	"github.com/subgate/subgate/internal/facts"
)

// catalogHealth checks every visible catalog, because OLM resolves nothing in a namespace while one of them fails.
func catalogHealth(s *facts.Snapshot) []Finding {
	var findings []Finding
	for i := range s.Catalogs.Value {
		c := &s.Catalogs.Value[i]
		health := cataloghealth.Assess(c, s.Now, s.GracePeriod)
		if health.State == cataloghealth.Serving {
			continue
		}
		// A Subscription that names no catalog depends on all of them alike.
		subscribed := c.Key() == s.Source() || s.Source().Name == "" && s.Source().Namespace == ""
		f := Finding{Summary: fmt.Sprintf("catalog %s %s", c.Key(), health.Reason), Detail: health.Detail}
		const repair = "repair or delete that CatalogSource"

		switch health.State {
		case cataloghealth.Unchecked:
			if health.Detail == "" {
				continue
			}
			f = notChecked("catalog "+c.Key().String(), health.Detail)
		case cataloghealth.Unreachable:
			f.Code, f.Class = CatalogUnreachable, Unverified
			f.Summary += ": " + health.Detail
			f.Detail, f.Fix = "", "open the way to it, or watch the install yourself"
		case cataloghealth.RollingOut:
			// A refusal from the old content already says that the catalog is rolling out.
			if !subscribed || s.Resolution.Value.Refusal != nil {
				continue
			}
			f.Code, f.Class, f.Fix = CatalogStarting, Waiting, "apply again once its new pod is ready"
		case cataloghealth.Starting:
			f.Code, f.Class, f.Fix = CatalogStarting, Waiting, "wait until it is READY"
		case cataloghealth.Unhealthy:
			f.Code, f.Class, f.Fix = CatalogUnhealthy, Broken, repair
		}
		if !subscribed && f.Class.AtLeast(Waiting) {
			f.Code = OtherCatalogUnhealthy
			f.Summary = fmt.Sprintf("unrelated catalog %s blocks every install %s; it %s", c.Key(), reach(s, c), health.Reason)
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

// rollingOut reports whether the resolver saw content that is about to be replaced.
func rollingOut(s *facts.Snapshot) bool {
	return slices.ContainsFunc(s.Catalogs.Value, func(c facts.Catalog) bool {
		return cataloghealth.Assess(&c, s.Now, s.GracePeriod).State == cataloghealth.RollingOut
	})
}
