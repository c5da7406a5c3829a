package report

import "fmt"

// Explanation says where an existing install stands, and why.
type Explanation struct {
	// Cause is one sentence.
	Cause string `json:"cause"`
	Fix   string `json:"fix,omitempty"`
	// Stuck is set when the findings or OLM's state show that the install needs someone.
	Stuck        bool   `json:"stuck"`
	Subscription Result `json:"subscription"`
	// Log is set for a container that has crashed.
	Log *Log `json:"log,omitempty"`
	// OLM is the state of the objects involved, in the order in which OLM gets to them.
	OLM   []State  `json:"olm"`
	Notes []string `json:"notes,omitempty"`
}

// Log holds the lines that matter of a container's last run.
type Log struct {
	Pod       string   `json:"pod"`
	Container string   `json:"container"`
	Lines     []string `json:"lines"`
}

// State is what one object says about itself.
type State struct {
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace"`
	Name      string   `json:"name,omitempty"`
	Status    string   `json:"status"`
	Failing   bool     `json:"failing"`
	Messages  []string `json:"messages,omitempty"`
}

// Explanation writes the cause, then the findings, then OLM's state.
func (p *Printer) Explanation(e *Explanation) {
	colour := ""
	if e.Stuck {
		colour = red
	}
	p.Line("%s: %s", styled{e.Subscription.subject(), bold}, styled{e.Cause, colour})
	if e.Fix != "" {
		p.Line("  fix: %s", e.Fix)
	}

	if log := e.Log; log != nil {
		p.Line("")
		p.Line("%s", styled{fmt.Sprintf("The log of container %s in pod %s:", log.Container, log.Pod), bold})
		for _, line := range log.Lines {
			p.Line("  %s", line)
		}
	}

	p.Line("")
	switch {
	case e.Subscription.Verdict == Exempt:
		p.Line("%s not judged, as the GatePolicy exempts it", styled{"Findings:", bold})
	case len(e.Subscription.Findings) == 0:
		p.Line("%s none", styled{"Findings:", bold})
	default:
		p.Line("%s", styled{"Findings:", bold})
	}
	for _, f := range e.Subscription.Findings {
		if f.Fix == e.Fix {
			f.Fix = ""
		}
		p.finding(&e.Subscription, f)
	}

	p.Line("")
	p.Line("%s", styled{"OLM's state:", bold})
	for _, state := range e.OLM {
		name, status := state.Kind, styled{text: state.Status}
		if state.Name != "" && state.Namespace != "" && state.Namespace != e.Subscription.Namespace {
			name += " " + state.Namespace + "/" + state.Name
		} else if state.Name != "" {
			name += " " + state.Name
		}
		if state.Failing {
			status.code = red
		}
		p.Line("  %s: %s", name, status)
		for _, message := range state.Messages {
			p.Line("    %s", message)
		}
	}
	p.list("Not checked", e.Subscription.Skipped)
	p.list("Notes", e.Notes)
}
