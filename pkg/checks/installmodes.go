package checks

import (
	"fmt"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// installModes compares a bundle's install modes with the group's targets.
// The resolver ignores install modes, so a mismatch shows only on the CSV, after the plan has run.
func installModes(s *facts.Snapshot, b *facts.Bundle) []Finding {
	csv, targets := b.CSV(), s.Targets.Value
	// A catalog's copy of the CSV may simply leave the modes out.
	if csv == nil || !mayGetOwnCSV(s, b) || (len(csv.Spec.InstallModes) == 0 && (b.Content.State != facts.Present || b.Reason == facts.Running)) {
		return nil
	}
	f := Finding{Code: InstallModeUnsupported, Class: Broken, Culprit: strings.Join(targets, ",")}
	modes, err := operators.NewInstallModeSet(csv.Spec.InstallModes)
	if err != nil {
		f.Summary, f.Fix = b.Describe()+" lists an install mode twice, which OLM refuses", "pick another bundle"
		return []Finding{f}
	}
	if len(targets) == 0 {
		return nil
	}
	err = modes.Supports(s.Subject.Namespace, targets)
	if err == nil {
		return nil
	}
	f.Summary = fmt.Sprintf("OperatorGroup %q targets %s, but %s supports %s", s.Group().Name, describeTargets(s.Subject.Namespace, targets), b.Describe(), supportedModes(csv))
	f.Detail, f.Fix = "OLM will say: "+err.Error(), "change the group's targets, or use another namespace"
	return []Finding{f}
}

// describeTargets also names the install modes that the targets need.
func describeTargets(own string, targets []string) string {
	switch {
	case len(targets) > 1 && slices.Contains(targets, own):
		return text.List(targets, 3) + " (MultiNamespace and OwnNamespace)"
	case len(targets) > 1:
		return text.List(targets, 3) + " (MultiNamespace)"
	case targets[0] == "":
		return "all namespaces (AllNamespaces)"
	case targets[0] == own:
		return "its own namespace (OwnNamespace)"
	}
	return fmt.Sprintf("namespace %q (SingleNamespace)", targets[0])
}

func supportedModes(csv *operators.ClusterServiceVersion) string {
	var names []string
	for _, mode := range csv.Spec.InstallModes {
		if mode.Supported {
			names = append(names, string(mode.Type))
		}
	}
	if len(names) == 0 {
		return "no install mode"
	}
	return "only " + strings.Join(names, ", ")
}
