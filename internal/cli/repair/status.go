package repair

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// OLM acts on what the status of its objects says, so most repairs are edits of a status.

// againstOLM is for writing an object that OLM writes too, several times a second while a CSV is failing.
var againstOLM = wait.Backoff{Steps: 50, Duration: 100 * time.Millisecond, Jitter: 1}

// editStatus reads an object, and writes its status if edit says that it has changed it.
func editStatus[T client.Object](ctx context.Context, api client.Client, key client.ObjectKey, object T, edit func(T) bool) error {
	return retry.RetryOnConflict(againstOLM, func() error {
		current := object.DeepCopyObject().(T)
		if err := api.Get(ctx, key, current); err != nil || !edit(current) {
			return err
		}
		return api.Status().Update(ctx, current)
	})
}

// editSubscription returns the step that changes what the Subscription's status says is installed.
// A resolution that is under way writes its own copy of the status over any other, so each later wait repeats an edit that has been undone.
func (p *planner) editSubscription(edit func(*operators.SubscriptionStatus)) func(context.Context) error {
	p.changes(p.sub)
	write := func(ctx context.Context, onlyIfUndone bool) error {
		return editStatus(ctx, p.api, p.key(p.sub.Name), &operators.Subscription{}, func(sub *operators.Subscription) bool {
			found := installOf(&sub.Status)
			edit(&sub.Status)
			sub.Status.LastUpdated = metav1.Now()
			return !onlyIfUndone || (found == installOf(&p.sub.Status) && found != installOf(&sub.Status))
		})
	}
	return func(ctx context.Context) error {
		p.redo = func(ctx context.Context) error { return write(ctx, true) }
		return write(ctx, false)
	}
}

// installOf returns the CSV and the InstallPlan that a status is about.
func installOf(status *operators.SubscriptionStatus) [2]string {
	return [2]string{status.CurrentCSV, ptr.Deref(status.InstallPlanRef, corev1.ObjectReference{}).Name}
}

// pointAt adds the step that has the Subscription own a CSV. plan, if not nil, is the one that installed it.
func (p *planner) pointAt(csv string, plan *operators.InstallPlan) {
	p.add(p.editSubscription(func(status *operators.SubscriptionStatus) {
		status.InstalledCSV, status.CurrentCSV, status.State = csv, csv, operators.SubscriptionStateAtLatest
		if plan != nil {
			status.InstallPlanRef = &corev1.ObjectReference{
				APIVersion: operators.InstallPlanAPIVersion, Kind: operators.InstallPlanKind, Namespace: plan.Namespace, Name: plan.Name, UID: plan.UID,
			}
			status.Install = operators.NewInstallPlanReference(status.InstallPlanRef)
		}
	}), "Name %s as the installed version in the status of Subscription %s.", csv, p.sub.Name)
}

// setPhase moves a CSV that is in one of the phases from to another.
func (p *planner) setPhase(name string, to operators.ClusterServiceVersionPhase, from ...operators.ClusterServiceVersionPhase) func(context.Context) error {
	return func(ctx context.Context) error {
		return editStatus(ctx, p.api, p.key(name), &operators.ClusterServiceVersion{}, func(csv *operators.ClusterServiceVersion) bool {
			moves, now, reason := slices.Contains(from, csv.Status.Phase), metav1.Now(), operators.CSVReasonNeedsReinstall
			if to == operators.CSVPhaseReplacing {
				reason = operators.CSVReasonBeingReplaced
			}
			csv.SetPhase(to, reason, "set by kubectl subgate repair", &now)
			return moves
		})
	}
}

// planOf returns the newest InstallPlan that has installed a CSV, or nil if OLM no longer has it or the manifests that it refers to.
func (p *planner) planOf(ctx context.Context, csv string) (*operators.InstallPlan, error) {
	var plans operators.InstallPlanList
	if err := p.api.List(ctx, &plans, client.InNamespace(p.sub.Namespace)); err != nil {
		return nil, err
	}
	slices.SortFunc(plans.Items, func(a, b operators.InstallPlan) int { return cmp.Compare(b.Spec.Generation, a.Spec.Generation) })
	for i := range plans.Items {
		plan := &plans.Items[i]
		at := slices.IndexFunc(plan.Status.Plan, func(step *operators.Step) bool {
			return step.Resolving == csv && step.Resource.Kind == operators.ClusterServiceVersionKind
		})
		// Taken up again, a plan would also write the CRDs that it has not come to.
		if at < 0 || slices.ContainsFunc(plan.Status.Plan, func(step *operators.Step) bool {
			return step.Resource.Kind == crdKind && step.Status != operators.StepStatusCreated && step.Status != operators.StepStatusPresent
		}) || !plan.Spec.Approved {
			continue
		}
		// A step from a bundle image names the ConfigMap that it was unpacked into.
		var unpacked struct{ Kind, Namespace, Name string }
		if json.Unmarshal([]byte(plan.Status.Plan[at].Resource.Manifest), &unpacked) == nil && unpacked.Kind == "ConfigMap" {
			if apierrors.IsNotFound(p.api.Get(ctx, client.ObjectKey{Namespace: unpacked.Namespace, Name: unpacked.Name}, &corev1.ConfigMap{})) {
				return nil, nil
			}
		}
		return plan, nil
	}
	return nil, nil
}

// applyAgain adds the step that has OLM write a CSV's objects from its plan once more. It leaves out those that hold data.
func (p *planner) applyAgain(plan *operators.InstallPlan, csv string) {
	p.changes(plan)
	p.add(func(ctx context.Context) error {
		err := editStatus(ctx, p.api, p.key(plan.Name), &operators.InstallPlan{}, func(plan *operators.InstallPlan) bool {
			for _, step := range plan.Status.Plan {
				if step.Resolving == csv && !p.holdsData(ctx, step.Resource) {
					step.Status = operators.StepStatusUnknown
				}
			}
			return restart(plan)
		})
		if err != nil {
			return err
		}
		return p.awaitPlan(ctx, plan.Name)
	}, "Have OLM apply InstallPlan %s again, which restores the roles and other objects of %s. It leaves CRDs, Secrets and ConfigMaps as they are.", plan.Name, csv)
}

const crdKind = "CustomResourceDefinition"

// holdsData reports whether writing an object again could lose something. An older CRD would prune the fields that resources have gained since.
func (p *planner) holdsData(ctx context.Context, object operators.StepResource) bool {
	switch object.Kind {
	case "Secret", "ConfigMap":
		existing := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: object.Kind}}
		return !apierrors.IsNotFound(p.api.Get(ctx, p.key(object.Name), existing))
	case "BundleSecret":
		return p.holdsData(ctx, operators.StepResource{Kind: "Secret", Name: object.Name})
	}
	return object.Kind == crdKind || object.Kind == operators.SubscriptionKind
}

func restart(plan *operators.InstallPlan) bool {
	plan.Status.Phase, plan.Status.Conditions, plan.Status.Message, plan.Status.StartTime = operators.InstallPlanPhaseInstalling, nil, "", nil
	return true
}
