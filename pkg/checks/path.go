package checks

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// upgradePath finds an operator that will never be upgraded again. OLM says nothing, since what is installed satisfies the Subscription.
func upgradePath(s *facts.Snapshot) []Finding {
	path, spec := &s.Path, s.Subscription.Spec
	f := Finding{Code: NoUpgradePath, Class: Advisory, Culprit: spec.Channel}
	switch {
	case path.Head != "":
		where := "package " + strconv.Quote(spec.Package)
		if spec.Channel != "" {
			where = "channel " + strconv.Quote(spec.Channel)
		}
		f.Summary = fmt.Sprintf("no upgrade leads from %s to %s, the head of %s", path.From, path.Head, where)
		f.Fix = "no channel has one, so use a catalog with the versions in between"
		if path.Skipped != "" {
			f.Summary += ", since its only successor, " + path.Skipped + ", is skipped"
			f.Fix = "ask the publisher for a release that replaces or skips " + path.From
		}
		if len(path.Channels) > 0 {
			f.Fix = "use channel " + text.List(quoted(path.Channels), 3)
		}
		if s.ClusterUpgrade != nil && s.ClusterUpgrade.NextCatalog {
			f.Code, f.Class, f.Summary = ClusterUpgradeBlocked, Broken, "the next catalog strands it: "+f.Summary
			if len(path.Channels) == 0 {
				f.Bundle, f.Fix = path.Oldest, "reach "+path.Oldest+" with today's catalog, before you upgrade the cluster"
			}
		}
	case len(path.Hops) > 0 && path.From == s.Subscription.Status.InstalledCSV && len(s.RunningBundles) > 0 && len(s.Doubts.UnreadCatalogs) == 0:
		f.Summary = fmt.Sprintf("OLM stays on %s, because %s has a dependency that cannot be met, or conflicts with another operator here", path.From, path.Hops[0].Name)
		f.Fix = "add a catalog that provides what it needs"
		if facts.FindCSV(s.CSVs.Value, facts.RollbackName(s.Subject.Name)) != nil {
			f.Summary = fmt.Sprintf("OLM stays on %s, because a roll-back keeps %s out", path.From, path.Hops[0].Name)
			f.Fix = "for the ways on, " + command("repair", &s.Install)
		}
	default:
		return nil
	}
	return []Finding{f}
}

// laterUpgrades finds the first broken hop after the next one. With Automatic approval, OLM goes there without a pause.
func laterUpgrades(s *facts.Snapshot, found []Finding) []Finding {
	unchecked := facts.Failed(fmt.Sprintf("there are more than the limit of %d", len(s.LaterBundles)))
	var doubted []string
	for i := range s.LaterBundles {
		b := &s.LaterBundles[i]
		var causes []Finding
		for _, r := range table {
			// One that is also a step of the plan has findings of its own.
			if r.laterToo && r.holdsFor(s.Subject) && bundleNamed(s, b.Name) == nil {
				causes = append(causes, r.bundle(s, b)...)
			}
		}
		Sort(causes)
		if len(causes) > 0 && causes[0].Class == Broken {
			return []Finding{{
				Code: LaterUpgradeBroken, Class: Advisory, Bundle: b.Name, Culprit: string(causes[0].Code), Detail: causes[0].Detail, Fix: causes[0].Fix,
				Summary: fmt.Sprintf("a later upgrade, to %s, will stall: %s", b.Name, causes[0].Summary),
			}}
		}
		if at := slices.IndexFunc(causes, func(f Finding) bool { return f.Class == Unverified }); at >= 0 {
			doubted, unchecked = append(doubted, b.Name), facts.Failed(causes[at].Summary)
		} else if b.Content.Unreadable() {
			doubted, unchecked = append(doubted, b.Name), b.Content.Gap
		}
	}
	if len(s.LaterBundles) > 0 && len(doubted) == 0 {
		for _, hop := range s.Path.Hops[len(s.LaterBundles):] {
			doubted = append(doubted, hop.Name)
		}
	}
	// Whatever keeps the gate from the next upgrade usually does from the later ones.
	if len(doubted) == 0 || slices.ContainsFunc(found, func(f Finding) bool {
		return f.Class.AtLeast(Unverified) && !slices.Contains(s.Ignored, string(f.Code))
	}) {
		return nil
	}
	return []Finding{notChecked(doubted[0], "the later upgrades to "+text.List(doubted, 3), unchecked)}
}
