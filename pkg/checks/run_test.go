package checks

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/blang/semver/v4"
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

func servingCatalog(namespace, name string) facts.Catalog {
	return facts.Catalog{Packages: facts.Known([]string{"etcd"}), Source: &operators.CatalogSource{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       operators.CatalogSourceSpec{SourceType: operators.SourceTypeGrpc, Address: "catalog.test:50051"},
		Status:     operators.CatalogSourceStatus{GRPCConnectionState: &operators.GRPCConnectionState{LastObservedState: "READY"}},
	}}
}

var community = types.NamespacedName{Namespace: "olm", Name: "community"}

func noRules() facts.PodRules {
	return facts.PodRules{
		Labels: facts.Known[map[string]string](nil), LimitRanges: facts.Known[[]corev1.LimitRange](nil), Quotas: facts.Known[[]corev1.ResourceQuota](nil),
		Placement: facts.Known(facts.Placement{}),
	}
}

func bundleOf(pick facts.Pick) facts.Bundle {
	pick.Catalog = community
	return facts.Bundle{
		Step: facts.Step{Pick: pick, Render: workload.Build}, Unpack: facts.ProvenAbsent[facts.UnpackJob](), NotUpgradeable: facts.ProvenAbsent[string](),
		UnpackRules: noRules(), RefusedBySCCs: facts.Known[[]string](nil), Objections: facts.Known[[]facts.Objection](nil),
		Content: facts.Known(&facts.Content{CSV: &operators.ClusterServiceVersion{ObjectMeta: metav1.ObjectMeta{Name: pick.Name}, Spec: operators.ClusterServiceVersionSpec{
			InstallStrategy: operators.NamedInstallStrategy{StrategyName: "deployment"},
			InstallModes:    []operators.InstallMode{{Type: operators.InstallModeTypeOwnNamespace, Supported: true}},
		}}}),
	}
}

// healthySnapshot knows every fact, and has no finding.
func healthySnapshot() *facts.Snapshot {
	crd := schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}
	etcd := bundleOf(facts.Pick{Name: "etcd.v1", Reason: facts.Subscribed, FirstChoice: true})
	etcd.CSV().Spec.CustomResourceDefinitions.Owned = []operators.CRDDescription{{Name: "clusters.etcd.test", Version: "v1", Kind: "Cluster"}}
	etcd.Lookups = []facts.Lookup{{Found: facts.ProvenAbsent[facts.Existing]()}}
	etcd.Resources = []facts.Resources{{Invalid: facts.Known(facts.InvalidResources{})}}
	etcd.Content.Value.Objects = []facts.Object{{GroupVersionKind: crd, Name: "clusters.etcd.test"}}
	return &facts.Snapshot{
		Install: facts.Install{
			Now: time.Now(), Subject: facts.Subject{Kind: facts.SubscriptionSubject, Installer: facts.OLMv0, Namespace: "team", Name: "etcd", Package: "etcd"},
			Assumptions:  facts.Assumptions{GracePeriod: time.Minute},
			Rollouts:     facts.Known[[]facts.Rollout](nil),
			PodRules:     noRules(),
			Bundles:      []facts.Bundle{etcd},
			KubeVersion:  facts.Known("v1.30.2-gke.100"),
			APIs:         facts.Known(&facts.APIs{Versions: map[schema.GroupKind][]string{crd.GroupKind(): {"v1"}}, Failed: map[schema.GroupVersion]bool{}}),
			Nodes:        facts.Known([]corev1.Node{{}}),
			NodeUse:      facts.Known[map[string]corev1.ResourceList](nil),
			ExistingCRDs: facts.Known[map[string]facts.ExistingCRD](nil),
		},
		Plan: facts.Plan{Steps: facts.Known([]facts.Step{etcd.Step})},
		V0: facts.V0{
			Subscription: &operators.Subscription{
				ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "etcd"},
				Spec:       &operators.SubscriptionSpec{Package: "etcd", Channel: "stable", CatalogSource: "community", CatalogSourceNamespace: "olm"},
			},
			InstallPlan:        facts.ProvenAbsent[*operators.InstallPlan](),
			Holds:              facts.Known[[]facts.Hold](nil),
			GlobalNamespace:    facts.Known("olm"),
			Catalogs:           facts.Known([]facts.Catalog{servingCatalog("olm", "community")}),
			Groups:             facts.Known([]operatorsv1.OperatorGroup{{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "group"}}}),
			GroupAccount:       facts.Known(facts.Account{}),
			GroupRights:        facts.Known(facts.Rights{Cluster: []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}}}}),
			Targets:            facts.Known([]string{"team"}),
			OtherSubscriptions: facts.Known[[]operators.Subscription](nil),
			CSVs:               facts.Known[[]operators.ClusterServiceVersion](nil),
			Listing:            facts.Known(facts.PackageListing{Channels: []string{"stable"}}),
			Orphans:            facts.Known[[]string](nil),
			DownAPIServices:    facts.Known[[]string](nil),
			DownControllers:    facts.Known[[]string](nil),
			Release:            facts.Known(facts.Release{Version: &semver.Version{Minor: 46}}),
			OtherGroups:        facts.Known[[]operatorsv1.OperatorGroup](nil),
			Copies:             facts.Known[map[string]string](nil),
		},
	}
}

// eachFact visits every Fact in a value, however deep.
func eachFact(path string, v reflect.Value, visit func(path string, fact reflect.Value)) {
	switch {
	case v.Kind() == reflect.Slice:
		for i := range v.Len() {
			eachFact(path, v.Index(i), visit)
		}
	case v.Kind() != reflect.Struct || v.Type().PkgPath() != reflect.TypeFor[facts.Gap]().PkgPath():
	case strings.HasPrefix(v.Type().Name(), "Fact["):
		eachFact(path, v.FieldByName("Value"), visit)
		visit(path, v)
	default:
		for i := range v.NumField() {
			eachFact(path+"."+v.Type().Field(i).Name, v.Field(i), visit)
		}
	}
}

// healthyV1Snapshot is healthySnapshot for a ClusterExtension.
func healthyV1Snapshot() *facts.Snapshot {
	s := healthySnapshot()
	s.Subject.Kind, s.Subject.Installer = facts.ClusterExtensionSubject, facts.OLMv1
	s.Bundles[0].CSV().Spec.InstallModes[0].Type = operators.InstallModeTypeAllNamespaces
	everything := s.GroupRights
	s.V0, s.V1 = facts.V0{}, facts.V1{
		Extension: &extensions.ClusterExtension{ObjectMeta: metav1.ObjectMeta{Name: "etcd"}, Spec: extensions.ExtensionSpec{Namespace: "team"}},
		Manager:   facts.Known(facts.Manager{Minors: facts.MinorsOf("v1.5.1"), Gates: map[string]bool{}, UsesAccount: true}),
		ClusterCatalogs: facts.Known([]facts.ClusterCatalog{{
			ClusterCatalog: &extensions.ClusterCatalog{ObjectMeta: metav1.ObjectMeta{Name: "community"}}, Selected: true, Standalone: true, Offers: facts.Known(true),
		}}),
		InstallNamespace: facts.Known(struct{}{}), InstallerAccount: facts.Known(struct{}{}), InstallerRights: everything,
		Owners: facts.Known[[]facts.Owner](nil), CRDChanges: facts.Known[[]facts.CRDChange](nil),
	}
	return s
}

func TestEveryUnknownFactIsReported(t *testing.T) {
	// The first two only tell why a catalog does not serve. Without them it counts as starting, which cataloghealth tests.
	t.Run("OLM v0", func(t *testing.T) {
		requireGapsReported(t, healthySnapshot, ".V0.Catalogs.Pods", ".V0.Catalogs.ConfigMap", ".V1.")
	})
	// OLM v1 has no unpack Jobs and no OperatorConditions, and reads no custom resource.
	t.Run("OLM v1", func(t *testing.T) {
		requireGapsReported(t, healthyV1Snapshot, ".V0.", ".Install.Bundles.Unpack", ".Install.Bundles.NotUpgradeable", ".Install.Bundles.Resources")
	})
}

// requireGapsReported blanks each fact in turn, but for those whose paths begin with one of unneeded.
func requireGapsReported(t *testing.T, healthy func() *facts.Snapshot, unneeded ...string) {
	require.Empty(t, Run(healthy()))
	var paths []string
	eachFact("", reflect.ValueOf(healthy()).Elem(), func(path string, _ reflect.Value) {
		if !slices.ContainsFunc(unneeded, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
			paths = append(paths, path)
		}
	})
	require.Contains(t, paths, ".Install.Bundles.Content")

	for _, blanked := range paths {
		for _, gap := range []facts.Gap{{}, facts.TimedOut(), facts.Failed("forbidden"), facts.BlockedBy("nothing says why", "ImageNotFound")} {
			s := healthy()
			eachFact("", reflect.ValueOf(s).Elem(), func(path string, fact reflect.Value) {
				if path == blanked {
					fact.SetZero()
					fact.FieldByName("Gap").Set(reflect.ValueOf(gap))
				}
			})
			if findings := Run(s); assert.Equal(t, "unverified", Verdict(findings), "%s, with the gap %v", blanked, gap) {
				assert.NotContains(t, findings[0].Summary, "failed inside the gate", blanked)
			}
		}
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
	tooNew := func(s *facts.Snapshot) { s.Bundles[0].CSV().Spec.MinKubeVersion = "9.0.0" }
	runCases(t, map[string]snapshotCase{
		"one cause is one message": {func(s *facts.Snapshot) {
			s.Groups, s.Catalogs = facts.Fact[[]operatorsv1.OperatorGroup]{Gap: facts.TimedOut()}, facts.Fact[[]facts.Catalog]{Gap: facts.TimedOut()}
			s.Targets = facts.Fact[[]string]{Gap: facts.After(s.Groups.Gap)}
		}, []string{"Unverified CheckIncomplete: could not check catalogs, OperatorGroups: time ran out; try again"}},
		"global namespace": {func(s *facts.Snapshot) {
			s.GlobalNamespace, s.Subscription.Spec.CatalogSourceNamespace = facts.Fact[string]{Gap: facts.TimedOut()}, "elsewhere"
		}, []string{"Unverified CheckIncomplete: could not check global catalogs"}},
		"skipped or not needed": {func(s *facts.Snapshot) {
			s.KubeVersion, s.Nodes = facts.Fact[string]{Gap: facts.Skipped("minKubeVersion")}, facts.Fact[[]corev1.Node]{Gap: facts.NotNeeded()}
		}, nil},
		"a fallback that an unread catalog may prevent": {changes(unreadCatalog, fallback, tooNew), []string{"Unverified CatalogUnreachable", "Unverified KubeVersionUnsupported"}},
		"a first choice that no catalog can change":     {changes(unreadCatalog, tooNew), []string{"Broken KubeVersionUnsupported", "Unverified CatalogUnreachable"}},
		"a first choice, and another catalog rolls":     {changes(rolling("other"), tooNew), []string{"Broken KubeVersionUnsupported"}},
		"a first choice, and its own catalog rolls":     {changes(rolling("community"), tooNew), []string{"Waiting KubeVersionUnsupported"}},
		"a fallback, and another catalog rolls":         {changes(rolling("other"), fallback, tooNew), []string{"Waiting KubeVersionUnsupported"}},
	})
}

func changes(all ...func(*facts.Snapshot)) func(*facts.Snapshot) {
	return func(s *facts.Snapshot) {
		for _, change := range all {
			change(s)
		}
	}
}

func fallback(s *facts.Snapshot) { s.Bundles[0].FirstChoice = false }

func unreadCatalog(s *facts.Snapshot) {
	unread := servingCatalog("olm", "unread")
	unread.Packages = facts.ProvenAbsent[[]string]()
	s.Catalogs.Value, s.Doubts.UnreadCatalogs = append(s.Catalogs.Value, unread), []types.NamespacedName{unread.Key()}
}

func rolling(name string) func(*facts.Snapshot) {
	return func(s *facts.Snapshot) {
		s.Doubts.RollingCatalogs = []types.NamespacedName{{Namespace: "olm", Name: name}}
	}
}

func ignoring(code Code) func(*facts.Snapshot) {
	return func(s *facts.Snapshot) { s.Ignored = []string{string(code)} }
}

func TestAnIgnoredFindingAccountsForNoGap(t *testing.T) {
	unresolved := func(s *facts.Snapshot) {
		s.Bundles, s.Steps = nil, facts.Fact[[]facts.Step]{Gap: facts.CatalogUnread()}
	}
	const unreachable, incomplete = "Unverified CatalogUnreachable", "Unverified CheckIncomplete: could not check which bundle OLM picks"
	runCases(t, map[string]snapshotCase{
		"shown":                             {changes(unreadCatalog, unresolved), []string{unreachable}},
		"ignored":                           {changes(unreadCatalog, unresolved, ignoring(CatalogUnreachable)), []string{unreachable, incomplete}},
		"ignored, and it may change a pick": {changes(unreadCatalog, fallback, ignoring(CatalogUnreachable)), []string{unreachable, incomplete}},
		"ignored, and it changes nothing":   {changes(unreadCatalog, ignoring(CatalogUnreachable)), []string{unreachable}},
	})
}

func TestAPanicInOneCheckSparesTheOthers(t *testing.T) {
	findings := run([]row{
		{installers: every, subject: func(*facts.Snapshot) []Finding { panic("index\nout of range") }},
		{installers: every, subject: func(*facts.Snapshot) []Finding {
			return []Finding{{Code: Deprecated, Class: Advisory, Summary: "a\x1b[2J\nb"}}
		}},
	}, healthySnapshot())
	require.Len(t, findings, 2)
	require.Equal(t, "a check failed inside the gate: index out of range", findings[0].Summary)
	require.Equal(t, "unverified", Verdict(findings))
	require.Equal(t, "a\ufffd[2J b", findings[1].Summary)
}
