package checks

import (
	"fmt"
	"slices"

	psapi "k8s.io/pod-security-admission/api"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/workload"
)

// podSecurity finds a pod that its namespace's level forbids. It is advice, since an exemption or a mutating webhook may let it in.
func podSecurity(s *facts.Install, _ *facts.Bundle, w *facts.Workload) []Finding {
	level := workload.EnforcedLevel(s.PodRules.Labels.Value)
	checked := level
	if s.OnOpenShift() && level.Level == psapi.LevelRestricted {
		// An SCC fills in all that restricted asks for beyond baseline.
		checked.Level = psapi.LevelBaseline
	}
	result := workload.Violations(&w.Template, checked)
	if result.Allowed {
		return nil
	}
	enough := psapi.LevelBaseline
	if !workload.Violations(&w.Template, psapi.LevelVersion{Level: enough, Version: level.Version}).Allowed {
		enough = psapi.LevelPrivileged
	}
	return []Finding{{
		Code: PodSecurityViolated, Class: Advisory, Detail: result.ForbiddenDetail(),
		Summary: fmt.Sprintf("deployment %q violates this namespace's Pod Security level %s: %s", w.Name, level.Level, text.List(result.ForbiddenReasons, 2)),
		Fix:     fmt.Sprintf("label the namespace %s=%s", psapi.EnforceLevelLabel, enough),
	}}
}

// securityContextConstraints passes on OpenShift's own review of a pod. It is advice, since a mutating webhook or a later grant may let the pod in.
func securityContextConstraints(s *facts.Install, b *facts.Bundle, w *facts.Workload) []Finding {
	if !slices.Contains(b.RefusedBySCCs.Value, w.Name) {
		return nil
	}
	f := Finding{
		Code: SCCRefused, Class: Advisory, Summary: fmt.Sprintf("no SCC admits the pod of deployment %q", w.Name),
		Fix: fmt.Sprintf("grant one: oc adm policy add-scc-to-user SCC -z %s -n %s", text.Quote(workload.Account(w.Pod())), text.Quote(s.Subject.Namespace)),
	}
	if asks := workload.BeyondRestricted(&w.Template); len(asks) > 0 {
		f.Summary += ", which asks for " + text.List(asks, 2)
	}
	return []Finding{f}
}

// rootUser finds a container that the kubelet will not start under runAsNonRoot. It is advice, since a mutating webhook may set a user.
func rootUser(_ *facts.Install, b *facts.Bundle, w *facts.Workload) (findings []Finding) {
	for _, c := range workload.Containers(w.Pod(), nil) {
		var why string
		switch required, user := workload.NonRoot(w.Pod(), c); {
		case !required:
		case user == nil:
			if at := slices.IndexFunc(b.Images, func(image facts.Image) bool { return image.Reference == c.Image && image.RootUser != "" }); at >= 0 {
				why = fmt.Sprintf("its image's user is %q, not a number above 0", b.Images[at].RootUser)
			}
		case *user == 0:
			why = "its runAsUser is 0"
		}
		if why != "" {
			findings = append(findings, Finding{
				Code: RunsAsRoot, Class: Advisory, Culprit: c.Name, Fix: "pick another bundle, and tell its authors",
				Summary: fmt.Sprintf("container %q of deployment %q has runAsNonRoot, and %s", c.Name, w.Name, why),
			})
		}
	}
	return findings
}
