package checks

import (
	"fmt"
	"strings"

	"github.com/coreos/go-semver/semver"

	"github.com/subgate/subgate/internal/facts"
)

// kubeVersion checks minKubeVersion with the parser that OLM uses, which refuses "1.25".
// OLM leaves such a CSV Pending and does not fall back to an older bundle.
func kubeVersion(s *facts.Snapshot) []Finding {
	var findings []Finding
	for i := range s.Bundles {
		b := &s.Bundles[i]
		csv := b.CSV()
		if csv == nil || csv.Spec.MinKubeVersion == "" {
			continue
		}
		f := Finding{Code: KubeVersionUnsupported, Class: Broken, Bundle: b.Name}
		needed, err := semver.NewVersion(strings.TrimPrefix(csv.Spec.MinKubeVersion, "v"))
		if err != nil {
			f.Summary = fmt.Sprintf("%s has minKubeVersion %q, which OLM cannot parse as major.minor.patch", describeBundle(b), csv.Spec.MinKubeVersion)
			f.Fix = "pick another bundle"
			findings = append(findings, f)
			continue
		}
		server, known := s.KubeVersion.Get()
		if !known {
			continue
		}
		release, _, _ := strings.Cut(strings.TrimPrefix(server, "v"), "-")
		switch running, err := semver.NewVersion(release); {
		case err != nil:
			findings = append(findings, notChecked("minKubeVersion", fmt.Sprintf("the cluster's version %q is not major.minor.patch", server)))
		case running.LessThan(*needed):
			f.Summary = fmt.Sprintf("%s needs Kubernetes %s, and this cluster runs %s", describeBundle(b), needed, release)
			f.Fix = "upgrade the cluster or pick an older bundle"
			findings = append(findings, f)
		}
	}
	return findings
}
