package runner

import (
	"slices"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

// withoutGuesses keeps of a report only what holds whatever a cluster fills into the unknown fields.
func withoutGuesses(report engine.Report, unknown []string) engine.Report {
	if len(unknown) == 0 {
		return report
	}
	placed := !slices.Contains(unknown, manifest.UnknownNamespace)
	report.Findings = slices.DeleteFunc(slices.Clone(report.Findings), func(f checks.Finding) bool {
		ofCatalog := slices.Contains([]checks.Code{checks.CatalogNotFound, checks.PackageNotFound, checks.ChannelNotFound, checks.StartingCSVNotFound}, f.Code)
		ofNamespace := placed && f.Bundle == "" && !codes.Of(f.Code).Is(codes.Refusal) && f.Class != checks.Unverified
		return !ofCatalog && !ofNamespace
	})
	report.Findings = append(report.Findings, checks.Finding{
		Code: checks.CheckIncomplete, Class: checks.Unverified, Fix: "run kubectl subgate audit on a cluster that it has reached",
		Summary: "what it installs was not checked: only a cluster can fill in " + text.List(unknown, 3),
	})
	known := &facts.Snapshot{}
	known.Subject, known.Subscription = report.Facts.Subject, report.Facts.Subscription
	report.Bundle, report.Facts = "", known
	return report
}
