package checks

import (
	"testing"

	"github.com/blang/semver/v4"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/subgate/subgate/internal/facts"
)

func TestMinKubeVersion(t *testing.T) {
	needs := func(version string) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) { s.Bundles[0].CSV().Spec.MinKubeVersion = version }
	}
	runCases(t, map[string]snapshotCase{
		"equal, but for a vendor's suffix": {needs("v1.30.2"), nil},
		"a patch higher":                   {needs("1.30.3"), []string{"Broken KubeVersionUnsupported: bundle etcd.v1 needs Kubernetes 1.30.3, and this cluster runs 1.30.2"}},
		"two parts":                        {needs("1.25"), []string{`Broken KubeVersionUnsupported: bundle etcd.v1 has minKubeVersion "1.25"`}},
	})
}

func TestManifests(t *testing.T) {
	ships := func(apiVersion, kind string, more ...func(*facts.Snapshot)) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			content := s.Bundles[0].Content.Value
			content.Objects = append(content.Objects, facts.Object{GroupVersionKind: schema.FromAPIVersionAndKind(apiVersion, kind), Name: "x"})
			for _, change := range more {
				change(s)
			}
		}
	}
	late := func(kind string, openShift bool, version string) func(*facts.Snapshot) {
		return ships("late.test/v1", kind, func(s *facts.Snapshot) {
			s.APIs.Value.Versions[schema.GroupKind{Group: "late.test", Kind: kind}] = []string{"v1"}
			s.Release.Value = (facts.Release{OpenShift: openShift})
			if version != "" {
				s.Release.Value.Version = new(semver.MustParse(version))
			}
		})
	}
	monitor := schema.GroupVersionKind{Group: "monitoring.coreos.com", Version: "v1", Kind: "ServiceMonitor"}
	runCases(t, map[string]snapshotCase{
		"removed API":             {ships("policy/v1beta1", "PodDisruptionBudget"), []string{"Broken APINotServed: bundle etcd.v1 needs PodDisruptionBudget (policy/v1beta1), which Kubernetes has removed"}},
		"OLM rewrites RBAC to v1": {ships("rbac.authorization.k8s.io/v1beta1", "ClusterRole"), nil},
		"absent API":              {ships("monitoring.coreos.com/v1", "ServiceMonitor"), []string{"Waiting APINotServed"}},
		"a dependency brings it": {ships("monitoring.coreos.com/v1", "ServiceMonitor", func(s *facts.Snapshot) {
			s.Bundles = append(s.Bundles, bundleOf(facts.Pick{Name: "prometheus.v1", Provides: []schema.GroupVersionKind{monitor}}))
		}), nil},
		"its discovery failed":                                    {ships("monitoring.coreos.com/v1", "ServiceMonitor", func(s *facts.Snapshot) { s.APIs.Value.Failed[monitor.GroupVersion()] = true }), []string{"Unverified CheckIncomplete"}},
		"a kind that came with v0.32":                             {late("NetworkPolicy", false, "0.32.0"), nil},
		"that kind on v0.28":                                      {late("NetworkPolicy", false, "0.28.0"), []string{`Broken KindUnsupported: bundle etcd.v1 holds NetworkPolicy "x", a kind that OLM v0.28.0 does not install`}},
		"that kind on an unknown OLM":                             {late("NetworkPolicy", false, ""), []string{"Unverified KindUnsupported"}},
		"that kind, which OpenShift 4.16 may have had backported": {late("NetworkPolicy", true, "4.16.48"), []string{"Unverified KindUnsupported"}},
		"a kind that it has not":                                  {late("ConsolePlugin", true, "4.16.3"), []string{"Broken KindUnsupported"}},
		"and OpenShift 4.20 has":                                  {late("ConsolePlugin", true, "4.20.0"), nil},
		"unsupported kind":                                        {ships("apps/v1", "DaemonSet"), []string{`Broken KindUnsupported: bundle etcd.v1 holds DaemonSet "x"`}},
		"an owned CRD is not shipped":                             {func(s *facts.Snapshot) { s.Bundles[0].Content.Value.Objects = nil }, []string{"Waiting APINotServed: bundle etcd.v1 needs Cluster (etcd.test/v1)"}},
	})
}

func TestGroups(t *testing.T) {
	provider := func(targets ...string) func(*facts.Snapshot) {
		return func(s *facts.Snapshot) {
			s.OtherGroups = facts.Known([]operatorsv1.OperatorGroup{{
				ObjectMeta: metav1.ObjectMeta{Namespace: "shared", Name: "g", Annotations: map[string]string{"olm.providedAPIs": "Other.v1.x.test, Cluster.v1.etcd.test"}},
				Status:     operatorsv1.OperatorGroupStatus{Namespaces: targets},
			}})
		}
	}
	runCases(t, map[string]snapshotCase{
		"a provider for all namespaces": {provider(""), []string{"Broken APIConflict"}},
		"a provider for this one":       {provider("a", "team"), []string{"Broken APIConflict"}},
		"the same CSV, copied here": {func(s *facts.Snapshot) {
			provider("")(s)
			s.Copies, s.Bundles[0].CSV().Spec.InstallModes = facts.Known(map[string]string{"etcd.v1": "shared"}), nil
		}, []string{`Advisory APIConflict: bundle etcd.v1 already serves this namespace from namespace "shared"`}},
		"a provider for others":      {provider("a", "b"), nil},
		"a provider with no targets": {provider(), nil},
		"install mode": {func(s *facts.Snapshot) { s.Targets.Value = []string{""} },
			[]string{`Broken InstallModeUnsupported: OperatorGroup "group" targets all namespaces (AllNamespaces), but bundle etcd.v1 supports only OwnNamespace`}},
		"no targets is not also a wrong mode": {func(s *facts.Snapshot) { s.Targets.Value = nil }, []string{"Waiting OperatorGroupNoTargets"}},
		"unpack timeout": {func(s *facts.Snapshot) {
			s.Group().Annotations = map[string]string{"operatorframework.io/bundle-unpack-timeout": "10"}
		}, []string{"Broken OperatorGroupInvalid"}},
	})
}
