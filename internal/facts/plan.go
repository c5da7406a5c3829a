package facts

import (
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Plan is what OLM will do about a subject. Every kind of subject comes down to one, and the bundle checks read nothing else of it.
type Plan struct {
	Namespace string
	// Steps are the subject's own bundle, then its dependencies, then what shares their InstallPlan.
	Steps Fact[[]Step]
	// Refusal is set when OLM's resolver finds no solution.
	Refusal *Refusal
	Doubts  Doubts
	// Unmatched are the CSVs that an InstallPlan names and the gate cannot find.
	Unmatched []string
	// Path is what follows the steps. Only a Subscription has one.
	Path Path
}

// Step is one bundle that OLM will install.
type Step struct {
	Pick
	// Subscription names the one that asks for the bundle, if any, and Config is its spec.config.
	Subscription string
	Config       *operators.SubscriptionConfig
	// Installed is the CSV that the bundle replaces, or nil for a first install.
	Installed *operators.ClusterServiceVersion
	// Unpacked is set when OLM is past pulling the bundle image.
	Unpacked bool
}

// Path is the way from one version to the head of its channel.
type Path struct {
	// From is the CSV that the plan leads to, or else the installed one.
	From, Version string
	Hops          []Hop
	// Head is set when no edge leads on from From although it is not the head. Channels are those that have one.
	Head     string
	Channels []string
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
