package checks

import (
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/facts"
)

func TestAFailedUpgradeKeepsTheOperatorThatWorks(t *testing.T) {
	halfway := func(status operators.ClusterServiceVersionStatus) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			s.CSVs.Value = make([]operators.ClusterServiceVersion, 2)
			old, next := &s.CSVs.Value[0], &s.CSVs.Value[1]
			old.Name, old.Status.Phase = "db.v1", operators.CSVPhaseReplacing
			next.Name, next.Spec.Replaces, next.Status, next.CreationTimestamp = "db.v2", "db.v1", status, metav1.Now()
		}
	}
	failed := operators.ClusterServiceVersionStatus{Phase: operators.CSVPhaseFailed, Reason: operators.CSVReasonInstallCheckFailed, Message: "install timeout"}
	retrying := operators.ClusterServiceVersionStatus{Phase: operators.CSVPhaseInstalling, Conditions: []operators.ClusterServiceVersionCondition{{Phase: failed.Phase, Reason: failed.Reason}}}
	own := func(s *facts.Snapshot) { s.Subscription.Status.InstalledCSV = "db.v2" }
	leftover := func(s *facts.Snapshot) {
		s.Refusal = &facts.Refusal{Cause: facts.Leftover, Other: "db.v1", AlreadyStuck: true}
	}
	const blocked = "NamespaceBlocked: this namespace is stuck on the upgrade from db.v1 to db.v2, which has not succeeded; repair that upgrade, and keep db.v1"
	runCases(t, map[string]snapshotCase{
		"its own":                 {changes(halfway(failed), own), []string{"Waiting InstallFailed: db.v2 has failed (InstallCheckFailed): install timeout; keep db.v1, and run: kubectl subgate repair etcd -n team"}},
		"its own, as OLM retries": {changes(halfway(retrying), own), []string{"Waiting InstallFailed"}},
		"a neighbour's":           {changes(halfway(failed), leftover), []string{"Broken " + blocked}},
		"that, as OLM retries":    {halfway(retrying), []string{"Waiting " + blocked}},
		"one that is under way":   {halfway(operators.ClusterServiceVersionStatus{Phase: operators.CSVPhaseInstalling}), nil},
	})
}
