package report

import (
	"cmp"
	"slices"
	"strings"
)

// Upgrades is the way from an installed operator to the head of its channel.
type Upgrades struct {
	// Installed is the CSV, and Version its version if that is known.
	Installed string `json:"installed"`
	Version   string `json:"version,omitempty"`
	// Hops are in the order in which OLM takes them.
	Hops []Hop `json:"hops"`
	// FirstFailing is the first hop that is broken.
	FirstFailing string `json:"firstFailing,omitempty"`
	// ReachFirst is the hop to take before the cluster is upgraded.
	ReachFirst string `json:"reachFirst,omitempty"`
}

// Hop is one upgrade.
type Hop struct {
	Bundle  string `json:"bundle"`
	Version string `json:"version,omitempty"`
}

// Upgrades writes one row an operator.
func (p *Printer) Upgrades(run *Run) {
	if len(run.Results) > 0 {
		rows := [][]styled{plain("NAMESPACE", "NAME", "CHANNEL", "VERSION", "VERDICT", "FIRST FAILING", "REACH FIRST", "HOPS")}
		for _, r := range run.Results {
			u := cmp.Or(r.Upgrades, &Upgrades{})
			var hops []string
			for _, hop := range u.Hops {
				hops = append(hops, cmp.Or(hop.Version, hop.Bundle))
			}
			row := append(plain(r.Namespace, r.rowName(), cmp.Or(r.Channel, "-"), cmp.Or(u.Version, u.Installed)), styled{r.Verdict, verdictColours[r.Verdict]})
			rows = append(rows, append(row, plain(cmp.Or(u.FirstFailing, "-"), cmp.Or(u.ReachFirst, "-"), cmp.Or(strings.Join(hops, " > "), "-"))...))
		}
		if !slices.ContainsFunc(run.Results, func(r Result) bool { return r.Upgrades != nil && r.Upgrades.ReachFirst != "" }) {
			for i := range rows {
				rows[i] = slices.Delete(rows[i], 6, 7)
			}
		}
		p.table("", rows)
	}
	p.afterTable(run)
}
