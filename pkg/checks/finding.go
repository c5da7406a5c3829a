// Package checks turns gathered facts into findings. It does no I/O and picks no action.
package checks

import (
	"cmp"
	"slices"
	"strings"
)

// Code names a kind of finding. Codes are stable across releases, and docs/findings.md describes each.
type Code string

// Class says how sure and how serious a finding is.
type Class string

const (
	// Broken is proven: the install will not finish until someone changes something.
	Broken Class = "Broken"
	// Waiting means that something is not there yet. Apply order or start-up may explain it.
	Waiting Class = "Waiting"
	// Unverified means that the gate could not tell.
	Unverified Class = "Unverified"
	// Advisory is worth knowing, but no proof of a stall.
	Advisory Class = "Advisory"
)

var classesFromMildest = []Class{Advisory, Unverified, Waiting, Broken}

func (c Class) rank() int { return slices.Index(classesFromMildest, c) }

// AtLeast reports whether c is as bad as other, or worse.
func (c Class) AtLeast(other Class) bool { return c.rank() >= other.rank() }

// Finding is one cause, with its culprit and its fix. Every field is a single printable line.
type Finding struct {
	Code    Code   `json:"code"`
	Class   Class  `json:"class"`
	Summary string `json:"summary"`
	Detail  string `json:"detail,omitempty"`
	Fix     string `json:"fix,omitempty"`
	// Bundle is the CSV that the finding belongs to, if any.
	Bundle string `json:"bundle,omitempty"`
	// Culprit tells two findings of one code and bundle apart, whatever their wording. Compare it, but do not parse it.
	// It is made of names and never of a sentence, since holds and baselines store it.
	Culprit string `json:"-"`
	// OtherImages are those that share the fault of the image that Culprit names.
	OtherImages []string `json:"-"`

	// restsOn is for weaken, which clears it.
	restsOn premise
}

// String returns the finding as a warning shows it.
func (f Finding) String() string {
	line := string(f.Code) + ": " + f.Summary
	if f.Fix != "" {
		line += "; " + f.Fix
	}
	return line
}

// SameFault reports whether two findings are about the same thing.
func (f Finding) SameFault(other Finding) bool {
	return f.Code == other.Code && f.Bundle == other.Bundle && f.Culprit == other.Culprit
}

// Pass is the verdict when nothing was found.
const Pass = "pass"

// Verdict returns the worst class among the findings in lower case, or Pass.
func Verdict(findings []Finding) string {
	if len(findings) == 0 {
		return Pass
	}
	return strings.ToLower(string(slices.MinFunc(findings, worstFirst).Class))
}

// Sort puts the worst findings first, and otherwise keeps their order.
func Sort(findings []Finding) { slices.SortStableFunc(findings, worstFirst) }

func worstFirst(a, b Finding) int { return cmp.Compare(b.Class.rank(), a.Class.rank()) }
