// Package explain sets OLM's own account of an install beside the findings, and picks the cause.
package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/subjects"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
)

// Explain reads the objects behind a Subscription or a ClusterExtension that has been judged.
func Explain(ctx context.Context, r *runner.Runner, object client.Object, judgement runner.Judgement) *report.Explanation {
	result, picks := judgement.Result, judgement.Facts.Steps.Value
	s := &survey{reader: r.Cluster.Reader, subject: subjects.Of(object), down: has(result, checks.OperatorDown)}
	var plan *operators.InstallPlan
	switch object := object.(type) {
	case *extensions.ClusterExtension:
		s.extension(ctx, object, judgement.Facts.ClusterCatalogs.Value)
	case *operators.Subscription:
		s.sub = object
		s.subscription()
		s.catalog(ctx, picks)
		s.groups(ctx)
		plan = s.installPlan(ctx)
		s.unpackJobs(ctx, picks)
		s.csvs(ctx)
	}
	e := &report.Explanation{Subscription: result, OLM: s.states}
	e.Subscription.Findings = append([]report.Finding{}, result.Findings...)
	e.Cause, e.Fix, e.Stuck = s.cause(result, plan)
	if s.crash != nil {
		s.explainCrash(ctx, r, judgement.Facts, e)
	}
	e.Subscription.Skipped = append(slices.Clone(result.Skipped), s.unread...)
	return e
}

func has(result report.Result, code checks.Code) bool {
	return slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Code == code })
}

// cause prefers a proven finding, then the deepest object that reports a fault: those above it only echo it.
func (s *survey) cause(result report.Result, plan *operators.InstallPlan) (cause, fix string, stuck bool) {
	first := func(class checks.Class) *report.Finding {
		// A CSV that keeps failing only echoes its pods, and pods without their spec.config only echo that.
		if i := slices.IndexFunc(result.Findings, func(f report.Finding) bool {
			echo := (f.Code == checks.InstallFailed && class != checks.Broken) || (f.Code == checks.OperatorDown && has(result, checks.ConfigNotApplied))
			return f.Class == class && !echo
		}); i >= 0 {
			return &result.Findings[i]
		}
		return nil
	}
	lead := "stuck: "
	if result.Installed {
		lead = "installed, but "
	}
	if f := first(checks.Broken); f != nil {
		return lead + f.Summary, s.fixFor(f), true
	}
	if f := first(checks.Waiting); f != nil {
		if !result.Installed {
			lead = "waiting: "
		}
		return lead + f.Summary, s.fixFor(f), true
	}
	// The pods' own complaint is of a fault that the Subscription has already removed.
	if at := slices.IndexFunc(result.Findings, func(f report.Finding) bool { return f.Code == checks.ConfigNotApplied }); at >= 0 {
		return lead + result.Findings[at].Summary, result.Findings[at].Fix, true
	}
	// A failed plan leaves its CSV short of what it needs, so there the lower object is the echo.
	states := s.states
	if at := slices.IndexFunc(states, func(state report.State) bool { return state.Kind == "InstallPlan" && state.Failing }); at >= 0 && plan.Status.Phase != operators.InstallPlanPhaseComplete {
		states = states[:at+1]
	}
	for _, state := range slices.Backward(states) {
		if state.Failing {
			cause = fmt.Sprintf("%s%s %s is %s", lead, state.Kind, state.Name, state.Status)
			if len(state.Messages) > 0 {
				cause += ": " + state.Messages[0]
			}
			return cause, s.fixes[state.Kind+"/"+state.Name], true
		}
	}
	switch f := first(checks.Unverified); {
	case plan != nil && plan.Status.Phase == operators.InstallPlanPhaseRequiresApproval:
		return fmt.Sprintf("waiting for someone to approve InstallPlan %s", plan.Name), s.approval(plan, result), false
	case result.Installed && s.sub == nil:
		return fmt.Sprintf("installed; OLM v1 has applied %s", result.InstalledCSV), "", false
	case result.Installed:
		return fmt.Sprintf("installed; %s has succeeded", s.sub.Status.InstalledCSV), "", false
	case f != nil:
		return "not installed yet; OLM reports no fault, and not everything could be checked: " + f.Summary, f.Fix, false
	case len(s.unread) > 0:
		return "not installed yet; no fault was found, but some of OLM's state could not be read", "", false
	case s.sub != nil && s.sub.Status.LastUpdated.IsZero():
		return "not installed yet; no fault was found, and OLM has not looked at it", "if this lasts, check that OLM's catalog-operator is running", false
	default:
		return "not installed yet; no fault was found, and OLM reports none", "", false
	}
}

// fixFor returns a finding's fix, unless that is to run this very command.
func (s *survey) fixFor(f *report.Finding) string {
	if f.Code == checks.OperatorDown && strings.HasSuffix(f.Fix, s.command("explain")) {
		return ""
	}
	return f.Fix
}

func (s *survey) command(verb string) string { return s.subject.Command(verb) }

// approval returns the fix for a plan that waits. It says so if that would take the operator off the version that it is pinned to.
func (s *survey) approval(plan *operators.InstallPlan, result report.Result) string {
	status := &s.sub.Status
	if status.InstalledCSV == "" {
		return "run: " + s.command("approve")
	}
	fix := fmt.Sprintf(`run: kubectl -n %s patch installplan %s --type merge -p '{"spec":{"approved":true}}'`, text.Quote(plan.Namespace), text.Quote(plan.Name))
	if s.sub.Spec.StartingCSV == status.InstalledCSV && result.Bundle != status.InstalledCSV {
		return fmt.Sprintf("nothing, to stay on %s as spec.startingCSV pins it; to leave that pin for %s, %s", status.InstalledCSV, result.Bundle, fix)
	}
	return fix
}
