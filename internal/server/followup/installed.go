package followup

import (
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

// edited reports whether the spec may no longer be the one that the install came from.
func edited(sub *operators.Subscription) bool { return sub.Generation > 1 }

func passes(stored verdict.Annotations) bool {
	return stored[v1alpha1.VerdictAnnotation] == checks.Pass
}

// afterInstall returns the findings to write on an installed Subscription, or false if the stored verdict is to stand.
func afterInstall(sub *operators.Subscription, stored verdict.Annotations, found []checks.Finding, conclusive bool) (findings []checks.Finding, rewrite bool) {
	if passes(stored) {
		// This look is for an edit that no webhook saw. Passing troubles must not disturb a working operator's verdict.
		findings = stillValidAfterInstall(found)
		return findings, len(findings) > 0
	}
	// The install speaks only for the spec that it came from.
	if findings = found; !edited(sub) {
		findings = stillValidAfterInstall(findings)
	}
	if conclusive {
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

// stillValidAfterInstall returns the findings that a finished install does not disprove: a spec that now points nowhere,
// or at an upgrade that may stall.
func stillValidAfterInstall(findings []checks.Finding) []checks.Finding {
	return slices.DeleteFunc(slices.Clone(findings), func(f checks.Finding) bool {
		return !codes.Of(f.Code).Is(codes.StillValidAfterInstall) && (f.Bundle == "" || f.Class == checks.Advisory)
	})
}

// conclusive reports whether the gate learnt what OLM would install next, and could check it.
// It goes by all the findings: one that policy ignores leaves the gate no wiser.
func conclusive(report engine.Report) bool {
	return report.Facts.Resolved() && !slices.ContainsFunc(report.Findings, func(f checks.Finding) bool {
		return f.Code == checks.CheckIncomplete || f.Bundle != "" && f.Class == checks.Unverified
	})
}
