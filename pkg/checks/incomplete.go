package checks

import (
	"fmt"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

const tryAgain = "try again"

func notChecked(what, why string) Finding {
	f := Finding{Code: CheckIncomplete, Class: Unverified, Summary: fmt.Sprintf("could not check %s: %s", what, why)}
	if why == facts.TimeRanOut {
		f.Fix = tryAgain
	}
	return f
}

// incomplete reports every fact that was needed and not learnt, so that silence from the other checks means "fine".
func incomplete(s *facts.Snapshot) []Finding {
	type gap struct{ what, why string }
	gaps := []gap{
		{"catalogs", s.Catalogs.Why},
		{"OperatorGroups", s.Groups.Why},
		{"the group's service account", s.GroupAccount.Why},
		{"the group's targets", s.Targets.Why},
		{"other Subscriptions", s.Neighbours.Why},
		{"installed operators", s.CSVs.Why},
		{"copied CSVs", s.Copies.Why},
		{"InstallPlans", s.Orphans.Why},
		{"which bundle OLM picks", s.Resolution.Why},
		{"overlapping OperatorGroups", s.OtherGroups.Why},
		{"the Kubernetes version", s.KubeVersion.Why},
		{"served APIs", s.APIs.Why},
		{"aggregated APIs", s.DownAPIServices.Why},
		{"existing CRDs", s.ExistingCRDs.Why},
	}
	var sentences []string
	for i := range s.Bundles {
		b := &s.Bundles[i]
		why := b.Content.Why
		if content, known := b.Content.Get(); known && content.CSV == nil {
			why = "they hold no ClusterServiceVersion"
		}
		gaps = append(gaps, gap{"the manifests of " + describeBundle(b), why})
		sentences = append(sentences, b.Gaps...)
	}

	// One cause, such as a deadline, gets one message.
	var causes []string
	affected := map[string][]string{}
	for _, g := range gaps {
		if g.why == "" {
			continue
		}
		if affected[g.why] == nil {
			causes = append(causes, g.why)
		}
		affected[g.why] = append(affected[g.why], g.what)
	}

	var findings []Finding
	if why := s.GlobalNamespace.Why; why != "" {
		f := notChecked("global catalogs", "their namespace is not known, as "+why)
		f.Fix = "set --catalog-namespace"
		findings = append(findings, f)
	}
	for _, why := range causes {
		findings = append(findings, notChecked(text.List(affected[why], 4), why))
	}
	for _, sentence := range sentences {
		findings = append(findings, Finding{Code: CheckIncomplete, Class: Unverified, Summary: sentence})
	}
	return findings
}
