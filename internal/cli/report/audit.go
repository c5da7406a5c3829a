package report

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Progress is where a Subscription stands between two versions.
type Progress struct {
	Version string `json:"version,omitempty"`
	// NextVersion is what OLM will install next. It is the CSV's name where the version is unknown.
	NextVersion string `json:"nextVersion,omitempty"`
	Approval    string `json:"approval"`
	// PendingPlan is an InstallPlan that is not complete.
	PendingPlan string `json:"pendingPlan,omitempty"`
	PlanPhase   string `json:"planPhase,omitempty"`
}

// Leftover is an object that an earlier install has left behind.
type Leftover struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Summary   string `json:"summary"`
}

func (r *Run) leftoverLines() (lines []string) {
	for _, l := range r.Leftovers {
		lines = append(lines, fmt.Sprintf("%s %s: %s", l.Kind, path.Join(l.Namespace, l.Name), l.Summary))
	}
	return lines
}

// Audit writes one row a Subscription.
func (p *Printer) Audit(run *Run) { p.audit(run, false) }

// WideAudit adds each one's channel and Progress.
func (p *Printer) WideAudit(run *Run) { p.audit(run, true) }

func (p *Printer) audit(run *Run, wide bool) {
	rows := [][]styled{plain("NAMESPACE", "NAME", "PACKAGE", "INSTALLED", "VERDICT", "ENFORCE", "FINDINGS")}
	if wide {
		rows[0] = append(rows[0], plain("CHANNEL", "VERSION", "NEXT", "APPROVAL", "PENDING PLAN")...)
	}
	for _, r := range run.Results {
		if wide {
			rows = append(rows, append(auditCells(r), wideCells(r)...))
		} else {
			rows = append(rows, auditCells(r))
		}
	}
	if len(run.Results) > 0 {
		p.table("", rows)
	}
	p.afterTable(run)
}

func auditCells(r Result) []styled {
	installed := "no"
	if r.Installed {
		installed = "yes"
	}
	var codes []string
	for _, f := range r.Findings {
		if !slices.Contains(codes, string(f.Code)) {
			codes = append(codes, string(f.Code))
		}
	}
	row := append(plain(r.Namespace, r.rowName(), cmp.Or(r.Package, "-"), installed), styled{r.Verdict, verdictColours[r.Verdict]})
	return append(row, plain(r.Enforce, cmp.Or(strings.Join(codes, ","), "-"))...)
}

func wideCells(r Result) []styled {
	progress := cmp.Or(r.Progress, &Progress{})
	plan := progress.PendingPlan
	if progress.PlanPhase != "" {
		plan += " (" + progress.PlanPhase + ")"
	}
	return plain(cmp.Or(r.Channel, "-"), cmp.Or(progress.Version, "-"), cmp.Or(progress.NextVersion, "-"), cmp.Or(progress.Approval, "-"), cmp.Or(plan, "-"))
}
