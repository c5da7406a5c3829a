package facts

import (
	"fmt"
	"math"

	"github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/api/v1alpha1"
)

// Manager is OLM v1's operator-controller. The zero value may be any release.
type Manager struct {
	// Minors are the releases of v1 that it may be. They are nil if nothing tells.
	Minors *Minors
	// Gates are the feature gates that its arguments set. They are nil if those are not known.
	Gates map[string]bool
	// UsesAccount says that it installs as an extension's service account.
	UsesAccount bool
	// Down names its pod, if it has none that is ready.
	Down string
	// Puller says how it pulls bundle images.
	Puller Puller
}

// Puller is an installer that pulls bundle images by itself, with no node.
type Puller struct {
	// Secrets are all of its logins.
	Secrets []types.NamespacedName
	// Direct says that it does not have the nodes' registry settings, and so none of their mirrors.
	Direct bool
	// Unknown says that it could not be looked at, so that the nodes' logins stand in for its own.
	Unknown bool
}

// Minors is a range of minor versions of OLM v1, both ends included.
type Minors struct{ Oldest, Newest uint64 }

// openShiftMinors gives the upstream releases between which the OLM v1 of each OpenShift was cut.
var openShiftMinors = map[[2]uint64]Minors{{4, 18}: {0, 1}, {4, 19}: {2, 3}, {4, 20}: {4, 5}, {4, 21}: {7, 8}, {4, 22}: {8, 9}, {5, 0}: {10, 11}}

// MinorsOf takes a release of OLM v1 or of OpenShift. It returns nil for any other text.
func MinorsOf(release string) *Minors {
	version, err := semver.ParseTolerant(release)
	minors, known := openShiftMinors[[2]uint64{version.Major, version.Minor}]
	switch {
	case err == nil && version.Major == 1:
		return &Minors{version.Minor, version.Minor}
	case err == nil && known:
		return &minors
	}
	return nil
}

// Overridden returns the manager with what the policy says of it.
func (m Manager) Overridden(policy v1alpha1.OLM) Manager {
	for _, release := range []string{policy.Version, policy.V1Version} {
		if minors := MinorsOf(release); minors != nil {
			m.Minors = minors
		}
	}
	return m
}

func (m Manager) String() string {
	if m.Minors == nil || m.Minors.Oldest != m.Minors.Newest {
		return "this OLM v1"
	}
	return fmt.Sprintf("OLM v1.%d", m.Minors.Oldest)
}

// Feature is something that some releases of OLM v1 have, or that a feature gate turns on.
type Feature struct {
	gate string
	// sure are the releases that have it by default, and maybe those that are not known to lack it.
	sure, maybe Minors
}

// lastRead is the newest release whose source the table rests on.
const lastRead, ever = 11, math.MaxUint64

var never = Minors{ever, ever}

func since(minor uint64) Minors { return Minors{minor, ever} }

// The one table of OLM v1's behaviour by version. v1.5 has been run, and the rest is from the source.
var (
	InstallsDependencies = Feature{sure: never, maybe: since(lastRead + 1)}
	InstallsAPIServices  = Feature{sure: never, maybe: since(lastRead + 1)}
	CertManagerWebhooks  = Feature{"WebhookProviderCertManager", since(6), since(6)}
	ServiceCAWebhooks    = Feature{"WebhookProviderOpenshiftServiceCA", since(6), since(6)}
	// LimitsWebhookRules refuses a webhook on every group, on OLM's own or on webhook configurations.
	LimitsWebhookRules  = Feature{sure: never, maybe: since(6)}
	WatchesOneNamespace = Feature{"SingleOwnNamespaceInstallSupport", Minors{8, 8}, Minors{8, 8}}
	// ReadsWatchAnnotation takes that namespace from an annotation too, and checks it against nothing but the install modes.
	ReadsWatchAnnotation  = Feature{sure: Minors{0, 5}, maybe: Minors{0, 5}}
	ConfiguresDeployments = Feature{"DeploymentConfig", never, since(lastRead + 1)}
	// ChecksRightsFirst installs nothing until the account has every right that it will ever need.
	ChecksRightsFirst = Feature{"PreflightPermissions", never, never}
	// AppliesWithoutHelm has other rules for objects that exist.
	AppliesWithoutHelm = Feature{"BoxcutterRuntime", never, since(lastRead + 1)}
	// ComparesCRDsAsTheGate has the gate's version of crdify, with the same settings.
	ComparesCRDsAsTheGate = Feature{sure: Minors{5, 5}, maybe: Minors{4, 5}}
	// OrdersRebuilds tells versions apart by their build metadata. Other releases pick whichever they happen to read first.
	OrdersRebuilds = Feature{sure: since(8), maybe: since(8)}
	// OutlivesCatalogs keeps up an installed operator for which it finds no bundle, unless it is asked for another version.
	OutlivesCatalogs = Feature{sure: since(8), maybe: since(8)}
	// AddsNamespacesRule lets an operator that watches all namespaces read them.
	AddsNamespacesRule = Feature{sure: since(2), maybe: since(2)}
	// MakesPodsAccounts also makes a service account for which the CSV has no permissions.
	MakesPodsAccounts = Feature{sure: Minors{0, 1}, maybe: Minors{0, 1}}
	// ValidatesBundles holds the CSV against the other manifests.
	ValidatesBundles = Feature{sure: since(4), maybe: since(2)}
	// TellsOwnNamespaceApart does not take SingleNamespace to cover the operator's own.
	TellsOwnNamespaceApart = Feature{sure: since(5), maybe: since(5)}
	// SplitsLargeReleases can store its record of a bundle in more than one Secret.
	SplitsLargeReleases = Feature{sure: since(11), maybe: since(0)}
	// InstallsOtherKinds takes kinds that are in no list of the gate's.
	InstallsOtherKinds = Feature{sure: never, maybe: since(lastRead + 1)}
)

// LateKindsOfV1 are the kinds of manifest that OLM v1 has not always installed.
var LateKindsOfV1 = map[string]Feature{
	"NetworkPolicy": {sure: since(5), maybe: since(0)}, "ConsolePlugin": {sure: since(5), maybe: since(0)}, "PodMonitor": {sure: never, maybe: since(6)},
}

// Has reports whether the manager has the feature, and whether that is known.
func (m Manager) Has(f Feature) (has, known bool) {
	if on, set := m.Gates[f.gate]; set || (f.gate != "" && m.Gates == nil) {
		return on, set
	}
	is := Minors{0, ever - 1}
	if m.Minors != nil {
		is = *m.Minors
	}
	if m.UsesAccount {
		// v1.11 has done away with the account.
		is.Newest = max(is.Oldest, min(is.Newest, 10))
	}
	has = f.sure.Oldest <= is.Oldest && is.Newest <= f.sure.Newest
	return has, has || is.Newest < f.maybe.Oldest || is.Oldest > f.maybe.Newest
}

// Surely reports whether the manager is known to have the feature.
func (m Manager) Surely(f Feature) bool {
	has, _ := m.Has(f)
	return has
}

// Lacks reports whether the manager is known not to have any of the features.
func (m Manager) Lacks(features ...Feature) bool {
	for _, f := range features {
		if has, known := m.Has(f); has || !known {
			return false
		}
	}
	return true
}
