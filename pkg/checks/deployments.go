package checks

import (
	"fmt"
	"strings"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// validDeployments finds a Deployment that the API server refuses, and tells whether the bundle or spec.config is the cause.
func validDeployments(s *facts.Install, b *facts.Bundle) (findings []Finding) {
	if b.Content.State != facts.Present {
		return nil
	}
	for i := range b.Workloads {
		w := &b.Workloads[i]
		errs := workload.Validate(w)
		if len(errs) == 0 {
			continue
		}
		f := Finding{
			Code: DeploymentInvalid, Class: Broken, Culprit: w.Name, Fix: "pick another bundle, and tell its authors",
			Summary: fmt.Sprintf("deployment %q of %s is invalid: %s", w.Name, b.Describe(), strings.TrimPrefix(errs[0].Error(), "spec.template.spec.")),
			Detail:  errs[:min(len(errs), 10)].ToAggregate().Error(),
		}
		if len(workload.Validate(&b.Render(b.CSV(), nil)[i])) == 0 {
			f.Summary = fmt.Sprintf("%s makes deployment %q invalid: %s", s.Subject.Installer.ConfigField, w.Name, strings.TrimPrefix(errs[0].Error(), "spec.template.spec."))
			f.Fix = "correct " + s.Subject.Installer.ConfigField
		}
		findings = append(findings, f)
	}
	return findings
}

// newConfig runs the Deployment and pod checks on an installed operator with a config that its pods do not run with yet.
func newConfig(s *facts.Install) []Finding {
	if s.Reconfigured == nil {
		return nil
	}
	s = s.Only(*s.Reconfigured)
	return append(ofEachBundle(s, func(b *facts.Bundle) []Finding { return validDeployments(s, b) }), podFindings(s)...)
}
