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

// manifestKinds finds manifests of a kind that this OLM does not install. One of them fails the InstallPlan for good.
func manifestKinds(s *facts.Snapshot, b *facts.Bundle) (findings []Finding) {
	content, known := b.Content.Get()
	if !known {
		return nil
	}
	var never, tooNew, maybe []string
	for _, object := range content.Objects {
		name := fmt.Sprintf("%s %q", object.Kind, object.Name)
		if behaviour, late := facts.LateKinds[object.Kind]; late && s.Release.State == facts.Present {
			if installs, known := s.Release.Value.Does(behaviour); !known {
				maybe = append(maybe, name)
			} else if !installs {
				tooNew = append(tooNew, name)
			}
		} else if object.Kind != "" && !slices.Contains(typedKinds, object.Kind) && !slices.Contains(versionedKinds, object.Kind) {
			never = append(never, name)
		}
	}
	report := func(objects []string, class Class, because, fix string) {
		if len(objects) > 0 {
			summary := fmt.Sprintf("%s holds %s, a kind that %s", b.Describe(), text.List(objects, 3), because)
			findings = append(findings, Finding{Code: KindUnsupported, Class: class, Culprit: objects[0], Summary: summary, Fix: fix})
		}
	}
	report(never, Broken, "OLM does not install", "pick another bundle")
	report(tooNew, Broken, s.Release.Value.String()+" does not install", "upgrade OLM or pick another bundle")
	report(maybe, Unverified, "older OLMs do not install, and it is not known whether this one does", "watch the InstallPlan")
	return findings
}
