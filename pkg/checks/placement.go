package checks

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// placement finds a pod that its namespace's node selector or list of tolerations refuses. Outside OpenShift the plugins that do so may be off.
func placement(s *facts.Install, b *facts.Bundle, w *facts.Workload) []Finding {
	p := &s.PodRules.Placement.Value
	f := Finding{Code: PlacementRefused, Class: Advisory}
	if p.OpenShift && workload.Needed(w) > 0 {
		f.Class = Waiting
	}
	switch label, toleration := workload.ConflictingLabel(w.Pod(), p), workload.ForbiddenToleration(workload.Admitted(s, b, w), p); {
	case p.Malformed != "":
		f.Summary, f.Fix = fmt.Sprintf("every pod here is refused, since %s does not parse", p.Malformed), "correct it"
	case label != "":
		f.Summary = fmt.Sprintf("deployment %q selects %s=%s, which conflicts with %s", w.Name, label, w.Pod().NodeSelector[label], describeSelector(p))
		f.Fix = liftSelector(s)
	case toleration != nil:
		f.Summary = fmt.Sprintf("the pod of deployment %q gets a toleration that this namespace does not allow: %s", w.Name, asYAML(toleration))
		f.Fix = "add it to the annotation " + workload.AllowedTolerationsAnnotation
	default:
		return nil
	}
	return []Finding{f}
}

func describeSelector(p *facts.Placement) string {
	whose := "the namespace's"
	if p.Annotation == "" {
		whose = "the cluster's default"
	}
	return fmt.Sprintf("%s node selector (%s)", whose, labels.Set(p.NodeSelector))
}

// liftSelector is the fix for a namespace's node selector. An empty one also overrides the cluster's default.
func liftSelector(s *facts.Install) string {
	return fmt.Sprintf(`annotate the namespace with %s=""`, cmp.Or(s.PodRules.Placement.Value.Annotation, workload.ProjectSelectorAnnotation))
}
