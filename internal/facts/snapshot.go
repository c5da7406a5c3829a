package facts

import (
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/api/v1alpha1"
)

// Snapshot is all that is known about one Subscription at one time.
type Snapshot struct {
	Now          time.Time
	Subscription *operators.Subscription
	// ImagePolicy and GracePeriod are the parts of the GatePolicy that describe the cluster.
	ImagePolicy v1alpha1.Images
	GracePeriod time.Duration
	// Complete says that no CatalogSource or OperatorGroup is still to be applied.
	Complete bool

	GlobalNamespace Fact[string]
	// Catalogs are the visible ones: the namespace's own, then the global ones, each in order of name.
	Catalogs Fact[[]Catalog]

	Groups Fact[[]operatorsv1.OperatorGroup]
	// GroupAccount is the service account that the only group names.
	GroupAccount Fact[struct{}]
	// Targets are the namespaces that the only group selects. One empty name means all.
	Targets Fact[[]string]
	// OtherGroups are the groups in other namespaces that provide one of the bundles' APIs.
	OtherGroups Fact[[]operatorsv1.OperatorGroup]

	// Neighbours are the namespace's other Subscriptions, and CSVs its own CSVs, without copies.
	Neighbours Fact[[]operators.Subscription]
	CSVs       Fact[[]operators.ClusterServiceVersion]

	// Copies gives, by bundle name, the namespace whose CSV of that name has a copy here.
	Copies Fact[map[string]string]
	// Orphans are the Subscriptions here, this one included, that claim to come from an InstallPlan that does not exist.
	Orphans Fact[[]string]

	Resolution Fact[Resolution]
	// Partial is set when the resolver lacked a catalog that OLM may have.
	Partial bool
	// Bundles are the Subscription's own bundle, then its dependencies.
	Bundles []Bundle
	// NeighbourBundles are the other bundles that the same plan must unpack.
	NeighbourBundles []Bundle

	KubeVersion Fact[string]
	APIs        Fact[*APIs]
	// DownAPIServices names the aggregated APIs that are not Available.
	DownAPIServices Fact[[]string]
	// ExistingCRDs holds what the cluster has under the name of each of the bundles' CRDs.
	ExistingCRDs Fact[map[string]ExistingCRD]
}

// APIs is the cluster's discovery.
type APIs struct {
	Versions map[schema.GroupKind][]string
	// Failed are the versions whose discovery failed, so that nothing is known of their kinds.
	Failed map[schema.GroupVersion]bool
}

// GeneratedByAnnotation names the InstallPlan that created a dependency's Subscription. Anyone can write it.
const GeneratedByAnnotation = "olm.generated-by"

const hideGlobalCatalogs = "olm.operatorframework.io/exclude-global-namespace-resolution"

// Group returns the namespace's OperatorGroup, or nil unless there is exactly one.
func (s *Snapshot) Group() *operatorsv1.OperatorGroup {
	if groups, ok := s.Groups.Get(); ok && len(groups) == 1 {
		return &groups[0]
	}
	return nil
}

// GlobalCatalogsHidden reports whether the OperatorGroup opts out of the global catalogs.
func (s *Snapshot) GlobalCatalogsHidden() bool {
	group := s.Group()
	return group != nil && group.Annotations[hideGlobalCatalogs] == "true"
}

// Source returns the catalog that the Subscription names. Both parts are empty when it names none.
func (s *Snapshot) Source() types.NamespacedName {
	return types.NamespacedName{Namespace: s.Subscription.Spec.CatalogSourceNamespace, Name: s.Subscription.Spec.CatalogSource}
}

// Catalog returns the visible catalog with that key, or nil.
func (s *Snapshot) Catalog(key types.NamespacedName) *Catalog {
	for i := range s.Catalogs.Value {
		if s.Catalogs.Value[i].Key() == key {
			return &s.Catalogs.Value[i]
		}
	}
	return nil
}
