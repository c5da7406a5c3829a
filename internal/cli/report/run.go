// Package report writes the command line's results as text, JSON, JUnit and SARIF.
package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/pkg/checks"
)

// Exempt is the verdict on a Subscription that the GatePolicy keeps from being judged.
const Exempt = "exempt"

// Run is the outcome of one check or audit.
type Run struct {
	FailOn  string   `json:"failOn"`
	Results []Result `json:"subscriptions"`
	// Leftovers are set by audit.
	Leftovers []Leftover `json:"leftovers,omitempty"`
	// Unreadable are the faults that kept a file or a target from being judged.
	Unreadable []Unreadable `json:"unreadable,omitempty"`
	// SkippedTargets says what in a repository was not judged, and why.
	SkippedTargets []string `json:"skippedTargets,omitempty"`
	// Notes say what was left out of the input or assumed about it.
	Notes []string `json:"notes,omitempty"`
	// Coverage is set for a repository.
	Coverage *Coverage `json:"coverage,omitempty"`
}

// Coverage says how much of a repository was checked.
type Coverage struct {
	// Judged counts a Subscription once for each target that has it.
	Judged           int `json:"judged"`
	JudgedExtensions int `json:"judgedClusterExtensions,omitempty"`
	// Unrendered are the files that hold a Subscription which no target rendered.
	Unrendered []string `json:"unrendered"`
}

// coverageLines gives the counts, and then each file.
func (r *Run) coverageLines() []string {
	c, targets := r.Coverage, map[string]bool{}
	if c == nil {
		return nil
	}
	first := "Coverage: " + countInstalls(c.Judged, c.JudgedExtensions) + " judged"
	for _, u := range r.Unreadable {
		targets[u.Target] = true
	}
	if len(targets) > 0 {
		first += "; " + count(len(targets), "target") + " not read in full"
	}
	if len(c.Unrendered) == 0 {
		return []string{first + "."}
	}
	return append([]string{first + "; no target rendered those in " + count(len(c.Unrendered), "file") + ":"}, c.Unrendered...)
}

// Unreadable is one fault that kept a target from being judged.
type Unreadable struct {
	Target string `json:"target"`
	manifest.Location
	// Path is the file from the folder of --repo, by which a baseline knows it.
	Path    string `json:"-"`
	Message string `json:"message"`
	// Fails is false for one that the baseline has.
	Fails bool `json:"fails"`
}

// place is zero for a fault of the whole target.
func (u Unreadable) place() manifest.Location {
	if u.Path == u.Target && u.Target != "" {
		return manifest.Location{}
	}
	return u.Location
}

func (u Unreadable) String() string {
	return strings.Join(slices.DeleteFunc([]string{u.Target, u.place().String(), u.Message}, func(part string) bool { return part == "" }), ": ")
}

// Result is the judgement of one Subscription.
type Result struct {
	// Kind is set for what is not a Subscription.
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	manifest.Location
	// Target names the kustomization, or the part of a repository, that it belongs to.
	Target string `json:"target,omitempty"`
	// Affected marks one that is not in the manifests, but whose catalogs or OperatorGroups they change.
	Affected bool   `json:"affected,omitempty"`
	Package  string `json:"package,omitempty"`
	Channel  string `json:"channel,omitempty"`
	Catalog  string `json:"catalog,omitempty"`
	// Bundle is the CSV that OLM will pick, or the one that it has installed.
	Bundle string `json:"bundle,omitempty"`
	// Installed says that InstalledCSV has succeeded.
	Installed    bool   `json:"installed"`
	InstalledCSV string `json:"installedCSV,omitempty"`

	// Progress is set by audit.
	Progress *Progress `json:"progress,omitempty"`
	// Upgrades is set by the command of that name.
	Upgrades *Upgrades `json:"upgrades,omitempty"`

	// ToOLMv1 is set by upgrades --to-olm-v1.
	ToOLMv1 *Move `json:"toOLMv1,omitempty"`

	Verdict  string    `json:"verdict"`
	Failed   bool      `json:"failed"`
	Findings []Finding `json:"findings"`
	// Waiver says why findings that would fail the run do not.
	Waiver string `json:"waiver,omitempty"`
	// Skipped lists the checks that could not be made.
	Skipped []string `json:"skipped,omitempty"`
	// Enforce is what mode enforce would do if the Subscription were created now: allow, warn or deny.
	Enforce string `json:"enforce,omitempty"`
}

// Finding is a finding with its place in the manifest and its effect on the run.
type Finding struct {
	checks.Finding
	Line int `json:"line,omitempty"`
	// SetAt is the patch that set the field at fault.
	SetAt manifest.Location `json:"setAt,omitzero"`
	Fails bool              `json:"fails"`
}

// Failed reports whether the run should exit with 1.
func (r *Run) Failed() bool { return r.summary().Failed > 0 }

type summary struct {
	Total    int            `json:"total"`
	Failed   int            `json:"failed"`
	Verdicts map[string]int `json:"verdicts"`
}

func (r *Run) summary() summary {
	s := summary{Total: len(r.Results), Verdicts: map[string]int{}}
	for _, result := range r.Results {
		s.Verdicts[result.Verdict]++
		if result.Failed {
			s.Failed++
		}
	}
	return s
}

func (r *Result) isExtension() bool { return r.Kind == extensions.ExtensionKind }

// subject names the Subscription. One that could not be read has no name.
func (r *Result) subject() string {
	if r.Name == "" {
		return "Subscription"
	}
	if r.isExtension() {
		return "clusterextension/" + r.Name
	}
	return r.Namespace + "/" + r.Name
}

// title tells apart the Subscriptions of one name in several targets.
func (r *Result) title() string {
	if r.Target == "" {
		return r.subject()
	}
	return r.subject() + " in " + r.Target
}

func (r *Result) locate(f Finding) manifest.Location {
	if f.SetAt.File != "" {
		return f.SetAt
	}
	if f.Line == 0 {
		return r.Location
	}
	return manifest.Location{File: r.File, Line: f.Line}
}

// unverified reports whether part of the judgement is missing, whatever the worst class is.
func (r *Result) unverified() bool {
	for _, f := range r.Findings {
		if f.Class == checks.Unverified {
			return true
		}
	}
	return false
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func countInstalls(subscriptions, clusterExtensions int) string {
	switch {
	case clusterExtensions == 0:
		return count(subscriptions, "Subscription")
	case subscriptions == 0:
		return count(clusterExtensions, extensions.ExtensionKind)
	}
	return count(subscriptions, "Subscription") + " and " + count(clusterExtensions, extensions.ExtensionKind)
}

// extensions returns the results that are of ClusterExtensions.
func (r *Run) extensions() []Result {
	return slices.DeleteFunc(slices.Clone(r.Results), func(result Result) bool { return !result.isExtension() })
}

// rowName tells an extension from a Subscription in a table.
func (r *Result) rowName() string {
	if r.isExtension() {
		return r.subject()
	}
	return r.Name
}

func verdictOf(class checks.Class) string { return strings.ToLower(string(class)) }
