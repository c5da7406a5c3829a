package facts

import (
	"fmt"
	"iter"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/blang/semver/v4"

	"github.com/subgate/subgate/api/v1alpha1"
)

// Snapshot is all that is known about one subject at one time.
type Snapshot struct {
	Install
	Plan
	V0
	V1
}

// Install holds the facts that mean the same under every installer: the bundles that a subject brings, and the cluster that they come to.
// A check that holds for every installer receives nothing else.
type Install struct {
	Now     time.Time
	Subject Subject
	Assumptions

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

	// Rollouts are the Deployments of the subject's operator, and those of its neighbours' upgrades.
	Rollouts Fact[[]Rollout]

	KubeVersion Fact[string]
	APIs        Fact[*APIs]
	Nodes       Fact[[]corev1.Node]
	PodRules    PodRules
	// NodeUse is what the pods on a node have requested, for as many nodes as it takes to find room.
	NodeUse Fact[map[string]corev1.ResourceList]
	// ExistingCRDs holds what the cluster has under the name of each of the bundles' CRDs, and of each one's rival.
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
	// LooksLikeOpenShift stands in for the served APIs while those are not known.
	LooksLikeOpenShift bool
	// AdoptsCSVs says that an OperatorPolicy stands behind the Subscription, whose controller takes over a CSV that has none.
	AdoptsCSVs bool
	// Unbuilt says that bundles with no image are going to be put in one.
	Unbuilt bool
	// ClusterUpgrade is set to judge for the cluster as it will be after one.
	ClusterUpgrade *ClusterUpgrade
	// Outages asks also whether the installed operator runs. No request is denied over that, so admission leaves it out.
	Outages bool
	// Unconfirmed says that the facts came from caches, and that time did not allow to read them again.
	Unconfirmed bool
}

// Only returns a copy in which b is all that there is to install.
func (s *Install) Only(b Bundle) *Install {
	alone := *s
	alone.Bundles = []Bundle{b}
	return &alone
}

// Images yields each image of the bundles that are to come, with its bundle.
func (s *Install) Images() iter.Seq2[*Bundle, *Image] {
	return func(yield func(*Bundle, *Image) bool) {
		for _, bundles := range [][]Bundle{s.Bundles, s.NeighbourBundles, s.LaterBundles} {
			for i := range bundles {
				for j := range bundles[i].Images {
					if !yield(&bundles[i], &bundles[i].Images[j]) {
						return
					}
				}
			}
		}
	}
}

// APIs is the cluster's discovery.
type APIs struct {
	Versions map[schema.GroupKind][]string
	// Plurals gives the resource that has each name.
	Plurals map[GroupName]string
	// Failed are the versions whose discovery failed, so that nothing is known of their kinds.
	Failed map[schema.GroupVersion]bool
}

// Serves reports whether the cluster is known to have the kind.
func (s *Install) Serves(group, kind string) bool {
	apis, known := s.APIs.Get()
	return known && len(apis.Versions[schema.GroupKind{Group: group, Kind: kind}]) > 0
}

// OnOpenShift reports whether OpenShift's controllers and admission run here, as far as is known.
func (s *Install) OnOpenShift() bool {
	if s.APIs.State == Present {
		return s.Serves("security.openshift.io", "SecurityContextConstraints") || s.Serves("config.openshift.io", "Image")
	}
	return s.LooksLikeOpenShift
}

// ClusterUpgrade gives the minor versions that a cluster is to reach: 1.x and 4.x. OpenShift is 0 for plain Kubernetes.
type ClusterUpgrade struct {
	Kubernetes, OpenShift uint64
	// NextCatalog says that the catalogs are those which come with that release.
	NextCatalog bool
}

// BlockedBy completes "bundle X ..." for an olm.maxOpenShiftVersion, or is empty if that allows the upgrade.
func (u *ClusterUpgrade) BlockedBy(maxOpenShift string) string {
	switch limit, err := semver.ParseTolerant(maxOpenShift); {
	case u.OpenShift == 0 || maxOpenShift == "":
	case err != nil:
		return fmt.Sprintf("has the %s %q, which OLM cannot parse, and so blocks every upgrade of OpenShift", MaxOpenShiftProperty, maxOpenShift)
	case limit.LT(semver.Version{Major: 4, Minor: u.OpenShift}):
		return fmt.Sprintf("has the %s %s, which blocks the upgrade to %s", MaxOpenShiftProperty, maxOpenShift, u)
	}
	return ""
}

func (u *ClusterUpgrade) String() string {
	if u.OpenShift > 0 {
		return fmt.Sprintf("OpenShift 4.%d", u.OpenShift)
	}
	return fmt.Sprintf("Kubernetes 1.%d", u.Kubernetes)
}
