package report

import (
	"fmt"
	"strings"

	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

// Check writes each Subscription with its findings, then what was not checked, then a summary. Of a large repository it only counts those that pass.
func (p *Printer) Check(run *Run) {
	wrote, hadBody := false, false
	for i, faults := range run.faults() {
		result := &run.Results[i]
		if len(faults) == 0 && (len(result.Findings) > 0 || (run.Coverage != nil && len(run.Results) > maxNamed && result.Verdict == checks.Pass)) {
			continue
		}
		if wrote && (hadBody || len(faults) > 0) {
			p.Line("")
		}
		wrote, hadBody = true, len(faults) > 0
		p.result(result, faults)
		if result.Waiver != "" {
			p.Line("  %s", styled{"Does not fail the check: " + result.Waiver, faint})
		}
	}
	p.footer(run)
}

func (p *Printer) result(r *Result, faults []*fault) {
	p.heading(r)
	for _, f := range faults {
		p.finding(r, f.Finding)
		if len(f.others) > 0 {
			p.Line("    also: %s", f.reach())
		}
	}
}

func (p *Printer) heading(r *Result) {
	format, args := "%s: %s", []any{styled{r.title(), bold}, styled{r.Verdict, verdictColours[r.Verdict]}}
	if r.File != "" {
		format, args = "%s: "+format, append([]any{r.Location}, args...)
	}
	switch {
	case r.InstalledCSV != "" && r.Bundle != "" && r.Bundle != r.InstalledCSV:
		format, args = format+" (upgrade from %s to %s)", append(args, r.InstalledCSV, r.Bundle)
	case r.InstalledCSV != "":
		format, args = format+" (%s, installed)", append(args, r.InstalledCSV)
	case r.Bundle != "":
		format, args = format+" (%s)", append(args, r.Bundle)
	}
	if r.Affected {
		format += ", affected by the manifests"
	}
	p.Line(format, args...)
}

// The resolver's clauses can fill a screen. JSON has the whole of a detail.
const maxDetail = 300

func (p *Printer) finding(r *Result, f Finding) {
	label := styled{string(f.Code) + " [" + string(f.Class) + "]", verdictColours[verdictOf(f.Class)]}
	p.Line("  %s: %s", label, f.Summary)
	if r.locate(f) != r.Location {
		p.Line("    at:  %s", r.locate(f))
	}
	if f.Fix != "" {
		p.Line("    fix: %s", f.Fix)
	}
	if f.Detail != "" {
		p.Line("    %s", styled{text.Truncate(f.Detail, maxDetail), faint})
	}
}

func (p *Printer) afterTable(run *Run) {
	for i, faults := range run.faults() {
		if len(faults) > 0 {
			p.Line("")
			p.result(&run.Results[i], faults)
		}
	}
	p.footer(run)
}

func (p *Printer) footer(run *Run) {
	skipped := skippedChecks(run.Results)
	p.list("Leftovers", run.leftoverLines())
	p.list("Not checked", skipped)
	p.list("Notes", run.Notes)
	p.list("Skipped", run.SkippedTargets)
	p.list("Could not be read", run.unreadableLines())
	if len(run.Results) > 0 || len(run.Notes) > 0 {
		p.Line("")
	}
	if len(run.Results) == 0 {
		p.Line("%s", styled{"No Subscription found, so nothing was checked.", yellow})
	} else {
		counts, ending := totals(run)
		p.Line("%s %s", counts, ending)
	}
	for i, line := range run.coverageLines() {
		if i == 0 {
			p.Line("%s", line)
		} else {
			p.Line("  - %s", line)
		}
	}
}

func totals(run *Run) (string, styled) {
	total := run.summary()
	var counts []string
	for _, verdict := range []string{"broken", "waiting", "unverified", "advisory", checks.Pass, Exempt} {
		if n := total.Verdicts[verdict]; n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, verdict))
		}
	}
	return fmt.Sprintf("%s: %s.", countInstalls(total.Total-len(run.extensions()), len(run.extensions())), strings.Join(counts, ", ")), conclusion(run, total, len(skippedChecks(run.Results))+len(run.SkippedTargets) > 0)
}

// conclusion says "Passed" only of a run in which everything was verified and nothing stands in the way.
func conclusion(run *Run, total summary, skipped bool) styled {
	unverified := 0
	for _, result := range run.Results {
		if result.unverified() {
			unverified++
		}
	}
	switch {
	case total.Failed > 0:
		return styled{fmt.Sprintf("%d failed (--fail-on %s).", total.Failed, run.FailOn), red}
	case len(run.Unreadable) > 0:
		return styled{fmt.Sprintf("None failed (--fail-on %s), but some targets could not be read.", run.FailOn), yellow}
	case run.Coverage != nil && len(run.Coverage.Unrendered) > 0:
		return styled{fmt.Sprintf("None failed (--fail-on %s), but some Subscriptions were not rendered.", run.FailOn), yellow}
	case unverified > 0:
		return styled{fmt.Sprintf("None failed (--fail-on %s), but %d could not be verified.", run.FailOn, unverified), yellow}
	case total.Verdicts["broken"]+total.Verdicts["waiting"]+total.Verdicts[Exempt] > 0:
		return styled{fmt.Sprintf("None failed (--fail-on %s).", run.FailOn), yellow}
	case skipped:
		return styled{"Passed the checks that could be made.", green}
	default:
		return styled{"Passed.", green}
	}
}

// skippedChecks says each reason once, naming the Subscriptions unless it holds for all.
func skippedChecks(results []Result) []string {
	var reasons []string
	subjects := map[string][]string{}
	for _, result := range results {
		for _, reason := range result.Skipped {
			if subjects[reason] == nil {
				reasons = append(reasons, reason)
			}
			subjects[reason] = append(subjects[reason], result.title())
		}
	}
	for i, reason := range reasons {
		if len(subjects[reason]) < len(results) {
			reasons[i] += " (" + text.List(subjects[reason], 3) + ")"
		}
	}
	return reasons
}

func (p *Printer) list(title string, items []string) {
	if len(items) == 0 {
		return
	}
	p.Line("")
	p.Line("%s", styled{title + ":", bold})
	for _, item := range items {
		p.Line("  - %s", item)
	}
}
