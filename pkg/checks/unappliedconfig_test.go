package checks

import (
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/facts"
)

func TestConfigIsBlamedOnlyForAFaultThatItRemoves(t *testing.T) {
	existing := func(s *facts.Snapshot) *facts.Existing { return &s.Bundles[0].Lookups[0].Found.Value }
	phase := func(phase operators.ClusterServiceVersionPhase) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			s.CSVs.Value = []operators.ClusterServiceVersion{{ObjectMeta: metav1.ObjectMeta{Name: "etcd.v1"}, Status: operators.ClusterServiceVersionStatus{Phase: phase}}}
		}
	}
	tolerant := withPod(func(w *facts.Workload) { w.Pod().Tolerations = []corev1.Toleration{{Key: "infra"}} })
	stuck := changes(tolerant, phase(operators.CSVPhaseInstalling), func(s *facts.Snapshot) {
		w := &s.Bundles[0].Workloads[0]
		s.Nodes.Value = []corev1.Node{{Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "infra", Effect: corev1.TaintEffectNoSchedule}}}}}
		s.Bundles[0].Lookups[0].Found = facts.Known(facts.Existing{Selector: w.Selector, Pod: &corev1.PodSpec{Containers: w.Pod().Containers}})
	})
	but := func(change func(*facts.Snapshot)) func(*facts.Snapshot) { return changes(stuck, change) }
	runCases(t, map[string]snapshotCase{
		"the toleration has not arrived":    {stuck, []string{"Advisory ConfigNotApplied"}},
		"it has arrived":                    {but(func(s *facts.Snapshot) { existing(s).Pod = s.Bundles[0].Workloads[0].Pod() }), nil},
		"the pods can start without it":     {but(func(s *facts.Snapshot) { s.Nodes.Value = []corev1.Node{{}} }), nil},
		"the Deployment is available":       {but(func(s *facts.Snapshot) { existing(s).Pod = nil }), nil},
		"it is still an earlier version's":  {but(phase(operators.CSVPhasePending)), nil},
		"another Subscription configures":   {but(func(s *facts.Snapshot) { s.Bundles[0].Reason = facts.Dependency }), nil},
		"spec.config leaves the same fault": {but(func(s *facts.Snapshot) { s.Bundles[0].Workloads[0].Pod().Tolerations = nil }), []string{"Advisory PodUnschedulable"}},
	})
}
