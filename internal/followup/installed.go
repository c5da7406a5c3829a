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

// edited reports whether the spec may no longer be the one that the install came from.
func edited(sub *operators.Subscription) bool { return sub.Generation > 1 }

func passes(stored verdict.Annotations) bool {
	return stored[v1alpha1.VerdictAnnotation] == checks.Pass
}

// afterInstall returns the findings to write on an installed Subscription, or false if the stored verdict is to stand.
func afterInstall(sub *operators.Subscription, stored verdict.Annotations, report engine.Report) (findings []checks.Finding, rewrite bool) {
	if passes(stored) {
		// This look is for an edit that no webhook saw. Passing troubles must not disturb a working operator's verdict.
		findings = outlastingInstall(report.Findings)
		return findings, len(findings) > 0
	}
	// The install speaks only for the spec that it came from.
	if findings = report.Findings; !edited(sub) {
		findings = outlastingInstall(findings)
	}
	if conclusive(report) {
		return findings, true
	}

	// "Could not tell" clears neither a proven fault nor a doubt about another bundle than the installed one.
	const broken = "broken"
	if stored[v1alpha1.VerdictAnnotation] == broken {
		return findings, checks.Verdict(findings) == broken
	}
	bundle := stored[v1alpha1.BundleAnnotation]
	return findings, len(findings) > 0 || bundle == "" || bundle == sub.Status.InstalledCSV
}

// outlastingInstall returns the findings that a finished install does not disprove: a spec that now points nowhere,
// or at an upgrade that may stall.
func outlastingInstall(findings []checks.Finding) []checks.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f checks.Finding) bool {
		switch f.Code {
		case checks.CatalogNotFound, checks.CatalogNotVisible, checks.PackageNotFound, checks.ChannelNotFound:
			return false
		default:
			return f.Bundle == "" || f.Class == checks.Advisory
		}
	})
}

// conclusive reports whether the gate learnt what OLM would install next, and could check it.
func conclusive(report engine.Report) bool {
	return report.Facts.Resolution.State == facts.Present && !slices.ContainsFunc(report.Findings, func(f checks.Finding) bool {
		return f.Code == checks.CheckIncomplete || f.Bundle != "" && f.Class == checks.Unverified
	})
}
