package facts

import (
	"slices"

	"github.com/subgate/subgate/internal/codes"
)

// NamedGap is an unknown fact of a snapshot.
type NamedGap struct {
	// What completes "could not check ...".
	What string
	Gap
	// Fix is set where one is known whatever the cause.
	Fix string
}

type gapList []NamedGap

func note[T any](gaps *gapList, what string, fact Fact[T]) {
	if fact.State == Unknown && fact.Kind != GapNotNeeded {
		*gaps = append(*gaps, NamedGap{What: what, Gap: fact.Gap})
	}
}

func (gaps *gapList) notePodRules(where string, rules *PodRules) {
	note(gaps, "Pod Security"+where, rules.Labels)
	note(gaps, "LimitRanges"+where, rules.LimitRanges)
	note(gaps, "ResourceQuotas"+where, rules.Quotas)
}

// Gaps lists every fact that was needed and is unknown. A test fails for a fact of a Snapshot that is left out here.
func (s *Snapshot) Gaps() []NamedGap {
	var gaps gapList
	if s.CatalogChange != nil {
		note(&gaps, "who subscribes to it", s.CatalogChange.Subscribers)
		return gaps
	}
	if note(&gaps, "global catalogs", s.GlobalNamespace); len(gaps) > 0 && s.GlobalNamespace.Unreadable() {
		gaps[0].Why, gaps[0].Fix = "their namespace is not known, as "+gaps[0].Why, "set --catalog-namespace"
	}
	note(&gaps, "catalogs", s.Catalogs)
	note(&gaps, "OperatorGroups", s.Groups)
	note(&gaps, "the group's service account", s.GroupAccount)
	note(&gaps, "the group's targets", s.Targets)
	note(&gaps, "other Subscriptions", s.Neighbours)
	note(&gaps, "installed operators", s.CSVs)
	note(&gaps, "which bundle OLM picks", s.Steps)
	if s.Subscription != nil {
		note(&gaps, "its PackageManifest", s.Listing)
		note(&gaps, "InstallPlans", s.Orphans)
		note(&gaps, "aggregated APIs", s.DownAPIServices)
		note(&gaps, "its InstallPlan", s.InstallPlan)
	}
	for _, name := range s.Unmatched {
		gaps = append(gaps, NamedGap{What: "bundle " + name, Gap: Failed("no catalog that the gate can read has it")})
	}
	note(&gaps, "held upgrades", s.Holds)
	if len(s.Bundles) > 0 || s.Subscription == nil && len(s.RunningBundles) > 0 {
		note(&gaps, "overlapping OperatorGroups", s.OtherGroups)
	}
	// Only the bundle checks read the rest.
	if len(s.Bundles) == 0 {
		return gaps
	}
	note(&gaps, "OLM's version", s.Installer)
	note(&gaps, "copied CSVs", s.Copies)
	note(&gaps, "the Kubernetes version", s.KubeVersion)
	note(&gaps, "served APIs", s.APIs)
	note(&gaps, "existing CRDs", s.ExistingCRDs)
	note(&gaps, "nodes", s.Nodes)
	note(&gaps, "the rights of the group's service account", s.GroupRights)
	gaps.notePodRules("", &s.PodRules)
	for i := range s.Bundles {
		gaps.notePodRules(" in the catalog's namespace", &s.Bundles[i].UnpackRules)
		for _, lookup := range s.Bundles[i].Lookups {
			note(&gaps, lookup.String(), lookup.Found)
		}
		note(&gaps, "the manifests of "+s.Bundles[i].Describe(), s.Bundles[i].Content)
		note(&gaps, "the OperatorCondition", s.Bundles[i].NotUpgradeable)
	}
	for _, b := range slices.Concat(s.Bundles, s.NeighbourBundles) {
		note(&gaps, "the unpack Job of "+b.Name, b.Unpack)
	}
	return gaps
}

// CatalogUnread is the gap that a catalog leaves whose content the gate does not have.
func CatalogUnread() Gap {
	return BlockedBy("a catalog could not be read", append(codes.With(codes.AboutCatalogState), "CheckIncomplete")...)
}

// After returns the gap of a fact that could not be looked for, because another is unknown.
func After(other Gap) Gap {
	if other.Unreadable() {
		return BlockedBy(other.Why, "CheckIncomplete")
	}
	return other
}
