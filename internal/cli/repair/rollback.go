package repair

import (
	"context"
	"errors"
	"fmt"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/text"
)

// resume goes on with a course that was interrupted, unless the release that it rolls forward to has failed too.
func (p *planner) resume(ctx context.Context, c course) error {
	if ahead := p.csv(c.Ahead.Name); ahead != nil && p.crashes(ahead.Name) {
		return p.leave(ctx, ahead.Name, c.Worked.Name)
	}
	return p.rollBack(ctx, c)
}

// rollBack adds the steps of a course. Rolling forward also goes back first, since OLM upgrades only from the CSV that the Subscription names.
func (p *planner) rollBack(ctx context.Context, c course) error {
	plan, err := p.planOf(ctx, c.Worked.Name)
	if err != nil {
		return err
	}
	leftovers, err := p.objectsOf(ctx, c.Failed.Name,
		&appsv1.DeploymentList{}, &corev1.ServiceList{}, &rbacv1.RoleList{}, &rbacv1.RoleBindingList{}, &rbacv1.ClusterRoleList{}, &rbacv1.ClusterRoleBindingList{},
		&admissionregistrationv1.MutatingWebhookConfigurationList{}, &admissionregistrationv1.ValidatingWebhookConfigurationList{})
	if err != nil {
		return err
	}
	if p.standIn(c) == "" {
		p.IfStuck = fmt.Sprintf("To give it up, run: kubectl -n %s delete clusterserviceversion %s", text.Quote(p.sub.Namespace), text.Quote(p.pinName()))
	}
	worked := p.csv(c.Worked.Name)
	p.changes(append(leftovers, worked, p.csv(c.Failed.Name), p.csv(p.pinName()))...)

	// An interrupted roll forward may be past going back.
	if c.Ahead.Name == "" || p.sub.Status.CurrentCSV != c.Ahead.Name {
		p.add(p.pin(c.Worked, c, p.standIn(c)), "Create ClusterServiceVersion %s, which has no pods, and keeps OLM from taking another version meanwhile.", p.pinName())
		// OLM deletes the cluster roles that are labelled as a deleted CSV's, so the old version takes its own back first.
		if worked != nil && plan != nil {
			p.applyAgain(plan, worked.Name)
		}
		p.pointAt(c.Worked.Name, plan)
		p.deleteKeepingPods(c.Failed.Name)
		if worked == nil && plan != nil {
			p.applyAgain(plan, c.Worked.Name)
		}
	}
	if c.Ahead.Name != "" {
		p.finishForward(c)
	} else {
		p.finishBack(c)
	}
	return nil
}

func (p *planner) finishBack(c course) {
	p.Summary = fmt.Sprintf("roll back from %s to %s", c.Failed.Name, c.Worked.Name)
	p.add(func(ctx context.Context) error {
		reinstall := p.setPhase(c.Worked.Name, operators.CSVPhasePending, operators.CSVPhaseReplacing)
		if err := reinstall(ctx); err != nil || p.standIn(c) == "" {
			return err
		}
		// OLM may have seen the pin as its successor once more in between.
		return errors.Join(p.pin(c.Worked, c, "")(ctx), reinstall(ctx))
	}, "Have OLM install %s again. A pod that works stays until its successor is ready.", c.Worked.Name)
	p.awaitRunning(c.Worked.Name)
	p.deleteLeftovers(c.Failed.Name)
	finished := c
	finished.RolledBack = true
	p.add(p.pin(c.Worked, finished, ""), "Note in %s that the roll-back has finished.", p.pinName())
	p.Afterwards += p.waysOn(c)
}

func (p *planner) waysOn(c course) string {
	return fmt.Sprintf("It stays on %s. Run this again once a release skips %s. To let every release in again, run: kubectl -n %s delete clusterserviceversion %s",
		c.Worked.Name, c.Failed.Name, text.Quote(p.sub.Namespace), text.Quote(p.pinName()))
}

// moveOn takes an operator that has been rolled back to a sound release that skips the failed one, if there is one by now.
func (p *planner) moveOn(ctx context.Context, c course) error {
	if err := p.lookAhead(ctx, &c); err != nil {
		return err
	}
	if c.Ahead.Name == "" {
		p.Summary = "the operator runs. " + p.Afterwards + p.waysOn(c)
		return nil
	}
	c.RolledBack = false
	p.changes(p.csv(p.pinName()), p.csv(c.Worked.Name))
	p.finishForward(c)
	return nil
}

func (p *planner) finishForward(c course) {
	p.Summary = fmt.Sprintf("roll forward from %s to %s, which skips it", c.Failed.Name, c.Ahead.Name)
	p.add(p.pin(c.Ahead, c, p.standIn(c)), "Have %s allow only %s, so that OLM upgrades to that.", p.pinName(), c.Ahead.Name)
	p.add(func(ctx context.Context) error { return p.approveAlone(ctx, c.Ahead.Name) }, "Approve its InstallPlan, if that waits for a person and holds nothing else.")
	p.awaitRunning(c.Ahead.Name)
	p.deleteLeftovers(c.Failed.Name)
	p.add(func(ctx context.Context) error {
		return client.IgnoreNotFound(p.api.Delete(ctx, &operators.ClusterServiceVersion{ObjectMeta: metav1.ObjectMeta{Namespace: p.sub.Namespace, Name: p.pinName()}}))
	}, "Delete %s.", p.pinName())
}

func (p *planner) approveAlone(ctx context.Context, csv string) error {
	return p.until(ctx, func(ctx context.Context) (string, error) {
		var sub operators.Subscription
		var plan operators.InstallPlan
		if err := p.api.Get(ctx, p.key(p.sub.Name), &sub); err != nil || sub.Status.CurrentCSV != csv || sub.Status.InstallPlanRef == nil {
			return "OLM has made no InstallPlan for " + csv, err
		}
		switch err := p.api.Get(ctx, p.key(sub.Status.InstallPlanRef.Name), &plan); {
		case err != nil || plan.Spec.Approved:
			return "", err
		case plan.Status.Phase == "" || len(plan.Spec.ClusterServiceVersionNames) > 1:
			return fmt.Sprintf("InstallPlan %s, for %s, waits for approval", plan.Name, text.List(plan.Spec.ClusterServiceVersionNames, 5)), nil
		}
		return "InstallPlan " + plan.Name + " is not approved", ignoreConflict(approve(ctx, p.api, &plan))
	})
}

// deleteKeepingPods adds the step that deletes a CSV and nothing that it owns. It shares its Deployments with the version before.
func (p *planner) deleteKeepingPods(name string) {
	p.add(func(ctx context.Context) error {
		return p.until(ctx, func(ctx context.Context) (string, error) {
			csv := &operators.ClusterServiceVersion{ObjectMeta: metav1.ObjectMeta{Namespace: p.sub.Namespace, Name: name}}
			if err := p.api.Delete(ctx, csv, client.PropagationPolicy(metav1.DeletePropagationOrphan)); err != nil {
				return "", client.IgnoreNotFound(err)
			}
			if err := p.api.Get(ctx, p.key(name), csv); err != nil {
				return "", client.IgnoreNotFound(err)
			}
			if slices.Contains(csv.Finalizers, metav1.FinalizerOrphanDependents) {
				return name + " is still being deleted: it waits for Kubernetes' garbage collector, which any CRD whose conversion webhook does not answer can stop", nil
			}
			return name + " is still being deleted: it waits for the finalizers " + text.List(csv.Finalizers, 3), nil
		})
	}, "Delete ClusterServiceVersion %s, and leave its pods running. OLM removes its cluster roles and webhooks.", name)
}

// objectsOf lists the objects of some kinds that OLM has labelled as a CSV's.
func (p *planner) objectsOf(ctx context.Context, csv string, kinds ...client.ObjectList) (objects []client.Object, err error) {
	owned := client.MatchingLabels{cluster.OwnerLabel: csv, cluster.OwnerLabel + ".namespace": p.sub.Namespace}
	for _, list := range kinds {
		if err := p.api.List(ctx, list, client.InNamespace(p.sub.Namespace), owned); err != nil {
			return nil, err
		}
		err = errors.Join(err, meta.EachListItem(list, func(item runtime.Object) error {
			objects = append(objects, item.(client.Object))
			return nil
		}))
	}
	return objects, err
}

func (p *planner) deleteLeftovers(csv string) {
	p.add(func(ctx context.Context) error {
		leftovers, err := p.objectsOf(ctx, csv, &appsv1.DeploymentList{}, &rbacv1.RoleBindingList{}, &rbacv1.RoleList{})
		for _, object := range leftovers {
			// One with an owner has been taken over.
			if len(object.GetOwnerReferences()) == 0 {
				err = errors.Join(err, client.IgnoreNotFound(p.api.Delete(ctx, object, client.PropagationPolicy(metav1.DeletePropagationBackground))))
			}
		}
		return err
	}, "Delete the Deployments, Roles and RoleBindings that only %s had.", csv)
}
