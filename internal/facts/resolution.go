package facts

import (
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Resolution is the answer of OLM's resolver for the whole namespace.
type Resolution struct {
	// Picks are the new bundles of the solution. An installed operator with no upgrade has none.
	Picks []Pick
	// Refusal is set when there is no solution.
	Refusal *Refusal
}

// Pick is one bundle of a solution.
type Pick struct {
	Name, Package, Channel string
	Catalog                types.NamespacedName
	// Image is the bundle image. It is empty when the catalog embeds the manifests.
	Image string
	// Replaces is the installed CSV that this bundle upgrades.
	Replaces string
	Reason   PickReason
	// FirstChoice is set on a Subscribed pick when the solver did not fall back from the Subscription's first candidate.
	FirstChoice bool
	// Provides are the APIs that the catalog says the bundle owns.
	Provides []schema.GroupVersionKind
	// Requires words what the bundle depends on. It is set only under OLM v1, which installs none of that.
	Requires []string
	// Deprecations holds the catalog's notices for the package, the channel and the bundle.
	Deprecations []string
}

// PickReason says why a bundle is in a solution.
type PickReason uint8

const (
	// ForNeighbour is a bundle that only other Subscriptions need.
	ForNeighbour PickReason = iota
	// Subscribed is the judged Subscription's own bundle.
	Subscribed
	// Dependency is required, directly or not, by the judged Subscription's bundle.
	Dependency
	// Later is a bundle that follows the Subscribed one on the way to the channel's head.
	Later
	// Running is the bundle of an installed operator.
	Running
)

// Cause sorts the resolver's refusals.
type Cause uint8

// The causes, each with the fields of Refusal that it fills.
const (
	// OtherRefusal is any refusal without a cause of its own: Reason.
	OtherRefusal Cause = iota
	// NoCatalog means that the named catalog is not among the visible ones, or is empty.
	NoCatalog
	// NoPackage fills Existing with the catalog's packages and Elsewhere with the visible catalogs (namespace/name) that serve it.
	NoPackage
	// NoChannel fills Existing with the package's channels.
	NoChannel
	// NoStartingCSV fills Existing with the channel's bundles and Elsewhere with the channels that hold the CSV.
	NoStartingCSV
	// UnmetDependency fills Bundle and Requirement.
	UnmetDependency
	// Duplicate fills Other with the Subscription to the same package.
	Duplicate
	// Leftover fills Other with the CSV that no Subscription owns.
	Leftover
	// SharedAPI fills Bundle, API and Other, the bundle that also provides it.
	SharedAPI
)

// Refusal is the one cause that a failed resolution comes down to.
type Refusal struct {
	Cause Cause
	// AlreadyStuck is set when the namespace has no solution even without the judged Subscription.
	// The other fields then describe that fault.
	AlreadyStuck bool
	// Culprit is the other Subscription that cannot resolve, if a Subscription is why the namespace is stuck.
	Culprit *operators.Subscription

	Existing, Elsewhere []string
	Bundle, Other, API  string
	// Requirement completes "bundle X requires ...", as in `package "cert-manager" >=1.12.0`.
	Requirement string
	// Reason is one sentence, as in `channel "stable" of package "etcd" has two heads: a, b`.
	Reason string
	// Raw is the resolver's own error, with its clauses sorted.
	Raw string
}

// IsTypo reports whether the refusal rests only on the Subscription and the one catalog that it names.
func (r *Refusal) IsTypo() bool {
	return !r.AlreadyStuck && (r.Cause == NoCatalog || r.Cause == NoPackage || r.Cause == NoChannel || r.Cause == NoStartingCSV)
}
