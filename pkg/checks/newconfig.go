package checks

import "github.com/subgate/subgate/internal/facts"

// newConfig runs the Deployment and pod checks on an installed operator with a spec.config that its pods do not run with yet.
func newConfig(s *facts.Snapshot) (findings []Finding) {
	if s.Reconfigured == nil {
		return nil
	}
	alone := s.Installing(*s.Reconfigured)
	findings = ofEachBundle(validDeployments)(alone)
	for _, check := range podChecks {
		findings = append(findings, check(alone)...)
	}
	return findings
}
