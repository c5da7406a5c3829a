package facts

import (
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
)

// V0 holds the facts that only OLM v0 has. It stays empty for another installer's subject.
type V0 struct {
	// Subscription is set when it is the subject, and InstallPlan is the one that its status names.
	Subscription *operators.Subscription
	InstallPlan  Fact[*operators.InstallPlan]
	// CatalogChange is set when the subject is a CatalogSource.
	CatalogChange *CatalogChange

	Release         Fact[Release]
	GlobalNamespace Fact[string]
	// Catalogs are the visible ones: the namespace's own, then the global ones, each in order of name.
	Catalogs Fact[[]Catalog]

	Groups Fact[[]operatorsv1.OperatorGroup]
	// GroupAccount is the service account that the only group names.
	GroupAccount Fact[Account]
	// GroupRights are that account's, with which OLM installs.
	GroupRights Fact[Rights]
	// Targets are the namespaces that the only group selects. One empty name means all.
	Targets Fact[[]string]

	// OtherSubscriptions are all of the namespace's but the subject, and CSVs its own CSVs, without copies.
	OtherSubscriptions Fact[[]operators.Subscription]
	CSVs               Fact[[]operators.ClusterServiceVersion]
	// Listing is what OLM's package server says of the subscribed package. It is asked only about a catalog in a hosted control plane.
	Listing Fact[PackageListing]
	// Orphans are the Subscriptions here, this one included, that claim to come from an InstallPlan that does not exist.
	Orphans Fact[[]string]
	// DownAPIServices names the aggregated APIs that are not Available.
	DownAPIServices Fact[[]string]
	// DownControllers names those of OLM's own Deployments that do not run, as namespace/name.
	DownControllers Fact[[]string]
	// Holds are the namespace's upgrades that were proven broken earlier.
	Holds Fact[[]Hold]
	// OtherGroups are the groups in other namespaces that provide one of the bundles' APIs.
	OtherGroups Fact[[]operatorsv1.OperatorGroup]
	// Copies gives, by bundle name, the namespace whose CSV of that name has a copy here.
	Copies Fact[map[string]string]
}

// GeneratedByAnnotation names the InstallPlan that created a dependency's Subscription. Anyone can write it.
const GeneratedByAnnotation = "olm.generated-by"

// OperatorPolicyLabel is on each Subscription that an OperatorPolicy manages. Anyone can write it.
const OperatorPolicyLabel = "operatorpolicy.policy.open-cluster-management.io/managed"

const hideGlobalCatalogs = "olm.operatorframework.io/exclude-global-namespace-resolution"

// Group returns the namespace's OperatorGroup, or nil unless there is exactly one.
func (s *V0) Group() *operatorsv1.OperatorGroup {
	if groups, ok := s.Groups.Get(); ok && len(groups) == 1 {
		return &groups[0]
	}
	return nil
}

// GroupSettings are the annotations of an OperatorGroup that change what OLM does.
var GroupSettings = []string{hideGlobalCatalogs, UnpackTimeoutAnnotation, UnpackRetryAnnotation}

// SameGroupSettings reports whether OLM treats two versions of an OperatorGroup alike.
func SameGroupSettings(a, b *operatorsv1.OperatorGroup) bool {
	specs := []operatorsv1.OperatorGroupSpec{a.Spec, b.Spec}
	specs[0].UpgradeStrategy, specs[1].UpgradeStrategy = a.UpgradeStrategy(), b.UpgradeStrategy()
	return equality.Semantic.DeepEqual(specs[0], specs[1]) && !slices.ContainsFunc(GroupSettings, func(key string) bool { return a.Annotations[key] != b.Annotations[key] })
}

// GlobalCatalogsHidden reports whether the OperatorGroup opts out of the global catalogs.
func (s *V0) GlobalCatalogsHidden() bool {
	group := s.Group()
	return group != nil && group.Annotations[hideGlobalCatalogs] == "true"
}

// Source returns the catalog that the judged Subscription names. Both parts are empty when none is named.
func (s *V0) Source() types.NamespacedName { return SourceOf(s.Subscription) }

// SourceOf returns the catalog that a Subscription names.
func SourceOf(sub *operators.Subscription) types.NamespacedName {
	if sub == nil || sub.Spec == nil {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: sub.Spec.CatalogSourceNamespace, Name: sub.Spec.CatalogSource}
}

// Catalog returns the visible catalog with that key, or nil.
func (s *V0) Catalog(key types.NamespacedName) *Catalog {
	for i := range s.Catalogs.Value {
		if s.Catalogs.Value[i].Key() == key {
			return &s.Catalogs.Value[i]
		}
	}
	return nil
}
