package report

import (
	"slices"

	"github.com/subgate/subgate/internal/status"
)

// Status is the outcome of the status command.
type Status struct {
	Gating bool          `json:"gating"`
	Items  []status.Item `json:"items"`
}

// NewStatus sums up the items.
func NewStatus(items []status.Item) Status {
	s := Status{Items: items}
	s.Gating = !s.has(status.Failing)
	return s
}

func (s Status) has(state status.State) bool {
	return slices.ContainsFunc(s.Items, func(item status.Item) bool { return item.State == state })
}

var stateColours = map[status.State]string{status.OK: green, status.Blind: purple, status.Warning: yellow, status.Failing: red}

// Status writes one row an item, with its fix below.
func (p *Printer) Status(s Status) {
	var rows [][]styled
	for _, item := range s.Items {
		rows = append(rows, []styled{{item.Topic, bold}, {string(item.State), stateColours[item.State]}, {text: item.Summary}})
		if item.Fix != "" {
			rows = append(rows, plain("", "", "fix: "+item.Fix))
		}
	}
	p.table("", rows)
	p.Line("")
	switch {
	case !s.Gating:
		p.Line("%s", styled{"The gate is not gating.", red})
	case s.has(status.Blind) || s.has(status.Warning):
		p.Line("%s", styled{"The gate is gating, within the limits above.", yellow})
	default:
		p.Line("%s", styled{"The gate is gating.", green})
	}
}
