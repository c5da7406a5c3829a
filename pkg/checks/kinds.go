package checks

import (
	"fmt"
	"slices"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// typedKinds are created through OLM's typed clients, which ignore the manifest's apiVersion.
var typedKinds = []string{
	"ClusterServiceVersion", "Subscription", "Secret", "ConfigMap", "Service", "ServiceAccount",
	"Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding",
}

// versionedKinds are created at the manifest's own apiVersion, which the cluster must serve.
var versionedKinds = []string{
	"CustomResourceDefinition", "PrometheusRule", "ServiceMonitor", "PodDisruptionBudget", "PriorityClass", "VerticalPodAutoscaler",
	"ConsoleYAMLSample", "ConsoleQuickStart", "ConsoleCLIDownload", "ConsoleLink", "ConsolePlugin", "NetworkPolicy",
}

// manifestKinds finds manifests of a kind that no OLM version installs. One of them fails the InstallPlan for good.
func manifestKinds(s *facts.Snapshot) []Finding {
	var findings []Finding
	for i := range s.Bundles {
		b := &s.Bundles[i]
		content, known := b.Content.Get()
		if !known {
			continue
		}
		var refused []string
		for _, object := range content.Objects {
			if object.Kind != "" && !slices.Contains(typedKinds, object.Kind) && !slices.Contains(versionedKinds, object.Kind) {
				refused = append(refused, fmt.Sprintf("%s %q", object.Kind, object.Name))
			}
		}
		if len(refused) > 0 {
			findings = append(findings, Finding{
				Code: KindUnsupported, Class: Broken, Bundle: b.Name,
				Summary: fmt.Sprintf("%s holds %s, a kind that OLM does not install", describeBundle(b), text.List(refused, 3)),
				Fix:     "pick another bundle",
			})
		}
	}
	return findings
}
