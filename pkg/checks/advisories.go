package checks

import (
	"fmt"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// deprecations passes on the catalog's notices, which OLM shows only after the install.
func deprecations(b *facts.Bundle) []Finding {
	if len(b.Deprecations) == 0 {
		return nil
	}
	notices := strings.Join(b.Deprecations, " ")
	return []Finding{{
		Code: Deprecated, Class: Advisory, Detail: notices,
		Summary: fmt.Sprintf("the catalog deprecates %s: %s", b.Describe(), text.Truncate(text.Line(notices), 150)),
		Fix:     "plan to move off it",
	}}
}

// aggregatedAPIs names the aggregated APIs that are down. While one is, full discovery returns an error,
// and many operators treat that as fatal at start.
func aggregatedAPIs(s *facts.Snapshot) []Finding {
	down := s.DownAPIServices.Value
	// An operator that is running has started already.
	if len(down) == 0 || (len(s.Bundles) == 0 && len(s.RunningBundles) > 0) {
		return nil
	}
	return []Finding{{
		Code: APIServiceUnavailable, Class: Advisory,
		Summary: "an operator that runs API discovery at start may crash, because these aggregated APIs are down: " + text.List(down, 3),
		Detail:  "Unavailable: " + text.List(down, 30) + ".",
		Fix:     "repair the servers behind those APIServices",
	}}
}

// mistypedApproval finds a value that the API server accepts and OLM takes for Automatic, as it does all but "Manual".
func mistypedApproval(s *facts.Snapshot) []Finding {
	approval := s.Subscription.Spec.InstallPlanApproval
	if approval == "" || approval == operators.ApprovalManual || strings.EqualFold(string(approval), string(operators.ApprovalAutomatic)) {
		return nil
	}
	return []Finding{{
		Code: ApprovalMistyped, Class: Advisory, Fix: "write Manual, with a capital, or Automatic",
		Summary: fmt.Sprintf("spec.installPlanApproval is %q, so OLM installs and upgrades without asking", text.Truncate(string(approval), 40)),
	}}
}

// downControllers finds that OLM itself does not run, so that it will act on nothing.
func downControllers(s *facts.Snapshot) []Finding {
	if down := s.DownControllers.Value; len(down) > 0 {
		return []Finding{{Code: OLMUnavailable, Class: Waiting, Summary: "OLM's own Deployment " + text.List(down, 2) + " does not run", Fix: "ask the cluster's administrator to bring it back"}}
	}
	return nil
}
