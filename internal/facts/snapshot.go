package facts

import (
	"fmt"
	"slices"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/api/v1alpha1"
)

// Snapshot is all that is known about one subject at one time.
type Snapshot struct {
	Now     time.Time
	Subject Subject
	Assumptions
	// Subscription is nil when the subject is something else.
	Subscription *operators.Subscription
	// InstallPlan is the one that the Subscription's status names.
	InstallPlan Fact[*operators.InstallPlan]
	// CatalogChange is set when the subject is a CatalogSource.
	CatalogChange *CatalogChange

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

	// Neighbours are the namespace's other Subscriptions, and CSVs its own CSVs, without copies.
	Neighbours Fact[[]operators.Subscription]
	CSVs       Fact[[]operators.ClusterServiceVersion]
	// Listing is what OLM's package server says of the subscribed package. It is asked only about a catalog in a hosted control plane.
	Listing Fact[PackageListing]
	// Orphans are the Subscriptions here, this one included, that claim to come from an InstallPlan that does not exist.
	Orphans Fact[[]string]
	// DownAPIServices names the aggregated APIs that are not Available.
	DownAPIServices Fact[[]string]

	Plan
	// Bundles are the subject's own steps, with what was learnt about each.
	Bundles []Bundle
	// NeighbourBundles are the other bundles that the same InstallPlan must unpack.
	NeighbourBundles []Bundle
	// LaterBundles are the hops of the path, as far as they were looked into.
	LaterBundles []Bundle
	// RunningBundles are the installed operators that the subject concerns.
	RunningBundles []Bundle
	// Reconfigured is the installed operator with a spec.config that its pods do not run with yet, or nil.
	Reconfigured *Bundle
	// InstalledBundle is the catalog's bundle for the installed version. It is gathered only to list its images, and is nil if the catalog has dropped it.
	InstalledBundle *Bundle
	// Holds are the namespace's upgrades that were proven broken earlier.
	Holds Fact[[]Hold]

	Installer   Fact[Installer]
	KubeVersion Fact[string]
	APIs        Fact[*APIs]
	Nodes       Fact[[]corev1.Node]
	PodRules    PodRules
	// OtherGroups are the groups in other namespaces that provide one of the bundles' APIs.
	OtherGroups Fact[[]operatorsv1.OperatorGroup]
	// Copies gives, by bundle name, the namespace whose CSV of that name has a copy here.
	Copies Fact[map[string]string]
	// ExistingCRDs holds what the cluster has under the name of each of the bundles' CRDs.
	ExistingCRDs Fact[map[string]ExistingCRD]
}

// Assumptions are what the policy and the caller say about the cluster, and about the facts themselves.
type Assumptions struct {
	ImagePolicy v1alpha1.Images
	GracePeriod time.Duration
	// Ignored are the codes that nobody will be shown, so that their findings account for no gap.
	Ignored []string
	// AllObjectsApplied says that no CatalogSource or OperatorGroup is still to come.
	AllObjectsApplied bool
	// Offline says that there is no cluster to ask, which may have catalogs that nobody mentioned.
	Offline bool
	// GlobalNamespaceGuessed says that it was inferred from the manifests.
	GlobalNamespaceGuessed bool
	// AdoptsCSVs says that an OperatorPolicy stands behind the Subscription, whose controller takes over a CSV that has none.
	AdoptsCSVs bool
	// Unbuilt says that bundles with no image are going to be put in one.
	Unbuilt bool
	// ClusterUpgrade is set to judge for the cluster as it will be after one.
	ClusterUpgrade *ClusterUpgrade
	// Unconfirmed says that the facts came from caches, and that time did not allow to read them again.
	Unconfirmed bool
}

// Installing returns a copy of the snapshot in which b is all that OLM has to install.
func (s *Snapshot) Installing(b Bundle) *Snapshot {
	alone := *s
	alone.Bundles = []Bundle{b}
	return &alone
}

// APIs is the cluster's discovery.
type APIs struct {
	Versions map[schema.GroupKind][]string
	// Failed are the versions whose discovery failed, so that nothing is known of their kinds.
	Failed map[schema.GroupVersion]bool
}

// OnOpenShift reports whether OpenShift's controllers and admission run here, as far as is known.
func (s *Snapshot) OnOpenShift() bool {
	if apis, known := s.APIs.Get(); known {
		return len(apis.Versions[schema.GroupKind{Group: "security.openshift.io", Kind: "SecurityContextConstraints"}]) > 0 ||
			len(apis.Versions[schema.GroupKind{Group: "config.openshift.io", Kind: "Image"}]) > 0
	}
	return s.GlobalNamespace.Value == "openshift-marketplace"
}

// GeneratedByAnnotation names the InstallPlan that created a dependency's Subscription. Anyone can write it.
const GeneratedByAnnotation = "olm.generated-by"

// OperatorPolicyLabel is on each Subscription that an OperatorPolicy manages. Anyone can write it.
const OperatorPolicyLabel = "operatorpolicy.policy.open-cluster-management.io/managed"

const hideGlobalCatalogs = "olm.operatorframework.io/exclude-global-namespace-resolution"

// Group returns the namespace's OperatorGroup, or nil unless there is exactly one.
func (s *Snapshot) Group() *operatorsv1.OperatorGroup {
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
func (s *Snapshot) GlobalCatalogsHidden() bool {
	group := s.Group()
	return group != nil && group.Annotations[hideGlobalCatalogs] == "true"
}

// Source returns the catalog that the judged Subscription names. Both parts are empty when none is named.
func (s *Snapshot) Source() types.NamespacedName { return SourceOf(s.Subscription) }

// SourceOf returns the catalog that a Subscription names.
func SourceOf(sub *operators.Subscription) types.NamespacedName {
	if sub == nil || sub.Spec == nil {
		return types.NamespacedName{}
	}
	return types.NamespacedName{Namespace: sub.Spec.CatalogSourceNamespace, Name: sub.Spec.CatalogSource}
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

// ClusterUpgrade gives the minor versions that a cluster is to reach: 1.x and 4.x. OpenShift is 0 for plain Kubernetes.
type ClusterUpgrade struct{ Kubernetes, OpenShift uint64 }

func (u *ClusterUpgrade) String() string {
	if u.OpenShift > 0 {
		return fmt.Sprintf("OpenShift 4.%d", u.OpenShift)
	}
	return fmt.Sprintf("Kubernetes 1.%d", u.Kubernetes)
}
