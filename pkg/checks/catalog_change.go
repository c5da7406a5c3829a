package checks

import (
	"fmt"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
	"github.com/subgate/subgate/internal/text"
)

// catalogChange says whether a new or changed CatalogSource will serve, and whom it blocks if not.
func catalogChange(s *facts.Snapshot) []Finding {
	change := s.CatalogChange
	subscribers := text.List(change.Subscribers.Value, 3)
	if change.Deleted {
		if subscribers == "" {
			return nil
		}
		return []Finding{{
			Code: CatalogNotFound, Class: Waiting, Fix: "create it again, or move them to another catalog",
			Summary: fmt.Sprintf("catalog %s is the source of Subscription %s; without it OLM installs and upgrades nothing in their namespaces", change.Key(), subscribers),
		}}
	}
	health, spec := cataloghealth.Foresee(change, &s.ImagePolicy), &change.Source.Spec
	f := Finding{
		Culprit: fmt.Sprint(spec.SourceType, spec.Image, spec.Address, spec.ConfigMap), Fix: health.Fix,
		Summary: fmt.Sprintf("catalog %s %s", change.Key(), health.Reason),
	}
	switch health.State {
	case cataloghealth.Unhealthy:
		f.Code, f.Class = CatalogUnhealthy, Broken
	case cataloghealth.Starting:
		f.Code, f.Class = CatalogStarting, Waiting
	case cataloghealth.Unreachable:
		f.Code, f.Class = CatalogUnreachable, Unverified
		return []Finding{f}
	default:
		return nil
	}
	f.Summary += ", which blocks every install and upgrade " + reach(s, &change.Catalog)
	if subscribers != "" {
		f.Summary += " (it is the source of " + subscribers + ")"
	}
	return []Finding{f}
}
