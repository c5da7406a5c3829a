package checks

import (
	"fmt"
	"strings"

	"github.com/coreos/go-semver/semver"

	"github.com/subgate/subgate/internal/facts"
)

// kubeVersion checks minKubeVersion with the parser that OLM uses, which refuses "1.25".
// OLM leaves such a CSV Pending and does not fall back to an older bundle.
func kubeVersion(s *facts.Install, b *facts.Bundle) []Finding {
	csv := b.CSV()
	if csv == nil || csv.Spec.MinKubeVersion == "" {
		return nil
	}
	needed, err := semver.NewVersion(strings.TrimPrefix(csv.Spec.MinKubeVersion, "v"))
	if err != nil {
		return []Finding{{
			Code: KubeVersionUnsupported, Class: Broken, Fix: "pick another bundle",
			Summary: fmt.Sprintf("%s has minKubeVersion %q, which OLM cannot parse as major.minor.patch", b.Describe(), csv.Spec.MinKubeVersion),
		}}
	}
	if upgrade := s.ClusterUpgrade; upgrade != nil {
		if needed.Major < 1 || (needed.Major == 1 && uint64(needed.Minor) <= upgrade.Kubernetes) {
			return nil
		}
		return []Finding{{
			Code: KubeVersionUnsupported, Class: Broken, Fix: "stay on an older bundle",
			Summary: fmt.Sprintf("%s needs Kubernetes %s, which is newer than %s", b.Describe(), needed, upgrade),
		}}
	}
	server, known := s.KubeVersion.Get()
	if !known {
		return nil
	}
	release, _, _ := strings.Cut(strings.TrimPrefix(server, "v"), "-")
	switch running, err := semver.NewVersion(release); {
	case err != nil:
		return []Finding{notChecked(string(facts.TopicKubeVersion), "minKubeVersion", facts.Failed(fmt.Sprintf("the cluster's version %q is not major.minor.patch", server)))}
	case running.LessThan(*needed):
		return []Finding{{
			Code: KubeVersionUnsupported, Class: Broken, Fix: "upgrade the cluster or pick an older bundle",
			Summary: fmt.Sprintf("%s needs Kubernetes %s, and this cluster runs %s", b.Describe(), needed, release),
		}}
	}
	return nil
}
