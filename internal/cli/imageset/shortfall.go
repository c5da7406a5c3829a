package imageset

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/blang/semver/v4"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

// Shortfalls finds the needs that none of the configurations meets. It finds none if they mirror no operator at all.
func Shortfalls(all []Configuration, needs []Need) (findings []checks.Finding) {
	for _, need := range needs {
		catalogs, additional, own := bearingOn(all, need)
		if len(catalogs) == 0 || need.Reason == facts.Later {
			continue
		}
		report := func(class checks.Class, culprit, problem, fix string) {
			if !own {
				class = checks.Waiting
			}
			findings = append(findings, checks.Finding{
				Code: checks.NotMirrored, Class: class, Bundle: need.Name, Culprit: culprit, Fix: text.Line(fix),
				Summary: text.Line("the ImageSetConfiguration " + problem),
			})
		}
		if class, problem, fix := leftOut(catalogs, need); problem != "" {
			report(class, need.Package, problem, fix)
		}
		// Another run of oc-mirror may have brought them.
		if lacking := slices.DeleteFunc(slices.Clone(need.Unlisted), func(image string) bool { return slices.Contains(additional, Named{image}) }); len(lacking) > 0 {
			report(checks.Waiting, lacking[0], fmt.Sprintf("leaves out %s, which %s uses and its catalog does not list", text.List(lacking, 2), need.Name), "add to mirror.additionalImages")
		}
	}
	return findings
}

// serves compares only the last part of the name, and the tag, since the CatalogSource may name the mirror's copy.
func (c *Catalog) serves(image string) bool {
	split := func(ref string) (name, tag string) {
		name, _, _ = strings.Cut(path.Base(ref), "@")
		name, tag, _ = strings.Cut(name, ":")
		return name, tag
	}
	name, tag := split(image)
	ownName, ownTag := split(c.Catalog)
	sameName := name == ownName || (c.TargetCatalog != "" && name == path.Base(c.TargetCatalog))
	return sameName && (tag == "" || ownTag == "" || tag == ownTag || tag == c.TargetTag)
}

// bearingOn returns what the configurations mirror. Of those of other targets it takes only the entries for the need's catalog. own says that the set has one itself.
func bearingOn(all []Configuration, need Need) (catalogs []Catalog, additional []Named, own bool) {
	for _, c := range all {
		additional, own = append(additional, c.Mirror.AdditionalImages...), own || !c.elsewhere
		for _, catalog := range c.Mirror.Operators {
			if !c.elsewhere || (need.NamedImage != "" && catalog.serves(need.NamedImage)) {
				catalogs = append(catalogs, catalog)
			}
		}
	}
	return catalogs, additional, own
}

// dropsDefault reports whether oc-mirror would stop, because the package's default channel is not among those that are kept.
func (p *Package) dropsDefault(need Need) bool {
	return p.DefaultChannel == "" && need.DefaultChannel != "" && p.leavesOut(need.DefaultChannel)
}

// leftOut is Broken only where it is known which entry is the need's catalog.
func leftOut(catalogs []Catalog, need Need) (class checks.Class, problem, fix string) {
	class = checks.Waiting
	if need.NamedImage != "" {
		catalogs = slices.DeleteFunc(slices.Clone(catalogs), func(c Catalog) bool { return !c.serves(need.NamedImage) })
		if len(catalogs) == 0 {
			return class, "does not mirror the catalog " + need.NamedImage, "add it to mirror.operators"
		}
		class = checks.Broken
	}
	problem, fix = fmt.Sprintf("leaves out package %q", need.Package), "add it; oc-mirror adds no dependency by itself"
	for _, catalog := range catalogs {
		at := slices.IndexFunc(catalog.Packages, func(p Package) bool { return p.Name == need.Package })
		if at < 0 && len(catalog.Packages) > 0 {
			continue
		}
		var kept Selection
		if at >= 0 {
			pkg := catalog.Packages[at]
			if pkg.dropsDefault(need) {
				return class, fmt.Sprintf("leaves out %q, the default channel of package %q, so oc-mirror stops", need.DefaultChannel, need.Package), "set the package's defaultChannel to one that it keeps"
			}
			channel := slices.IndexFunc(pkg.Channels, func(s Selection) bool { return s.Name == need.Channel })
			kept = pkg.Selection
			if pkg.leavesOut(need.Channel) {
				problem, fix = fmt.Sprintf("leaves out channel %q of package %q", need.Channel, need.Package), "add it to the package's channels"
				if need.Reason == facts.Dependency {
					// A bundle of another channel may do as well.
					class = checks.Waiting
				}
				continue
			} else if channel >= 0 && pkg.Channels[channel].hasRange() {
				kept = pkg.Channels[channel]
			}
		}
		if catalog.Full || kept.keeps(need) {
			return "", "", ""
		}
		// oc-mirror may keep a bundle outside the range to connect the chain, and OLM may pick another one.
		class, problem, fix = checks.Waiting, fmt.Sprintf("does not select %s in channel %q", need.Name, need.Channel), fmt.Sprintf("make the channel's range hold %s", need.Version)
	}
	return class, problem, fix
}

func (s Selection) keeps(need Need) bool {
	if need.Version == nil {
		return true
	}
	if !s.hasRange() {
		// OLM takes the newest dependency that fits, which is nearly always the head.
		return need.Head || need.Reason == facts.Dependency
	}
	least, noLeast := semver.ParseTolerant(s.MinVersion)
	most, noMost := semver.ParseTolerant(s.MaxVersion)
	return (noLeast != nil || need.Version.GE(least)) && (noMost != nil || need.Version.LE(most))
}
