package checks

import (
	"fmt"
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
	applies, _ := s.Release.Value.Does(facts.AppliesServices)
	options := rights.Options{Repeat: true, GuardsOwners: s.OnOpenShift(), Applies: applies}
	missing := rights.Missing(held, b, options)
	if len(missing.All()) == 0 {
		return nil
	}
	f := Finding{Code: OperatorGroupAccountForbidden, Fix: grantRules(missing)}
	if len(f.Fix) > maxFieldLength {
		// A list that is cut off cannot be pasted.
		options.Escalate = true
		f.Fix = grantRules(rights.Missing(held, b, options))
	}
	account := s.Group().Spec.ServiceAccountName
	if always := rights.Missing(held, b, rights.Options{Applies: applies}); len(always.All()) > 0 {
		f.Class, f.Summary = Waiting, fmt.Sprintf("the OperatorGroup's service account %q cannot install %s: it may not %s", account, b.Describe(), firstRules(always))
	} else {
		f.Class, f.Summary = Advisory, fmt.Sprintf("the OperatorGroup's service account %q fails on %s if OLM upgrades or repeats a step: it may not %s", account, b.Describe(), firstRules(missing))
	}
	return []Finding{f}
}

func firstRules(missing facts.Rights) string {
	return text.List(rights.Summary(missing.All()), 2)
}

func grantRules(missing facts.Rights) string {
	var roles []string
	if len(missing.Namespace) > 0 {
		roles = append(roles, "a Role with rules: "+asYAML(missing.Namespace))
	}
	if len(missing.KubeSystem) > 0 {
		roles = append(roles, "a Role in kube-system with rules: "+asYAML(missing.KubeSystem))
	}
	if len(missing.Cluster) > 0 {
		roles = append(roles, "a ClusterRole with rules: "+asYAML(missing.Cluster))
	}
	return "bind it to " + strings.Join(roles, " and to ")
}
