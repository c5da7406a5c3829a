// Package repair works out the steps that bring an operator back, and takes them. It deletes no CRD and no custom resource.
package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
	"github.com/subgate/subgate/pkg/checks"
)

// Plan is a repair that has not begun. Each step may be taken twice, so that an interrupted repair can be run again.
type Plan struct {
	Summary string
	Steps   []Step
	// Changed holds the objects that the steps change or delete, as they are now.
	Changed []client.Object
	// Afterwards is what the user should know once it is done, and IfStuck if it cannot be.
	Afterwards, IfStuck string
}

// Step is one change, or one wait.
type Step struct {
	Says string
	Take func(context.Context) error
}

// Refusal says why there is no safe repair.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// planner builds the Plan for one Subscription.
type planner struct {
	Plan
	api      client.Client
	judge    *runner.Runner
	sub      *operators.Subscription
	facts    *facts.Snapshot
	findings []checks.Finding
	// redo repeats the edit of the Subscription's status if OLM has undone it. It is nil before that edit.
	redo func(context.Context) error
}

// errUndecided says that the operator does not run, and that nothing is known to be wrong yet.
var errUndecided = errors.New("undecided")

// For returns the repair that a Subscription needs. It changes nothing. If there is none that is safe, the error is a Refusal.
// While the operator is merely starting, it calls waiting and looks again, until ctx ends.
func For(ctx context.Context, api client.Client, judge *runner.Runner, key client.ObjectKey, waiting func()) (plan *Plan, err error) {
	err = until(ctx, func(ctx context.Context) (string, error) {
		p := &planner{api: api, judge: judge, sub: &operators.Subscription{}}
		if err := api.Get(ctx, key, p.sub); err != nil {
			return "", err
		}
		report := judge.Ask(ctx, p.sub)
		plan, p.facts, p.findings = &p.Plan, report.Facts, report.Findings
		if s := p.facts; s.CSVs.State != facts.Present || s.InstallPlan.Unreadable() || s.Rollouts.Unreadable() {
			return "", fmt.Errorf("the state of the operator could not be read: %s", cmp.Or(s.CSVs.Why, s.InstallPlan.Why, s.Rollouts.Why))
		}
		if now := p.facts.Subscription.Status; now.InstalledCSV != p.sub.Status.InstalledCSV || now.CurrentCSV != p.sub.Status.CurrentCSV {
			return "the Subscription's status keeps changing", nil
		}
		if err := p.choose(ctx); !errors.Is(err, errUndecided) {
			return "", err
		}
		waiting()
		return "the operator does not run, though nothing is known to be wrong", nil
	})
	return plan, err
}

// choose tries the repairs in turn, the mildest first.
func (p *planner) choose(ctx context.Context) error {
	status := &p.sub.Status
	current, unowned, pinned := cmp.Or(p.csv(status.CurrentCSV), p.csv(status.InstalledCSV)), p.unownedCSV(), p.pinned()
	_, unapplied := p.first(func(f checks.Finding) bool { return f.Code == checks.ConfigNotApplied })
	_, deleted := p.first(func(f checks.Finding) bool { return f.Code == checks.CSVDeleted })
	cause, stuck := p.first(func(f checks.Finding) bool { return f.Class.AtLeast(checks.Waiting) })
	switch {
	case unapplied:
		return p.applyConfig(ctx, current)
	case pinned != nil && !pinned.RolledBack:
		return p.resume(ctx, *pinned)
	case len(p.failedUnpacks()) > 0:
		return p.restartUnpacks(ctx)
	case p.planHasFailed() && stuck && p.causeIsGone():
		p.restartPlan()
	case current == nil && unowned != nil && status.InstalledCSV == "":
		p.adopt(unowned)
	case current == nil && unowned != nil:
		return p.leave(ctx, status.InstalledCSV, unowned.Name)
	case deleted:
		return p.reinstall(ctx)
	case current != nil && p.waitsForOneThatIsDown(current):
		return p.giveWay(current)
	case current != nil && current.Spec.Replaces != "" && p.hasFailed(current):
		return p.leave(ctx, current.Name, current.Spec.Replaces)
	case stuck && (!p.runs() || p.planHasFailed()):
		return refuse("there is no repair for this: %s", cause)
	case p.runs() && pinned != nil:
		return p.moveOn(ctx, *pinned)
	case p.runs():
		p.Summary = status.InstalledCSV + " runs, so there is nothing to repair"
	case p.awaitsApproval():
		return refuse("its InstallPlan waits for approval; run: %s", facts.Command("approve", p.sub.Namespace, p.sub.Name))
	default:
		return errUndecided
	}
	return nil
}

func (p *planner) csv(name string) *operators.ClusterServiceVersion {
	return facts.FindCSV(p.facts.CSVs.Value, name)
}

func (p *planner) first(matches func(checks.Finding) bool) (f checks.Finding, found bool) {
	if at := slices.IndexFunc(p.findings, matches); at >= 0 {
		return p.findings[at], true
	}
	return f, false
}

func isOutage(f checks.Finding) bool { return codes.Of(f.Code).Is(codes.Outage) }

func (p *planner) runs() bool {
	unsettled := slices.ContainsFunc(p.facts.Rollouts.Value, func(r facts.Rollout) bool { return r.Bundle == p.sub.Status.InstalledCSV && !r.Settled })
	return cluster.Installed(p.sub, p.facts.CSVs.Value) && !unsettled && !slices.ContainsFunc(p.findings, isOutage)
}

func (p *planner) awaitsApproval() bool {
	plan, known := p.facts.InstallPlan.Get()
	return known && !plan.Spec.Approved
}

func (p *planner) planHasFailed() bool {
	plan, known := p.facts.InstallPlan.Get()
	return known && plan.Status.Phase == operators.InstallPlanPhaseFailed
}

// hasFailed reports whether the upgrade to a CSV has failed. Once the version before is gone, that takes a crash soon after:
// anything else that stops an operator which has been running is no fault of its release.
func (p *planner) hasFailed(csv *operators.ClusterServiceVersion) bool {
	if p.csv(csv.Spec.Replaces) == nil {
		return p.crashes(csv.Name) && p.facts.Now.Sub(csv.CreationTimestamp.Time) < facts.RecentUpgrade
	}
	return csv.Status.Phase != operators.CSVPhaseSucceeded && slices.ContainsFunc(p.findings, func(f checks.Finding) bool {
		return isOutage(f) || (f.Class == checks.Broken && f.Bundle == csv.Name)
	})
}

func (p *planner) crashes(csv string) bool {
	return slices.ContainsFunc(p.facts.Rollouts.Value, func(r facts.Rollout) bool { return r.Bundle == csv && workload.TroubleOf(&r, p.facts.Now).Crash != nil })
}

// causeIsGone reports whether nothing but its own failure stands in the way of the install.
func (p *planner) causeIsGone() bool {
	return !slices.ContainsFunc(p.findings, func(f checks.Finding) bool { return f.Class.AtLeast(checks.Waiting) && !isOutage(f) })
}

// unownedCSV returns the newest CSV of the package that no other Subscription names, or nil.
func (p *planner) unownedCSV() *operators.ClusterServiceVersion {
	for i := range p.facts.CSVs.Value {
		csv := &p.facts.CSVs.Value[i]
		owned := slices.ContainsFunc(p.facts.OtherSubscriptions.Value, func(other operators.Subscription) bool {
			return other.Status.InstalledCSV == csv.Name || other.Status.CurrentCSV == csv.Name
		})
		if !owned && facts.PackageOf(csv) == p.sub.Spec.Package && facts.Replacement(p.facts.CSVs.Value, csv.Name) == nil {
			return csv
		}
	}
	return nil
}

func (p *planner) add(take func(context.Context) error, format string, args ...any) {
	p.Steps = append(p.Steps, Step{fmt.Sprintf(format, args...), take})
}

// changes notes objects to be saved. A CSV of the snapshot may be nil.
func (p *planner) changes(objects ...client.Object) {
	for _, object := range objects {
		if !reflect.ValueOf(object).IsNil() {
			p.Changed = append(p.Changed, object)
		}
	}
}

func (p *planner) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: p.sub.Namespace, Name: name}
}

// Save writes the objects that the plan changes to a new file.
func (p *Plan) Save(scheme *runtime.Scheme, path string) error {
	var saved []byte
	for _, object := range p.Changed {
		kind, err := apiutil.GVKForObject(object, scheme)
		if err != nil {
			return err
		}
		typed := object.DeepCopyObject()
		typed.GetObjectKind().SetGroupVersionKind(kind)
		document, err := yaml.Marshal(typed)
		if err != nil {
			return err
		}
		saved = slices.Concat(saved, []byte("---\n"), document)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(saved)
	return errors.Join(err, file.Sync(), file.Close())
}
