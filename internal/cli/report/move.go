package report

import (
	"strings"

	"github.com/subgate/subgate/pkg/checks"
)

// Move says whether OLM v1 can take over an operator from OLM v0, and how.
type Move struct {
	Possible bool `json:"possible"`
	// Script is for a POSIX shell. It holds the installer's RBAC, the hand-over and the ClusterExtension.
	Script string `json:"script,omitempty"`
}

// Moves writes what is in each operator's way, and the steps for those that can move.
func (p *Printer) Moves(run *Run) {
	for i := range run.Results {
		r, answer := &run.Results[i], styled{"cannot move to OLM v1", red}
		if r.ToOLMv1.Possible {
			answer = styled{"can move to OLM v1", verdictColours[checks.Pass]}
		} else if !r.Failed {
			answer = styled{"is not known to be ready for OLM v1", yellow}
		}
		p.Line("%s: %s", styled{r.title(), bold}, answer)
		for _, f := range r.Findings {
			p.finding(r, f)
		}
		for line := range strings.Lines(r.ToOLMv1.Script) {
			indent := strings.TrimLeft(line, " ")
			p.Line(line[:len(line)-len(indent)]+"%s", strings.TrimSuffix(indent, "\n"))
		}
		p.Line("")
	}
	p.footer(run)
}
