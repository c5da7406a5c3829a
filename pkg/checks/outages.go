package checks

import (
	"encoding/json"
	"fmt"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/workload"
)

// command returns the fix that runs a command of kubectl subgate on the subject.
func command(verb string, s *facts.Install) string {
	return "run: " + s.Subject.Command(verb)
}

// operatorDown finds the subject's own Deployments whose pods do not run, and the spec.config that OLM has left out of them.
func operatorDown(s *facts.Snapshot, found []Finding) (findings []Finding) {
	for i := range s.Rollouts.Value {
		r, sub := &s.Rollouts.Value[i], s.Subscription
		trouble := workload.TroubleOf(r, s.Now)
		if trouble.What == "" || (sub != nil && r.Bundle != sub.Status.CurrentCSV && r.Bundle != sub.Status.InstalledCSV) {
			continue
		}
		f := describeOutage(s, r, trouble)
		unapplied := slices.ContainsFunc(slices.Concat(found, findings), func(other Finding) bool { return other.Code == ConfigNotApplied })
		if unapplied || r.LacksConfig {
			f.Fix = command("repair", &s.Install)
		}
		// A check that has foreseen this trouble says more. None foresees a crash.
		foreseen := trouble.Crash == nil && slices.ContainsFunc(found, func(other Finding) bool { return other.Bundle == r.Bundle && other.Class == Broken })
		if s.Outages && !foreseen {
			findings = append(findings, f)
		}
		if r.LacksConfig && !unapplied && !foreseen {
			findings = append(findings, configNotApplied(&s.Install, trouble.What))
		}
	}
	return findings
}

func describeOutage(s *facts.Snapshot, r *facts.Rollout, trouble workload.Trouble) Finding {
	f := Finding{
		Code: OperatorDown, Class: Waiting, Culprit: r.Name, Fix: command("explain", &s.Install),
		Summary: fmt.Sprintf("in deployment %q of %s, %s", r.Name, r.Bundle, trouble.What),
	}
	if trouble.Proven {
		f.Class = Broken
	}
	if csv := facts.FindCSV(s.CSVs.Value, r.Bundle); csv != nil && facts.FindCSV(s.CSVs.Value, csv.Spec.Replaces) != nil {
		f.Summary = fmt.Sprintf("the upgrade from %s to %s is stuck: in deployment %q, %s", csv.Spec.Replaces, csv.Name, r.Name, trouble.What)
		f.Fix = command("repair", &s.Install)
	}
	if r.Stopped {
		f.Fix = fmt.Sprintf("run: kubectl -n %s scale deployment %s --replicas=1", text.Quote(s.Subject.Namespace), text.Quote(r.Name))
	}
	// spec.config does not reach an init container.
	if trouble.OutOfMemory() && !trouble.Container.Resources.Limits.Memory().IsZero() && !trouble.Init {
		resources, _ := json.Marshal(workload.MoreMemory(&trouble.Pod.Spec, trouble.Container)) // only Kubernetes' own types
		f.Fix = "set " + s.Subject.Installer.ConfigField + ".resources: " + string(resources)
	}
	return f
}

// deletedCSV finds a Subscription whose operator is gone. OLM takes it for an install that is under way, and waits for ever.
func deletedCSV(s *facts.Snapshot, found []Finding) []Finding {
	if !s.Outages || s.Offline || s.Subject.Kind != subscription || s.CSVs.State != facts.Present {
		return nil
	}
	status := &s.Subscription.Status
	plan, planned := s.InstallPlan.Get()
	switch {
	case status.InstalledCSV == "", facts.FindCSV(s.CSVs.Value, status.InstalledCSV) != nil, facts.FindCSV(s.CSVs.Value, status.CurrentCSV) != nil:
	case planned && plan.Status.Phase != operators.InstallPlanPhaseComplete:
	case slices.ContainsFunc(found, func(f Finding) bool { return f.Code == APIConflict }):
		// OLM counts a copy of another namespace's CSV as installed.
	default:
		return []Finding{{
			Code: CSVDeleted, Class: Broken, Culprit: status.InstalledCSV, Fix: command("repair", &s.Install),
			Summary: fmt.Sprintf("ClusterServiceVersion %s has been deleted, and OLM does not install it again", text.Truncate(status.InstalledCSV, 253)),
		}}
	}
	return nil
}

// wedgedUpgrade returns a CSV that is replacing another, and is seen not to get there. proven is false while it may yet.
func wedgedUpgrade(s *facts.Snapshot) (wedged *operators.ClusterServiceVersion, proven bool) {
	if stalled := facts.StalledUpgrade(s.CSVs.Value, s.Now); stalled != nil || !s.Outages {
		return stalled, s.Outages
	}
	for i := range s.CSVs.Value {
		csv := &s.CSVs.Value[i]
		if facts.FindCSV(s.CSVs.Value, csv.Spec.Replaces) == nil {
			continue
		}
		for _, r := range s.Rollouts.Value {
			if trouble := workload.TroubleOf(&r, s.Now); r.Bundle == csv.Name && trouble.What != "" {
				return csv, trouble.Proven
			}
		}
		if facts.LongPending(csv, s.Now) {
			return csv, false
		}
	}
	return nil, false
}
