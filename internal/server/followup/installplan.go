package followup

import (
	"context"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/verdict"
)

// awaitsApproval reports whether a plan waits for a person. One with no phase yet does not count, since an edit then would make OLM create a second one.
func awaitsApproval(plan *operators.InstallPlan) bool {
	return plan != nil && plan.Status.Phase == operators.InstallPlanPhaseRequiresApproval && !plan.Spec.Approved
}

// followPlan keeps a verdict on a plan for as long as it waits for a person.
func (r *Controller) followPlan(ctx context.Context, key subject) (time.Duration, error) {
	var plan operators.InstallPlan
	if err := r.cache.Get(ctx, key.NamespacedName, &plan); err != nil || !awaitsApproval(&plan) {
		r.known.forget(key)
		// Once OLM is done with it, a verdict on what would happen is out of date.
		if err == nil && plan.Status.Phase == operators.InstallPlanPhaseComplete {
			err = r.write(ctx, &plan, nil)
		}
		return 0, err
	}
	r.known.watch(key)
	p, mode, err := r.rulesFor(ctx, &plan)
	if err != nil {
		return 0, err
	}
	if mode == v1alpha1.ModeOff {
		return 0, r.publish(ctx, key, &plan, &record{})
	}
	trouble := passingTrouble{stored: verdict.In(plan.Annotations)}
	report, err := r.judge(ctx, &plan, engine.Request{
		Policy: p, Freshness: engine.Recent, Settled: r.known.get(key).settles(trouble), Enforcing: p.Enforces(mode, key.kind.EnforcedAs),
	})
	if err != nil {
		return 0, err
	}
	now := newRecord(report, shown(p, report.WithoutExempt(p)))
	// Like an installed operator, it can wait for months.
	now.installed = true
	if wait := r.known.debounce(key, trouble.isAllThatIsNew(now.findings)); wait > 0 {
		return wait, nil
	}
	if err := r.publish(ctx, key, &plan, now); err != nil {
		return 0, err
	}
	return r.known.nextLook(key), nil
}
