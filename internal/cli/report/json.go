package report

import "io"

// WriteJSON writes the run with its summary. Lists are never null, so that jq can iterate over them.
func (r *Run) WriteJSON(out io.Writer) error {
	run := *r
	run.Results = append([]Result{}, r.Results...)
	for i := range run.Results {
		run.Results[i].Findings = append([]Finding{}, run.Results[i].Findings...)
	}
	return JSON(out, struct {
		Summary summary `json:"summary"`
		Run
	}{r.summary(), run})
}
