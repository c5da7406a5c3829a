package resolver

import (
	"testing"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/facts"
)

// Each case is a moment in the life of a Subscription to "db", which is judged itself and as a neighbour.
func TestMomentsThatOLMGetsPast(t *testing.T) {
	catalogs := indexes(t, mainCatalog(bundle("db", 1), bundle("db", 2), bundle("db", 3), bundle("web", 1)))
	const subscribed = 100
	csv := func(major int, created int64, phase operators.ClusterServiceVersionPhase) operators.ClusterServiceVersion {
		b := bundle("db", major)
		csv := installed(t, b)
		csv.Spec.Replaces, csv.CreationTimestamp, csv.Status.Phase = b.Replaces, metav1.Unix(created, 0), phase
		return csv
	}
	status := func(installed, current string) func(*operators.Subscription) {
		return func(sub *operators.Subscription) { sub.Status.InstalledCSV, sub.Status.CurrentCSV = installed, current }
	}
	upgrading := csvs{csv(1, 101, operators.CSVPhaseReplacing), csv(2, 102, operators.CSVPhaseInstalling)}
	failed := csvs{csv(1, 101, operators.CSVPhaseReplacing), csv(2, 102, operators.CSVPhaseFailed)}
	copied := csv(1, 1, operators.CSVPhaseSucceeded)
	copied.Status.Reason = operators.CSVReasonCopied
	deleted := csv(1, 1, operators.CSVPhaseSucceeded)
	deleted.DeletionTimestamp = new(metav1.Unix(99, 0))

	for name, c := range map[string]struct {
		change      func(*operators.Subscription)
		csvs        csvs
		failForward bool
		stuck       bool
	}{
		"only currentCSV is written": {change: status("", "db.v3"), csvs: csvs{csv(3, 1, "")}},
		"nothing is written yet":     {csvs: csvs{csv(3, 101, "")}},
		"OLM made the Subscription after the CSV": {csvs: csvs{csv(3, 99, "")}, change: func(sub *operators.Subscription) {
			sub.Annotations, sub.Spec.StartingCSV = map[string]string{facts.GeneratedByAnnotation: "install-abc"}, "db.v3"
		}},
		"an upgrade is not recorded":       {change: status("db.v1", "db.v1"), csvs: upgrading},
		"an upgrade is half recorded":      {change: status("db.v1", "db.v2"), csvs: upgrading},
		"the old CSV has not gone":         {change: status("db.v2", "db.v2"), csvs: upgrading},
		"a failed upgrade may be skipped":  {change: status("db.v2", "db.v2"), csvs: failed, failForward: true},
		"a copy is no leftover":            {csvs: csvs{copied}},
		"a leftover is being deleted":      {csvs: csvs{deleted}},
		"a failed upgrade blocks":          {change: status("db.v2", "db.v2"), csvs: failed, stuck: true},
		"an older leftover is not adopted": {csvs: csvs{csv(3, 99, "")}, stuck: true},
		"a newer CSV that OLM has refused": {csvs: csvs{csv(3, 101, "")}, stuck: true, change: func(sub *operators.Subscription) {
			sub.Status.SetCondition(operators.SubscriptionCondition{Type: operators.SubscriptionResolutionFailed, Status: corev1.ConditionTrue})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			db := subscription("db", "db")
			db.CreationTimestamp = metav1.Unix(subscribed, 0)
			if c.change != nil {
				c.change(db)
			}
			before := db.DeepCopy()
			in := Input{Subscription: db, CSVs: c.csvs, Catalogs: catalogs, Group: &operatorsv1.OperatorGroup{}}
			if c.failForward {
				in.Group.Spec.UpgradeStrategy = operatorsv1.UpgradeStrategyUnsafeFailForward
			}
			assert.Equal(t, c.stuck, mustResolve(t, newResolver(t), in).Refusal != nil, "judged")

			in.Subscription, in.Neighbours = subscription("web", "web"), subs{*db}
			assert.Equal(t, c.stuck, mustResolve(t, newResolver(t), in).Refusal != nil, "as a neighbour")
			assert.Equal(t, before, db)
		})
	}
}
