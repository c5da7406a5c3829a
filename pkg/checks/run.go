package checks

import (
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// No field of a finding is longer than this, whatever a catalog holds.
const maxFieldLength = 2000

// Run applies every check that holds for the snapshot's subject, and returns the findings, worst first.
func Run(s *facts.Snapshot) []Finding { return run(table, s) }

func run(rows []row, s *facts.Snapshot) (findings []Finding) {
	add := func(found []Finding) {
		for _, f := range found {
			for _, field := range []*string{&f.Summary, &f.Detail, &f.Fix, &f.Bundle, &f.Culprit} {
				*field = text.Truncate(text.Line(*field), maxFieldLength)
			}
			if !slices.ContainsFunc(findings, func(said Finding) bool {
				return said.SameFault(f) && said.Class == f.Class && said.String() == f.String()
			}) {
				findings = append(findings, f)
			}
		}
	}
	for _, r := range rows {
		if r.holdsFor(s.Subject) {
			add(guarded(s, func() []Finding { return r.run(s) }))
		}
	}
	for _, closing := range closingChecks {
		add(guarded(s, func() []Finding { return closing(s, findings) }))
	}
	Sort(findings)
	return findings
}

// guarded runs one check, weakens its findings to what the snapshot proves, and turns a panic into a finding.
func guarded(s *facts.Snapshot, check func() []Finding) (findings []Finding) {
	defer func() {
		if cause := recover(); cause != nil {
			findings = []Finding{InternalError(cause)}
		}
	}()
	for _, f := range check() {
		findings = append(findings, weaken(f, s))
	}
	return findings
}

const reportBug = "please report this as a bug in subgate"

// InternalError is the finding for a panic in the gate, which proves nothing about the Subscription.
func InternalError(cause any) Finding {
	return Finding{
		Code: CheckIncomplete, Class: Unverified, Fix: reportBug,
		Summary: text.Truncate(text.Line(fmt.Sprintf("a check failed inside the gate: %v", cause)), maxFieldLength),
	}
}
