package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitTotals
	Suite junitSuite `xml:"testsuite"`
}

type junitTotals struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
}

type junitSuite struct {
	junitTotals
	Skipped int         `xml:"skipped,attr"`
	Cases   []junitCase `xml:"testcase"`
	Output  string      `xml:"system-out,omitempty"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Line    int           `xml:"line,attr,omitempty"`
	Failure *junitOutcome `xml:"failure"`
	Skipped *junitOutcome `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Body    string `xml:",chardata"`
}

// WriteJUnit writes one test case a Subscription. One that neither fails nor is known to install is skipped, not passed.
func (r *Run) WriteJUnit(out io.Writer) error {
	suite := junitSuite{junitTotals: junitTotals{Name: "subgate"}}
	for _, result := range r.Results {
		suite.Cases = append(suite.Cases, result.junitCase())
	}
	if len(r.Results) == 0 {
		suite.Cases = []junitCase{{Name: "Subscriptions", Class: "subgate", Skipped: &junitOutcome{Message: "no Subscription found"}}}
	}
	for _, u := range r.Unreadable {
		c, outcome := junitCase{Name: text.Line(cmp.Or(u.Target, u.File)), Class: "unreadable", File: text.Line(u.File), Line: u.Line}, &junitOutcome{Message: text.Line(u.String())}
		c.Skipped = outcome
		if u.Fails {
			c.Failure, c.Skipped = outcome, nil
		}
		suite.Cases = append(suite.Cases, c)
	}
	for _, c := range suite.Cases {
		suite.Tests++
		if c.Failure != nil {
			suite.Failures++
		} else if c.Skipped != nil {
			suite.Skipped++
		}
	}
	for _, note := range slices.Concat(r.Notes, r.SkippedTargets, r.coverageLines()) {
		suite.Output += text.Line(note) + "\n"
	}
	encoded, err := xml.MarshalIndent(junitSuites{junitTotals: suite.junitTotals, Suite: suite}, "", "  ")
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, xml.Header+text.ForLog(printable(string(encoded)))+"\n")
	return err
}

func (r *Result) junitCase() junitCase {
	var body strings.Builder
	p := NewPrinter(&body, false)
	p.heading(r)
	for _, f := range r.Findings {
		p.finding(r, f)
	}
	if r.Waiver != "" {
		p.Line("  Does not fail the check: %s", r.Waiver)
	}
	p.list("Not checked", r.Skipped)

	c := junitCase{Name: text.Line(r.title()), Class: text.Line(cmp.Or(r.File, r.Namespace)), File: text.Line(r.File), Line: r.Line}
	if i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Fails }); i >= 0 {
		c.Failure = &junitOutcome{Message: text.Line(r.Findings[i].String()), Type: string(r.Findings[i].Code), Body: body.String()}
		return c
	}
	c.Output = body.String()
	if i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.Class != checks.Advisory }); i >= 0 {
		c.Skipped = &junitOutcome{Message: text.Line(r.Findings[i].String())}
	} else if r.Verdict == Exempt {
		c.Skipped = &junitOutcome{Message: "exempt by the GatePolicy"}
	}
	return c
}
