package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// steady is how long an operator must run without a restart. One that crashes once it is ready has Succeeded in between.
const steady = 15 * time.Second

// until polls until look has nothing more to wait for. If ctx ends first, the error says what was missing.
func until(ctx context.Context, look func(context.Context) (missing string, err error)) error {
	var last string
	err := wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		missing, err := look(ctx)
		last = cmp.Or(missing, last)
		return missing == "", err
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return refuse("the time is up, and %s", cmp.Or(last, "the cluster has not answered"))
	}
	return err
}

// until also keeps the Subscription's status as an earlier step has left it.
func (p *planner) until(ctx context.Context, look func(context.Context) (missing string, err error)) error {
	return until(ctx, func(ctx context.Context) (string, error) {
		if p.redo != nil {
			if err := p.redo(ctx); err != nil {
				return "", err
			}
		}
		return look(ctx)
	})
}

func (p *planner) awaitPlan(ctx context.Context, name string) error {
	return p.until(ctx, func(ctx context.Context) (string, error) {
		var plan operators.InstallPlan
		switch err := p.api.Get(ctx, p.key(name), &plan); {
		case err != nil || plan.Status.Phase == operators.InstallPlanPhaseComplete:
			return "", err
		case plan.Status.Phase == operators.InstallPlanPhaseFailed:
			return "", refuse("InstallPlan %s has failed: %s", name, facts.PlanFailure(&plan))
		}
		return fmt.Sprintf("InstallPlan %s is %s", name, plan.Status.Phase), nil
	})
}

// awaitRunning adds the step that waits for a CSV to run, or for whichever the Subscription installs.
func (p *planner) awaitRunning(csv string) {
	p.add(func(ctx context.Context) error {
		var last string
		since := time.Now()
		return p.until(ctx, func(ctx context.Context) (string, error) {
			pods, missing, err := p.runningPods(ctx, csv)
			if missing != "" || pods != last {
				last, since = pods, time.Now()
			}
			if missing == "" && time.Since(since) < steady {
				missing = "its pods keep restarting"
			}
			return missing, err
		})
	}, "Wait until %s runs.", cmp.Or(csv, "the operator"))
}

// runningPods describes the operator's pods in a way that changes when one restarts, or says why it does not run.
func (p *planner) runningPods(ctx context.Context, wanted string) (pods, missing string, err error) {
	var sub operators.Subscription
	var csv operators.ClusterServiceVersion
	if err := p.api.Get(ctx, p.key(p.sub.Name), &sub); err != nil {
		return "", "", err
	}
	name := cmp.Or(wanted, sub.Status.InstalledCSV)
	if name == "" || name != sub.Status.InstalledCSV {
		return "", "OLM has not installed " + cmp.Or(name, "it"), nil
	}
	err = p.api.Get(ctx, p.key(name), &csv)
	if err != nil || csv.Status.Phase != operators.CSVPhaseSucceeded {
		return "", fmt.Sprintf("%s has not succeeded: %s", name, cmp.Or(csv.Status.Message, "OLM has not started on it")), client.IgnoreNotFound(err)
	}
	deployments, err := cluster.OperatorDeployments(ctx, p.api, sub.Namespace)
	for i := 0; i < len(deployments) && err == nil; i++ {
		r := cluster.RolloutOf(&deployments[i])
		if r.Bundle != name {
			continue
		}
		err = cluster.AddPods(ctx, p.api, &deployments[i], &r)
		if trouble := workload.TroubleOf(&r, time.Now()).What; trouble != "" || !r.Settled {
			return "", fmt.Sprintf("deployment %q is not available: %s", r.Name, cmp.Or(trouble, "its rollout has not finished")), err
		}
		for _, pod := range r.Pods {
			for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				pods += container.ContainerID
			}
		}
	}
	return pods, "", err
}
