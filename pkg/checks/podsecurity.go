package checks

import (
	"fmt"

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
