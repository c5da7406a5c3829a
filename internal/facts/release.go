package facts

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/blang/semver/v4"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/api/v1alpha1"
)

// Release is the release of OLM v0 that runs on the cluster.
type Release struct {
	// OpenShift says that Version is OpenShift's. With its backports, no release of it equals an upstream one.
	OpenShift bool
	// Version is nil when nothing on the cluster gives it.
	Version *semver.Version
	// MinorOnly says that the patch number was not given.
	MinorOnly bool
	// Hosted says that it runs in a hosted control plane, with the default catalogs beside it.
	Hosted bool
	// Unpacker is nil when the catalog operator's Deployment cannot be seen.
	Unpacker *Unpacker
}

// Unpacker holds the catalog operator's flags that go into an unpack Job. OLM replaces a Job that was made with others.
type Unpacker struct {
	// UtilImage is empty when the flag is left to its default.
	UtilImage string
	Timeout   time.Duration
	// SetsUser says that the pod is given a user other than root.
	SetsUser bool
}

// Overridden returns the release with what the policy says of it.
func (i Release) Overridden(policy v1alpha1.OLM) Release {
	if version, err := semver.ParseTolerant(policy.Version); err == nil {
		i.Version, i.OpenShift, i.MinorOnly = &version, version.Major > 0, strings.Count(policy.Version, ".") < 2
	}
	i.Hosted = ptr.Deref(policy.Hosted, i.Hosted)
	return i
}

func (i Release) String() string {
	switch {
	case i.Version == nil:
		return "this OLM"
	case i.OpenShift:
		return fmt.Sprintf("the OLM of OpenShift %d.%d", i.Version.Major, i.Version.Minor)
	}
	return "OLM v" + i.Version.String()
}

// Behaviour is something that OLM has not always done. It gives the minor version from which it does: 0.x upstream, 4.x in OpenShift.
type Behaviour struct {
	upstream, openShift uint64
	// backports are the earlier minor versions of OpenShift that gained it in a patch release.
	backports map[uint64]backport
}

// backport gives the first patch release that may have a change, and the first that is sure to.
// They come from the day of its merge in openshift/operator-framework-olm, and the days on which the releases were cut.
type backport struct{ maybe, sure uint64 }

// oldestDated is the oldest OpenShift whose backports are in the table.
const oldestDated = 14

// The one table of OLM's behaviour by version. Whether an unpack Job is final or reused is not here, since the Job itself shows that.
var (
	// WaitsForClientlessCatalogs resolves nothing while a catalog has no server to connect to. Before, such a catalog is skipped.
	WaitsForClientlessCatalogs = Behaviour{upstream: 29, openShift: 17, backports: map[uint64]backport{14: {0, math.MaxUint64}, 15: {27, 29}, 16: {8, 9}}}
	// UnpacksWithOwnAccount gives the unpack Job a service account of its own. Before, it has the pull secrets of the one named default.
	UnpacksWithOwnAccount = Behaviour{upstream: 39, openShift: 22}
	// ValidatesEachVersion holds existing resources against each version's new schema. Before, OLM knows only a schema that all versions share, and only if it has changed.
	ValidatesEachVersion = Behaviour{upstream: 26, openShift: 15}
	// AppliesEnvFrom puts a Subscription's spec.config.envFrom into the pods. Before, it is accepted and ignored.
	AppliesEnvFrom = Behaviour{upstream: 28, openShift: 16}
	// TrustsConversionWebhooks lets resources that fail a new schema pass, if the new CRD converts them.
	TrustsConversionWebhooks = Behaviour{upstream: 28, openShift: 17, backports: map[uint64]backport{15: {19, 20}, 16: {0, 2}}}
	// AppliesServices writes a webhook's Service and bindings by server-side apply. Before, it may create, delete and patch them.
	AppliesServices = Behaviour{upstream: 28, openShift: 17}
	// ShowsDeniedPlans writes the refusal of a new InstallPlan into the Subscriptions' conditions.
	ShowsDeniedPlans = Behaviour{upstream: 29, openShift: 18}
	// RequestsTokens asks for the token of an OperatorGroup's service account. Before, it needs a Secret with one.
	RequestsTokens          = Behaviour{upstream: 29, openShift: 18, backports: map[uint64]backport{16: {24, 25}, 17: {6, 7}}}
	InstallsConsolePlugins  = Behaviour{upstream: 32, openShift: 20}
	InstallsNetworkPolicies = Behaviour{upstream: 32, openShift: 20, backports: map[uint64]backport{
		14: {57, 57}, 15: {58, 58}, 16: {48, 49}, 17: {39, 39}, 18: {23, 23}, 19: {9, 10},
	}}
)

// Does reports whether this OLM has the behaviour, and whether that is known.
func (i Release) Does(b Behaviour) (does, known bool) {
	switch {
	case i.Version == nil:
		return false, false
	case !i.OpenShift:
		return i.Version.Major > 0 || i.Version.Minor >= b.upstream, true
	case i.Version.Major > 4 || i.Version.Minor >= b.openShift:
		return true, true
	}
	switch first, backported := b.backports[i.Version.Minor]; {
	case !backported:
		return false, b.backports == nil || i.Version.Minor >= oldestDated
	case i.MinorOnly || len(i.Version.Pre) > 0:
		// A nightly build has the patch number 0.
		return false, false
	default:
		return i.Version.Patch >= first.sure, i.Version.Patch >= first.sure || i.Version.Patch < first.maybe
	}
}

// LateKinds are the kinds of manifest that OLM has not always installed.
var LateKinds = map[string]Behaviour{"ConsolePlugin": InstallsConsolePlugins, "NetworkPolicy": InstallsNetworkPolicies}

// GetsTokens reports whether OLM is sure to have a token for any service account. Up to 4.15, OpenShift makes a Secret for each.
func (i Release) GetsTokens() bool {
	requests, _ := i.Does(RequestsTokens)
	return requests || (i.OpenShift && i.Version != nil && i.Version.Minor <= 15)
}
