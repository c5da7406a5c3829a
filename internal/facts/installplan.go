package facts

import (
	"cmp"
	"fmt"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/text"
)

// PlanFailure returns OLM's reason for failing a plan.
func PlanFailure(plan *operators.InstallPlan) string {
	return cmp.Or(plan.Status.GetCondition(operators.InstallPlanInstalled).Message, plan.Status.Message, "OLM gives no reason")
}

// RestartPlan says how to make OLM take up a failed plan again. Unlike a reinstall, that leaves a running operator alone.
func RestartPlan(plan *operators.InstallPlan) string {
	return fmt.Sprintf(`remove the cause, then: kubectl -n %s patch installplan %s --subresource status --type merge -p '{"status":{"phase":"Installing"}}'`, text.Quote(plan.Namespace), text.Quote(plan.Name))
}
