package checks

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

var missCodes = map[facts.MissCause]Code{
	facts.MissedCatalog: CatalogNotFound, facts.MissedPackage: PackageNotFound, facts.MissedChannel: ChannelNotFound, facts.MissedVersion: VersionNotFound,
	facts.MissedEdge: VersionNotFound, facts.Tied: CatalogAmbiguous, facts.InvalidFilter: ResolutionFailed,
}

// missedBundle says which part of an extension's filter leaves no single bundle.
func missedBundle(s *facts.Snapshot) []Finding {
	miss, filter := s.Miss, &s.Extension.Spec.Source.Catalog
	if miss == nil {
		return nil
	}
	var f Finding
	channels := text.List(quoted(filter.Channels), 3)
	switch miss.Cause {
	case facts.MissedCatalog:
		f = missedCatalog(s)
	case facts.MissedPackage:
		f = suggesting(PackageNotFound, fmt.Sprintf("package %q is in no selected catalog", filter.PackageName), filter.PackageName, miss.Existing)
		if others := offeredElsewhere(s); others != "" {
			f.Fix = "it is in " + others + ", which spec.source.catalog.selector leaves out"
		}
		f.Culprit = filter.PackageName
	case facts.MissedChannel:
		f = suggesting(ChannelNotFound, fmt.Sprintf("package %q has no channel %s", filter.PackageName, channels), filter.Channels[0], miss.Existing)
		f.Culprit = filter.PackageName + "/" + strings.Join(filter.Channels, ",")
	case facts.MissedVersion:
		f = missedVersion(filter, miss)
	case facts.MissedEdge:
		f = missedEdge(s.Extension.Installed(), miss)
	case facts.Tied:
		f.Summary = fmt.Sprintf("catalogs %s have package %q and the same priority, and OLM v1 picks none", text.List(miss.Existing, 3), filter.PackageName)
		f.Fix = fmt.Sprintf("set spec.source.catalog.selector: {matchLabels: {%s: %s}}", extensions.NameLabel, miss.Existing[0])
		// Without a cluster, the catalogs' priorities may not be known.
		f.Culprit, f.restsOn = strings.Join(miss.Existing, ","), allCatalogsKnown
	case facts.InvalidFilter:
		f.Summary, f.Fix = "its version or selector is not valid: "+miss.Existing[0], "correct spec.source.catalog"
	}
	if s.Offline {
		f.Detail = strings.TrimSpace("Only the ClusterCatalogs in the manifests and those given with --catalog were searched. " + f.Detail)
	}
	f.Code, f.Class, f.restsOn = missCodes[miss.Cause], Broken, f.restsOn|catalogContent
	installed := s.Extension.Installed()
	if installed.Name != "" && (filter.Version == "" || filter.Version == installed.Version) && !s.Manager.Value.Lacks(facts.OutlivesCatalogs) {
		f.Class, f.Summary = Advisory, f.Summary+", so it gets no upgrades"
	}
	return []Finding{f}
}

func offeredElsewhere(s *facts.Snapshot) string {
	var names []string
	for _, c := range s.ClusterCatalogs.Value {
		if !c.Selected && c.Offers.Value {
			names = append(names, c.Name)
		}
	}
	return text.List(quoted(names), 3)
}

func missedCatalog(s *facts.Snapshot) Finding {
	filter := &s.Extension.Spec.Source.Catalog
	f := Finding{Summary: "there is no ClusterCatalog", Fix: "create one", restsOn: nothingToCome}
	if s.Offline {
		f.Fix = "add --catalog NAME=IMAGE|DIR"
	}
	catalogs := s.ClusterCatalogs.Value
	if at := slices.IndexFunc(catalogs, func(c facts.ClusterCatalog) bool { return filter.Selects(c.ClusterCatalog) }); at >= 0 {
		f.Summary, f.Fix = fmt.Sprintf("ClusterCatalog %q is Unavailable, and no other is selected", catalogs[at].Name), "set its spec.availabilityMode to Available"
		return f
	}
	if len(catalogs) == 0 {
		return f
	}
	f.Culprit = metav1.FormatLabelSelector(filter.Selector)
	f.Summary, f.Fix = fmt.Sprintf("its selector (%s) matches no ClusterCatalog", f.Culprit), "create one, or correct the selector"
	for _, key := range slices.Sorted(maps.Keys(filter.Selector.MatchLabels)) {
		var values []string
		for _, c := range catalogs {
			values = append(values, c.AllLabels()[key])
		}
		if nearest, likely := text.Nearest(filter.Selector.MatchLabels[key], values); likely && !slices.Contains(values, filter.Selector.MatchLabels[key]) {
			f.Fix = fmt.Sprintf("did you mean %q?", nearest[0])
		}
	}
	if others := offeredElsewhere(s); others != "" {
		f.Fix += fmt.Sprintf(" (package %q is in %s)", filter.PackageName, others)
	}
	return f
}

func missedVersion(filter *extensions.Filter, miss *facts.Miss) Finding {
	f := Finding{Culprit: filter.Version, Summary: fmt.Sprintf("package %q has no version %q", filter.PackageName, filter.Version)}
	if len(filter.Channels) > 0 {
		f.Summary += " in channel " + text.List(quoted(filter.Channels), 3)
	}
	// The nearest is the lowest that is not below the range's first version, or else the highest.
	nearest := miss.Existing[0]
	if asked, err := semver.ParseTolerant(firstVersion.FindString(filter.Version)); err == nil {
		for _, version := range miss.Existing {
			if parsed, _ := semver.Parse(version); parsed.GTE(asked) {
				nearest = version
			}
		}
	}
	f.Fix, f.Detail = "the nearest is "+nearest, "It has "+text.List(miss.Existing, 30)+"."
	if len(miss.Elsewhere) > 0 {
		f.Fix = "it is in channel " + text.List(quoted(miss.Elsewhere), 3)
	}
	return f
}

var firstVersion = regexp.MustCompile(`\d+(\.\d+){0,2}`)

func missedEdge(installed extensions.Bundle, miss *facts.Miss) Finding {
	const anyway = "set spec.source.catalog.upgradeConstraintPolicy to SelfCertified, if you know that it is safe"
	f := Finding{Culprit: installed.Version + ">" + miss.Wanted, Summary: fmt.Sprintf("no upgrade edge leads from the installed %s to %s", installed.Version, miss.Wanted), Fix: anyway}
	if miss.Downgrade {
		f.Summary = fmt.Sprintf("%s is below the installed %s, and OLM v1 does not downgrade", miss.Wanted, installed.Version)
	} else if len(miss.Existing) > 1 {
		f.Fix = fmt.Sprintf(`go by way of %s: set the version to ">%s <=%s"`, text.List(miss.Existing[:len(miss.Existing)-1], 3), installed.Version, miss.Existing[len(miss.Existing)-1])
	}
	return f
}

// otherBuild says that OLM v1 may install a bundle that was not checked.
func otherBuild(s *facts.Snapshot) []Finding {
	other := s.Doubts.OtherBuild
	if other == "" {
		return nil
	}
	return []Finding{notChecked(other, "bundle "+other, facts.Failed("it is another build of the same version, and OLM v1 may pick either"))}
}

// strandedExtension finds an operator that OLM v1 leaves behind a version that its filter allows.
func strandedExtension(s *facts.Snapshot) []Finding {
	path := &s.Path
	if path.Head == "" {
		return nil
	}
	last := path.From
	if len(path.Hops) > 0 {
		last = path.Hops[len(path.Hops)-1].Name
	}
	f := Finding{Code: NoUpgradePath, Class: Advisory, Summary: fmt.Sprintf("no upgrade leads from %s to %s", last, path.Head), Fix: "use a channel or a catalog with the versions in between"}
	if s.ClusterUpgrade != nil && s.ClusterUpgrade.NextCatalog {
		f.Code, f.Class, f.Summary = ClusterUpgradeBlocked, Broken, "the next catalog strands it: "+f.Summary
	}
	return []Finding{f}
}
