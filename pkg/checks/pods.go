package checks

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// podFindings follows each Deployment's pods through admission, scheduling and start.
func podFindings(s *facts.Install) []Finding {
	ofEachPod := func(check func(*facts.Install, *facts.Bundle, *facts.Workload) []Finding) []Finding {
		return ofEachBundle(s, func(b *facts.Bundle) []Finding {
			return ofEachWorkload(b, func(w *facts.Workload) []Finding { return check(s, b, w) })
		})
	}
	return slices.Concat(
		ofEachPod(podReferences), ofEachPod(limitRanges), ofEachPod(placement), ofEachPod(podSecurity), ofEachPod(securityContextConstraints),
		ofEachPod(unspecifiedResources), quotaRoom(s), ofEachBundle(s, func(b *facts.Bundle) []Finding { return matchingNodes(s, b) }),
		ofEachPod(schedulable), ofEachPod(unboundClaims), ofEachPod(rootUser),
	)
}

// ofEachWorkload runs a check on each Deployment that has pods to run.
func ofEachWorkload(b *facts.Bundle, check func(*facts.Workload) []Finding) (findings []Finding) {
	for i := range b.Workloads {
		if w := &b.Workloads[i]; workload.RunsPods(b, w) {
			for _, f := range check(w) {
				f.Culprit = w.Name + "/" + f.Culprit
				findings = append(findings, f)
			}
		}
	}
	return findings
}

// asYAML writes a value on one line, ready to paste. JSON is YAML.
func asYAML(value any) string {
	// Only Kubernetes' own types come here, and those always encode.
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

// setConfig words a fix in the subject's config. A dependency has no Subscription until OLM makes one.
func setConfig(s *facts.Install, b *facts.Bundle, name string, value any) string {
	fix := fmt.Sprintf("set %s.%s: %s", s.Subject.Installer.ConfigField, name, asYAML(value))
	if b.Reason == facts.Dependency {
		return fmt.Sprintf("subscribe to %s yourself and %s", b.Package, fix)
	}
	return fix
}
