package checks

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	psapi "k8s.io/pod-security-admission/api"

	"github.com/subgate/subgate/internal/facts"
)

// withPod gives the bundle one Deployment, which does not exist yet, and the cluster one node.
func withPod(change func(*facts.Workload)) func(*facts.Snapshot) {
	return func(s *facts.Snapshot) {
		w := facts.Workload{Name: "etcd"}
		w.Template.Labels = map[string]string{"app": "etcd"}
		w.Selector, w.Template.Spec.Containers = &metav1.LabelSelector{MatchLabels: w.Template.Labels}, []corev1.Container{{Name: "manager"}}
		change(&w)
		b := &s.Bundles[0]
		b.Workloads, b.Lookups = []facts.Workload{w}, []facts.Lookup{{ObjectName: facts.ObjectName{Kind: "Deployment", Name: "etcd"}, Found: facts.ProvenAbsent[facts.Existing]()}}
	}
}

func plain(*facts.Workload) {}

func onOpenShift(s *facts.Snapshot) {
	s.APIs.Value.Versions[schema.GroupKind{Group: "security.openshift.io", Kind: "SecurityContextConstraints"}] = []string{"v1"}
}

func fullQuota() facts.Fact[[]corev1.ResourceQuota] {
	pods := corev1.ResourceList{corev1.ResourcePods: resource.MustParse("77")}
	return facts.Known([]corev1.ResourceQuota{{
		ObjectMeta: metav1.ObjectMeta{Name: "platform"}, Spec: corev1.ResourceQuotaSpec{Hard: pods}, Status: corev1.ResourceQuotaStatus{Used: pods},
	}})
}

func TestPodsWhereNoOneNodeClusterCanShowIt(t *testing.T) {
	restricted := func(s *facts.Snapshot) {
		s.PodRules.Labels.Value = map[string]string{psapi.EnforceLevelLabel: "restricted"}
	}
	hostNetwork := withPod(func(w *facts.Workload) { w.Pod().HostNetwork = true })
	full := func(s *facts.Snapshot) { s.PodRules.Quotas = fullQuota() }
	running := func(refused bool) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			s.Bundles[0].Begun = true
			s.Bundles[0].Lookups[0].Found = facts.Known(facts.Existing{Selector: s.Bundles[0].Workloads[0].Selector, Refused: refused})
		}
	}
	needsSecret := changes(withPod(func(w *facts.Workload) {
		w.Pod().Containers[0].EnvFrom = []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "tls"}}}}
	}), func(s *facts.Snapshot) {
		s.Bundles[0].Lookups = append(s.Bundles[0].Lookups, facts.Lookup{ObjectName: facts.ObjectName{Kind: "Secret", Name: "tls"}, Found: facts.ProvenAbsent[facts.Existing]()})
	})
	nodes := func(all ...corev1.Node) func(*facts.Snapshot) { return func(s *facts.Snapshot) { s.Nodes.Value = all } }
	tainted := corev1.Node{Spec: corev1.NodeSpec{Taints: []corev1.Taint{{Key: "infra", Effect: corev1.TaintEffectNoSchedule}}}}
	onPort := withPod(func(w *facts.Workload) {
		w.Replicas, w.Pod().Containers[0].Ports = new(int32(2)), []corev1.ContainerPort{{ContainerPort: 80, HostPort: 80}}
	})
	named := func(name string) corev1.Node { return corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}} }
	packed := func(size int) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) { s.Bundles[0].Image, s.Bundles[0].Content.Value.PackedBytes = "bundle", size }
	}
	runCases(t, map[string]snapshotCase{
		"an SCC completes a plain pod":         {changes(withPod(plain), restricted, onOpenShift), nil},
		"no SCC takes the host's network away": {changes(hostNetwork, restricted, onOpenShift), []string{"Advisory PodSecurityViolated"}},
		"the quota is full of its own pod":     {changes(withPod(plain), full, running(false)), nil},
		"its pod is being refused":             {changes(withPod(plain), full, running(true)), []string{"Waiting QuotaExceeded"}},
		"a neighbour may create the Secret": {changes(needsSecret, func(s *facts.Snapshot) {
			s.NeighbourBundles = []facts.Bundle{bundleOf(facts.Pick{Name: "issuer.v1"})}
		}), []string{"Advisory PodReferenceMissing"}},
		"an init container may create it": {changes(needsSecret, func(s *facts.Snapshot) {
			s.Bundles[0].Workloads[0].Pod().InitContainers = []corev1.Container{{Name: "init"}}
		}), []string{"Advisory PodReferenceMissing"}},
		"one node of two is tainted": {changes(withPod(plain), nodes(tainted, corev1.Node{})), nil},
		"the only node is cordoned":  {changes(withPod(plain), nodes(corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}})), []string{"Advisory PodUnschedulable"}},
		"a host port on two nodes":   {changes(onPort, nodes(named("a"), named("b"))), nil},
		"a host port on one node":    {changes(onPort, nodes(named("a"))), []string{"Advisory PodUnschedulable"}},
		"just over the unpack limit": {packed(facts.UnpackLimit + 1), []string{"Advisory BundleTooLarge"}},
		"too large, but OLM has it":  {changes(packed(2*facts.UnpackLimit), func(s *facts.Snapshot) { s.Bundles[0].Unpack = facts.Known(facts.UnpackJob{Complete: true}) }), nil},
	})
}

func TestATenantLearnsNothingOfTheGlobalNamespacesQuota(t *testing.T) {
	s := healthySnapshot()
	s.Bundles[0].UnpackRules.Quotas = fullQuota()
	findings := Run(s)
	require.Len(t, findings, 1)
	assert.Equal(t, UnpackPodRefused, findings[0].Code)
	assert.NotRegexp(t, "platform|77", fmt.Sprintf("%#v", findings[0]))
}

func TestTheListedRulesAreEnough(t *testing.T) {
	for _, resources := range []int{2, 400} {
		s := healthySnapshot()
		withPod(plain)(s)
		granted := rbacv1.PolicyRule{APIGroups: []string{"etcd.test"}, Verbs: []string{"get", "list"}}
		for i := range resources {
			granted.Resources = append(granted.Resources, fmt.Sprint("resource", i))
		}
		s.Bundles[0].CSV().Spec.InstallStrategy.StrategySpec.Permissions = []operators.StrategyDeploymentPermissions{{ServiceAccountName: "etcd", Rules: []rbacv1.PolicyRule{granted}}}
		s.GroupRights.Value = facts.Rights{}
		findings := Run(s)
		require.Len(t, findings, 1)
		_, rules, _ := strings.Cut(findings[0].Fix, "rules: ")
		require.NoError(t, json.Unmarshal([]byte(rules), &s.GroupRights.Value.Namespace), rules)
		assert.Equal(t, resources > 2, strings.Contains(rules, "escalate"))
		assert.Empty(t, Run(s))
	}
}
