package facts

import (
	"fmt"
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
		i.Version, i.OpenShift = &version, version.Major > 0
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
	// backported says that some patch releases of earlier OpenShifts do too.
	backported bool
}

// The one table of OLM's behaviour by version. Whether an unpack Job is final or reused is not here, since the Job itself shows that.
var (
	// WaitsForClientlessCatalogs resolves nothing while a catalog has no server to connect to. Before, such a catalog is skipped.
	WaitsForClientlessCatalogs = Behaviour{upstream: 29, openShift: 17, backported: true}
	// UnpacksWithOwnAccount gives the unpack Job a service account of its own. Before, it has the pull secrets of the one named default.
	UnpacksWithOwnAccount = Behaviour{upstream: 39, openShift: 22}
	// ValidatesEachVersion holds existing resources against each version's new schema. Before, OLM knows only a schema that all versions share, and only if it has changed.
	ValidatesEachVersion = Behaviour{upstream: 26, openShift: 15, backported: true}
	// AppliesEnvFrom puts a Subscription's spec.config.envFrom into the pods. Before, it is accepted and ignored.
	AppliesEnvFrom = Behaviour{upstream: 28, openShift: 17, backported: true}
	// TrustsConversionWebhooks lets resources that fail a new schema pass, if the new CRD converts them.
	TrustsConversionWebhooks = Behaviour{upstream: 28, openShift: 17, backported: true}
	// RequestsTokens asks for the token of an OperatorGroup's service account. Before, it needs a Secret with one.
	RequestsTokens          = Behaviour{upstream: 29, openShift: 18, backported: true}
	InstallsConsolePlugins  = Behaviour{upstream: 32, openShift: 20}
	InstallsNetworkPolicies = Behaviour{upstream: 32, openShift: 20, backported: true}
)

// Does reports whether this OLM has the behaviour, and whether that is known.
func (i Release) Does(b Behaviour) (does, known bool) {
	switch {
	case i.Version == nil:
		return false, false
	case i.OpenShift:
		does = i.Version.Major > 4 || i.Version.Minor >= b.openShift
		return does, does || !b.backported
	}
	return i.Version.Major > 0 || i.Version.Minor >= b.upstream, true
}

// LateKinds are the kinds of manifest that OLM has not always installed.
var LateKinds = map[string]Behaviour{"ConsolePlugin": InstallsConsolePlugins, "NetworkPolicy": InstallsNetworkPolicies}

// GetsTokens reports whether OLM is sure to have a token for any service account. Up to 4.15, OpenShift makes a Secret for each.
func (i Release) GetsTokens() bool {
	requests, _ := i.Does(RequestsTokens)
	return requests || (i.OpenShift && i.Version != nil && i.Version.Minor <= 15)
}
