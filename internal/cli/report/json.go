package report

import (
	"io"
	"slices"
)

// WriteJSON writes the run with its summary. Lists are never null, so that jq can iterate over them.
func (r *Run) WriteJSON(out io.Writer) error {
	run := *r
	run.Results = append([]Result{}, r.Results...)
	for i := range run.Results {
		run.Results[i].Findings = append([]Finding{}, run.Results[i].Findings...)
	}
	clusterExtensions := run.extensions()
	run.Results = slices.DeleteFunc(run.Results, func(result Result) bool { return result.isExtension() })
	return JSON(out, struct {
		Summary summary `json:"summary"`
		Run
		Extensions []Result `json:"clusterExtensions,omitempty"`
	}{r.summary(), run, clusterExtensions})
}
