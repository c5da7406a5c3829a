package checks

import (
	"errors"
	"testing"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/subgate/subgate/internal/facts"
)

func servingCatalog(namespace, name string) facts.Catalog {
	return facts.Catalog{Packages: facts.Known([]string{"etcd"}), Source: &operators.CatalogSource{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       operators.CatalogSourceSpec{SourceType: operators.SourceTypeGrpc, Address: "catalog.test:50051"},
		Status:     operators.CatalogSourceStatus{GRPCConnectionState: &operators.GRPCConnectionState{LastObservedState: "READY"}},
	}}
}

// healthySnapshot has no finding.
func healthySnapshot() *facts.Snapshot {
	csv := &operators.ClusterServiceVersion{Spec: operators.ClusterServiceVersionSpec{
		InstallModes:              []operators.InstallMode{{Type: operators.InstallModeTypeOwnNamespace, Supported: true}},
		CustomResourceDefinitions: operators.CustomResourceDefinitions{Owned: []operators.CRDDescription{{Name: "clusters.etcd.test", Version: "v1", Kind: "Cluster"}}},
	}}
	crd := schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}
	return &facts.Snapshot{
		Now: time.Now(), GracePeriod: time.Minute,
		Subscription: &operators.Subscription{
			ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "etcd"},
			Spec:       &operators.SubscriptionSpec{Package: "etcd", Channel: "stable", CatalogSource: "community", CatalogSourceNamespace: "olm"},
		},
		GlobalNamespace: facts.Known("olm"),
		Catalogs:        facts.Known([]facts.Catalog{servingCatalog("olm", "community")}),
		Groups:          facts.Known([]operatorsv1.OperatorGroup{{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "group"}}}),
		Targets:         facts.Known([]string{"team"}),
		KubeVersion:     facts.Known("v1.30.2-gke.100"),
		APIs:            facts.Known(&facts.APIs{Versions: map[schema.GroupKind][]string{crd.GroupKind(): {"v1"}}, Failed: map[schema.GroupVersion]bool{}}),
		Bundles: []facts.Bundle{{
			Pick:    facts.Pick{Name: "etcd.v1", Reason: facts.Subscribed, FirstChoice: true},
			Content: facts.Known(&facts.Content{CSV: csv, Objects: []facts.Object{{GroupVersionKind: crd, Name: "clusters.etcd.test"}}}),
		}},
	}
}

type snapshotCase struct {
	change func(*facts.Snapshot)
	// want is each finding's class and the start of its line.
	want []string
}

func runCases(t *testing.T, cases map[string]snapshotCase) {
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			s := healthySnapshot()
			test.change(s)
			var got []string
			for i, f := range Run(s) {
				line := string(f.Class) + " " + f.String()
				if i < len(test.want) {
					line = line[:min(len(line), len(test.want[i]))]
				}
				got = append(got, line)
			}
			require.Equal(t, test.want, got)
		})
	}
}

func TestAMissingFactProvesNothing(t *testing.T) {
	timeout := errors.New("time ran out")
	runCases(t, map[string]snapshotCase{
		"nothing missing": {func(*facts.Snapshot) {}, nil},
		"one cause is one message": {func(s *facts.Snapshot) {
			s.Groups, s.Catalogs = facts.Fact[[]operatorsv1.OperatorGroup]{Why: timeout.Error()}, facts.Fact[[]facts.Catalog]{Why: timeout.Error()}
		}, []string{"Unverified CheckIncomplete: could not check catalogs, OperatorGroups: time ran out"}},
		"global namespace": {func(s *facts.Snapshot) {
			s.GlobalNamespace, s.Subscription.Spec.CatalogSourceNamespace = facts.Fact[string]{Why: timeout.Error()}, "elsewhere"
		}, []string{"Unverified CheckIncomplete: could not check global catalogs"}},
		"manifests": {func(s *facts.Snapshot) { s.Bundles[0].Content = facts.Fact[*facts.Content]{Why: timeout.Error()} },
			[]string{"Unverified CheckIncomplete: could not check the manifests of bundle etcd.v1"}},
		"a fallback that an unread catalog may prevent": {func(s *facts.Snapshot) {
			s.Partial, s.Bundles[0].FirstChoice, s.Bundles[0].CSV().Spec.MinKubeVersion = true, false, "9.0.0"
		}, []string{"Unverified KubeVersionUnsupported"}},
		"a first choice that no catalog can change": {func(s *facts.Snapshot) {
			s.Partial, s.Bundles[0].CSV().Spec.MinKubeVersion = true, "9.0.0"
		}, []string{"Broken KubeVersionUnsupported"}},
	})
}

func TestAPanicInOneCheckSparesTheOthers(t *testing.T) {
	findings := run([]check{
		func(*facts.Snapshot) []Finding { panic("index\nout of range") },
		func(*facts.Snapshot) []Finding {
			return []Finding{{Code: Deprecated, Class: Advisory, Summary: "a\x1b[2J\nb"}}
		},
	}, healthySnapshot())
	require.Len(t, findings, 2)
	require.Equal(t, "a check failed inside the gate: index out of range", findings[0].Summary)
	require.Equal(t, "unverified", Verdict(findings))
	require.Equal(t, "a\ufffd[2J b", findings[1].Summary)
}
