package checks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/rights"
	"github.com/subgate/subgate/internal/text"
)

// accountRights finds what the OperatorGroup's service account may not do. OLM goes on once it may.
func accountRights(s *facts.Snapshot, b *facts.Bundle) []Finding {
	held, known := s.GroupRights.Get()
	if !known || b.Content.State != facts.Present || b.CSV() == nil {
		return nil
	}
	missing := rights.Missing(held, b, false)
	lacking := rights.Summary(slices.Concat(missing.Namespace, missing.Cluster))
	if len(lacking) == 0 {
		return nil
	}
	fix := grantRules(missing)
	if len(fix) > maxFieldLength {
		// A list that is cut off cannot be pasted.
		fix = grantRules(rights.Missing(held, b, true))
	}
	return []Finding{{
		Code: OperatorGroupAccountForbidden, Class: Waiting, Fix: fix,
		Summary: fmt.Sprintf("the OperatorGroup's service account %q cannot install %s: it may not %s", s.Group().Spec.ServiceAccountName, b.Describe(), text.List(lacking, 2)),
	}}
}

func grantRules(missing facts.Rights) string {
	var roles []string
	if len(missing.Namespace) > 0 {
		roles = append(roles, "a Role with rules: "+asYAML(missing.Namespace))
	}
	if len(missing.Cluster) > 0 {
		roles = append(roles, "a ClusterRole with rules: "+asYAML(missing.Cluster))
	}
	return "bind it to " + strings.Join(roles, " and to ")
}
