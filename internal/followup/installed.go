package followup

import (
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

// outlastingInstall returns the findings that a finished install does not disprove: a spec that now points nowhere,
// or at an upgrade that may stall. The install speaks only for the spec that it came from, so an edited one keeps them all.
func outlastingInstall(sub *operators.Subscription, findings []checks.Finding) []checks.Finding {
	if edited := sub.Generation > 1; edited {
		return findings
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f checks.Finding) bool {
		switch f.Code {
		case checks.CatalogNotFound, checks.CatalogNotVisible, checks.PackageNotFound, checks.ChannelNotFound:
			return false
		default:
			return f.Bundle == "" || f.Class == checks.Advisory
		}
	})
}

// faultStands keeps "could not tell" from clearing a proven fault, since an installed Subscription that passes is not looked at again.
func faultStands(stored verdict.Annotations, findings []checks.Finding, report engine.Report) bool {
	const broken = "broken"
	if stored[v1alpha1.VerdictAnnotation] != broken || checks.Verdict(findings) == broken {
		return false
	}
	return report.Facts.Resolution.State != facts.Present || slices.ContainsFunc(report.Findings, func(f checks.Finding) bool {
		return f.Code == checks.CheckIncomplete || f.Bundle != "" && f.Class == checks.Unverified
	})
}
