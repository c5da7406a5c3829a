package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/subgate/subgate/pkg/checks"
)

// Finding is a code with its class, written Code=Class.
type Finding string

// Code returns the part before the equals sign.
func (f Finding) Code() checks.Code {
	code, _, _ := strings.Cut(string(f), "=")
	return checks.Code(code)
}

// Class returns the part after the equals sign.
func (f Finding) Class() checks.Class {
	_, class, _ := strings.Cut(string(f), "=")
	return checks.Class(class)
}

// ParseFindings reads the comma-separated list of the gate's audit annotation and log line.
func ParseFindings(list string) []Finding {
	var findings []Finding
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		findings = append(findings, Finding(item))
	}
	return findings
}

// Expectation is what the gate must say, in enforce mode.
type Expectation struct {
	// Findings is the exact set. None means a pass.
	Findings []Finding `json:"findings,omitempty"`
	// OrPass also accepts a pass, where that depends on timing.
	OrPass bool `json:"orPass,omitempty"`
	// Mentions must all be in the warnings or the denial, and Omits must not.
	Mentions []string `json:"mentions,omitempty"`
	Omits    []string `json:"omits,omitempty"`
	// Bundle is the CSV that the gate must name. For a pass it defaults to the one that OLM picks.
	Bundle string `json:"bundle,omitempty"`
	// Admitted says that the apply is let through in spite of a Broken finding.
	Admitted bool `json:"admitted,omitempty"`
}

// Answer is what the gate did say.
type Answer struct {
	Findings []Finding
	// Text is the warnings and the denial together.
	Text   string
	Denied bool
	// Late says that the gate ran out of time.
	Late bool
	// Bundle is the value of the bundle annotation.
	Bundle string
}

// Check returns every way in which the answer is not the expected one.
func (e Expectation) Check(a Answer) error {
	if e.OrPass && len(a.Findings) == 0 {
		e = Expectation{Bundle: e.Bundle}
	}
	var faults []error
	if got, want := distinct(a.Findings), distinct(e.Findings); !slices.Equal(got, want) {
		faults = append(faults, fmt.Errorf("the findings are %v, want %v", got, want))
	}
	if want := e.Denies(); a.Denied != want {
		faults = append(faults, fmt.Errorf("denied is %t, want %t", a.Denied, want))
	}
	if e.Bundle != "" && a.Bundle != e.Bundle {
		faults = append(faults, fmt.Errorf("the bundle is %q, want %q", a.Bundle, e.Bundle))
	}
	for _, text := range e.Mentions {
		if !strings.Contains(a.Text, text) {
			faults = append(faults, fmt.Errorf("nothing mentions %q", text))
		}
	}
	for _, text := range e.Omits {
		if strings.Contains(a.Text, text) {
			faults = append(faults, fmt.Errorf("%q is mentioned", text))
		}
	}
	if len(faults) > 0 {
		faults = append(faults, fmt.Errorf("the gate said: %s", a.Text))
	}
	return errors.Join(faults...)
}

func (e Expectation) validate() error {
	for _, f := range e.Findings {
		if !slices.Contains([]checks.Class{checks.Broken, checks.Waiting, checks.Unverified, checks.Advisory}, f.Class()) {
			return fmt.Errorf("finding %q is not of the form Code=Class", f)
		}
	}
	return nil
}

// Denies reports whether the request is to be denied.
func (e Expectation) Denies() bool { return hasClass(e.Findings, checks.Broken) && !e.Admitted }

func distinct(findings []Finding) []Finding {
	return slices.Compact(slices.Sorted(slices.Values(findings)))
}
