package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

const tryAgain = "try again"

// notChecked words a gap. id tells it from other gaps, and what completes "could not check ...".
func notChecked(id, what string, gap facts.Gap) Finding {
	f := Finding{Code: CheckIncomplete, Class: Unverified, Culprit: id}
	switch gap.Kind {
	case facts.GapTimedOut:
		f.Fix = tryAgain
	case facts.GapForgotten:
		gap.Why, f.Fix = "the gate did not look", reportBug
	case facts.GapBlocked:
		f.Fix = "the GatePolicy ignores the finding that gives the cause"
	}
	f.Summary = fmt.Sprintf("could not check %s: %s", what, gap.Why)
	return f
}

// incomplete reports every fact that was needed and not learnt, so that silence from the other checks means "fine".
func incomplete(s *facts.Snapshot, found []Finding) []Finding {
	var own, blocked []facts.NamedGap
	for _, gap := range s.Gaps() {
		switch gap.Kind {
		case facts.GapSkipped:
		case facts.GapBlocked:
			blocked = append(blocked, gap)
		default:
			own = append(own, gap)
		}
	}
	if len(s.Doubts.UnreadCatalogs) > 0 && slices.ContainsFunc(s.Bundles, func(b facts.Bundle) bool { return !b.FirstChoice }) {
		blocked = append(blocked, facts.NamedGap{Topic: facts.TopicPlan, What: "which bundle OLM picks", Gap: facts.CatalogUnread()})
	}

	findings := byCause(own)
	for i := range s.Bundles {
		b := &s.Bundles[i]
		if content, known := b.Content.Get(); known && content.CSV == nil {
			findings = append(findings, notChecked(b.Name, "the manifests of "+b.Describe(), facts.Failed("they hold no ClusterServiceVersion")))
		}
		for _, sentence := range b.Omissions {
			findings = append(findings, Finding{Code: CheckIncomplete, Class: Unverified, Summary: sentence, Culprit: b.Name})
		}
	}

	// A blocked gap needs no finding of its own if one that is shown gives its cause. Advice gives none, except UnownedCSV,
	// which is only advice under an OperatorPolicy and still keeps the resolver from picking a bundle.
	shown := slices.DeleteFunc(slices.Concat(found, findings), func(f Finding) bool {
		return (f.Class == Advisory && f.Code != UnownedCSV) || slices.Contains(s.Ignored, string(f.Code))
	})
	return append(findings, byCause(slices.DeleteFunc(blocked, func(gap facts.NamedGap) bool {
		return slices.ContainsFunc(shown, func(f Finding) bool { return slices.Contains(gap.Codes, string(f.Code)) })
	}))...)
}

// byCause gives one cause, such as a deadline, one message.
func byCause(gaps []facts.NamedGap) (findings []Finding) {
	for len(gaps) > 0 {
		first := gaps[0]
		var ids, affected []string
		gaps = slices.DeleteFunc(gaps, func(gap facts.NamedGap) bool {
			same := gap.Kind == first.Kind && gap.Why == first.Why
			if same {
				ids, affected = append(ids, gap.ID()), append(affected, gap.What)
			}
			return same
		})
		f := notChecked(strings.Join(slices.Compact(ids), ","), text.List(affected, 4), first.Gap)
		f.Fix = cmp.Or(first.Fix, f.Fix)
		findings = append(findings, f)
	}
	return findings
}
