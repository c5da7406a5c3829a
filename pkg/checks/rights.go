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
	missing := rights.Missing(held, b, rights.Options{Repeat: true})
	if len(missing.Namespace)+len(missing.Cluster) == 0 {
		return nil
	}
	f := Finding{Code: OperatorGroupAccountForbidden, Fix: grantRules(missing)}
	if len(f.Fix) > maxFieldLength {
		// A list that is cut off cannot be pasted.
		f.Fix = grantRules(rights.Missing(held, b, rights.Options{Repeat: true, Escalate: true}))
	}
	account := s.Group().Spec.ServiceAccountName
	if always := rights.Missing(held, b, rights.Options{}); len(always.Namespace)+len(always.Cluster) > 0 {
		f.Class, f.Summary = Waiting, fmt.Sprintf("the OperatorGroup's service account %q cannot install %s: it may not %s", account, b.Describe(), firstRules(always))
	} else {
		f.Class, f.Summary = Advisory, fmt.Sprintf("the OperatorGroup's service account %q fails on %s if OLM repeats a step: it may not %s", account, b.Describe(), firstRules(missing))
	}
	return []Finding{f}
}

func firstRules(missing facts.Rights) string {
	return text.List(rights.Summary(slices.Concat(missing.Namespace, missing.Cluster)), 2)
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
