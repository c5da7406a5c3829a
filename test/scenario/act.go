package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/test/fixture"
)

// Act is something that happens to an installed operator, or that must then be seen. Its parts run in the order of these fields.
type Act struct {
	// Publish gives the scenario's own catalog new content: these bundles for its package, and Packages beside it.
	Publish  []fixture.Bundle  `json:"publish,omitempty"`
	Packages []fixture.Package `json:"packages,omitempty"`
	// Step is a change, which no bypass annotation helps through.
	Step `json:",inline"`
	// Extension replaces the scenario's ClusterExtension, as V1.Extension describes it.
	Extension json.RawMessage `json:"extension,omitempty"`
	// Approve approves the plan for that CSV.
	Approve string `json:"approve,omitempty"`
	// Fix follows to the letter what kubectl subgate explain gives for the finding with that code, or with "explain" in its first lines.
	Fix checks.Code `json:"fix,omitempty"`
	// Interrupt has a repair cut off after each of its steps in turn, and run again.
	Interrupt bool `json:"interrupt,omitempty"`
	// Answer is what the gate must say to the change or the approval. Without it, that must go through.
	Answer *Expectation `json:"answer,omitempty"`

	// Held is an upgrade whose plan the gate must deny, while the installed version keeps running.
	Held string `json:"held,omitempty"`
	// OLM is the outcome that must follow.
	OLM *Outcome `json:"olm,omitempty"`
	// Verdicts are annotations that must come.
	Verdicts []Verdict `json:"verdicts,omitempty"`
	// Explain is text that the first line of kubectl subgate explain must hold.
	Explain string `json:"explain,omitempty"`
	// Run are commands, each tried until it gives what it should.
	Run []Command `json:"run,omitempty"`
	// SamePod says that the pod of the first install must still be there, and never have restarted.
	SamePod bool `json:"samePod,omitempty"`
	// Passes is how long the verdict must stay a pass.
	Passes *metav1.Duration `json:"passes,omitempty"`
	// Quiet is how long to watch that OLM does not loop.
	Quiet *metav1.Duration `json:"quiet,omitempty"`
}

// Command is a line for a shell, with its exit code and text that it must print.
type Command struct {
	Line   string   `json:"line"`
	Exit   int      `json:"exit,omitempty"`
	Prints []string `json:"prints,omitempty"`
	// Once is for a line that does its own waiting. Any other is run until it gives the result.
	Once bool `json:"once,omitempty"`
}

// Verdict is what the gate writes on the scenario's Subscription, unless Of names another, or Plan the CSV of an InstallPlan.
type Verdict struct {
	Of   string `json:"of,omitempty"`
	Plan string `json:"plan,omitempty"`
	// Findings is the exact set. The annotations show only the worst class.
	Findings []Finding `json:"findings,omitempty"`
	Mentions []string  `json:"mentions,omitempty"`
}

// Check returns how the annotations differ from the verdict.
func (v Verdict) Check(annotations map[string]string) error {
	var findings []checks.Finding
	for _, f := range v.Findings {
		findings = append(findings, checks.Finding{Code: f.Code(), Class: f.Class()})
	}
	want := verdict.Of(findings, "")
	for _, key := range []string{v1alpha1.VerdictAnnotation, v1alpha1.FindingsAnnotation} {
		if annotations[key] != want[key] {
			return fmt.Errorf("the verdict is %v, want %v", verdict.In(annotations), v.Findings)
		}
	}
	for _, text := range v.Mentions {
		if !strings.Contains(annotations[v1alpha1.MessageAnnotation], text) {
			return fmt.Errorf("%q is not in: %s", text, annotations[v1alpha1.MessageAnnotation])
		}
	}
	return nil
}

// Changes reports whether the act has a Step.
func (a *Act) Changes() bool { return a.actions() > 0 }

// Change makes the act's Step.
func (s *Scenario) Change(ctx context.Context, api client.Client, olm OLM, a *Act) error {
	return s.run(ctx, api, olm, a.Step)
}

// Expected returns every finding that the scenario expects at some point.
func (s *Scenario) Expected() []Finding {
	findings := slices.Clone(s.Gate.Findings)
	for _, act := range s.Then {
		findings = append(findings, ptr.Deref(act.Answer, Expectation{}).Findings...)
		for _, v := range act.Verdicts {
			findings = append(findings, v.Findings...)
		}
	}
	return findings
}
