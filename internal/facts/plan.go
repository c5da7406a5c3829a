package facts

import (
	"context"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Plan is what the installer will do about a subject.
type Plan struct {
	// Steps are the subject's own bundle, then its dependencies, then what shares their InstallPlan.
	Steps Fact[[]Step]
	// Refusal is set when OLM's resolver finds no solution.
	Refusal *Refusal
	Doubts  Doubts
	// Unmatched are the CSVs that an InstallPlan names and the gate cannot find.
	Unmatched []string
	// Untraceable are the CSVs of a new InstallPlan whose denial would leave no trace: their catalog is out of reach, and this OLM reports no denial.
	Untraceable []string
	// Path is what follows the steps. Only a Subscription has one.
	Path Path
}

// Step is one bundle that will be installed, with all that it takes to read that bundle and to build its pods.
type Step struct {
	Pick
	BundleSource
	// Render returns the Deployments that the installer makes of a CSV and a config. Both may be nil.
	Render func(*operators.ClusterServiceVersion, *operators.SubscriptionConfig) []Workload
	// Subscription names the one that asks for the bundle, if any, and Config is its spec.config.
	Subscription string
	Config       *operators.SubscriptionConfig
	// Installed is the CSV that the bundle replaces, or nil for a first install.
	Installed *operators.ClusterServiceVersion
	// Unpacked is set when OLM is past pulling the bundle image.
	Unpacked bool
	// Passing says that the installer goes on to the next bundle without waiting for this one's pods.
	Passing bool
	// Begun is set once the installer has started on the bundle, so that the cluster's Deployments may be its own.
	Begun bool
	// Placement is that of the namespace where the pods will run. The engine sets it.
	Placement Placement
	// PatchesAccounts says that a service account keeps the pull secrets that it has. OLM v0 replaces them.
	PatchesAccounts bool
	// MakesPodsAccounts says that the installer makes every account that a pod runs as.
	MakesPodsAccounts bool
	// EnvFromInDoubt is set when the installer may ignore the config's envFrom.
	EnvFromInDoubt bool
	// MaxOpenShift is the bundle's olm.maxOpenShiftVersion. It is looked up only for a cluster upgrade.
	MaxOpenShift string
	// Elsewhere are the upgrades from a running bundle in the package's other channels. They too are only for a cluster upgrade.
	Elsewhere []Hop
	// DefaultChannel is its package's. Only the command line looks it up.
	DefaultChannel string
}

// BundleSource says where a bundle's manifests come from: the installer's copy, the pick's image, or else Inline.
type BundleSource struct {
	// Origin is the catalog, which has named the images.
	Origin Origin
	// FallbackAccount, if set, names a service account in the origin's namespace whose secrets are used if the origin has none.
	// sure is false if the installer may not do that after all.
	FallbackAccount func(context.Context) (name string, sure bool)
	// Puller is set if no node pulls the image.
	Puller *Puller
	// Copy, if set, reads the manifests that the installer has taken from the image already, and will not pull again.
	Copy func(context.Context) (*Content, error)
	// Inline are the manifests that the catalog embeds.
	Inline []string
	// Listed is the catalog's copy of the CSV, if it has one. It may lack the deployments.
	Listed *operators.ClusterServiceVersion
	// Unlisted says why the catalog's entry could not be read, if it could not.
	Unlisted Gap
}

// Origin is whoever chose an image or an address, with the pull secrets that they gave.
type Origin struct {
	Trust     Trust
	Namespace string
	Secrets   []string
}

// Trust is how far the guard lets the names that someone chose lead.
type Trust uint8

const (
	// Untrusted names reach public addresses and trusted hosts.
	Untrusted Trust = iota
	// AsTenant names also reach their namespace's Services and pods.
	AsTenant
	// AsGlobal names reach any private address, with the nodes' credentials.
	AsGlobal
)

// Path is the way from one version to the head of its channel.
type Path struct {
	// From is the CSV that the plan leads to, or else the installed one.
	From, Version string
	Hops          []Hop
	// Head is set when no edge leads on from From although it is not the head. Channels are those that have one.
	Head string
	// Skipped is the successor of From that OLM does not consider, since a later bundle skips it.
	Skipped  string
	Channels []string
	// Oldest is the first version of the channel, and is set with Head.
	Oldest string
}

// Hop is one upgrade.
type Hop struct {
	Pick
	Version string
	// MaxOpenShift is the bundle's olm.maxOpenShiftVersion, or empty.
	MaxOpenShift string
}

// Doubts are the reasons why OLM may see other catalogs, or other content, than the plan was made from.
type Doubts struct {
	// OtherBuild names a rebuild of the same version that the installer may pick instead.
	OtherBuild string
	// UnreadCatalogs are visible, but were not given to the resolver. An empty name stands for any global one.
	UnreadCatalogs []types.NamespacedName
	// RollingCatalogs gave content that is about to be replaced.
	RollingCatalogs []types.NamespacedName
}

// Resolved reports whether it is known what OLM will do, even if that is nothing.
func (p *Plan) Resolved() bool { return p.Steps.State == Present || p.Refusal != nil }

// Workload is one Deployment of an operator as OLM will create it, with spec.config applied.
type Workload struct {
	Name string
	// Labels are the Deployment's own.
	Labels map[string]string
	appsv1.DeploymentSpec
}

// Pod returns the spec of its pods.
func (w *Workload) Pod() *corev1.PodSpec { return &w.Template.Spec }

// ScaledDown reports whether it runs no pod, which makes it available at once.
func (w *Workload) ScaledDown() bool { return w.Replicas != nil && *w.Replicas == 0 }
