package facts

import (
	"cmp"
	"regexp"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
)

// refusedResource matches OLM's report of a custom resource that fails a new schema. What follows the CRD's name
// names the resource, which may be in any namespace, and quotes its values.
var refusedResource = regexp.MustCompile(`(?s)(error validating existing CRs[^:]*):.*`)

// PlanFailure returns OLM's reason for failing a plan, less what that tells of a custom resource.
func PlanFailure(plan *operators.InstallPlan) string {
	reason := cmp.Or(plan.Status.GetCondition(operators.InstallPlanInstalled).Message, plan.Status.Message, "OLM gives no reason")
	return refusedResource.ReplaceAllString(reason, "$1")
}
