package facts

import (
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Bundle is a step of a plan, with what was learnt about it.
type Bundle struct {
	Step
	// Content is read from the bundle image, or from the catalog when there is none.
	Content Fact[*Content]
	// Workloads are those of the best known copy of the CSV.
	Workloads []Workload
	Images    []Image
	// Lookups are the objects that its pods need from elsewhere, and those that it would overwrite.
	Lookups []Lookup
	// Objections are the API server's to its CRDs and its CSV. They are not gathered for a later upgrade.
	Objections Fact[[]Objection]
	// RefusedBySCCs names the Deployments whose pods no SecurityContextConstraints admits.
	RefusedBySCCs Fact[[]string]
	// UnusedCRDs are the existing CRDs in its way that were found to hold no resources.
	UnusedCRDs []string
	// HeldCRDs gives, for each of its CRDs that is being deleted, what that waits for.
	HeldCRDs map[string]Holders
	// Omissions says what else could not be checked, a sentence each.
	Omissions []string

	// The rest is gathered only under OLM v0.

	// Unpack is Absent when OLM will start a new Job.
	Unpack Fact[UnpackJob]
	// UnpackRules are those of the catalog's namespace, while the pod that unpacks the bundle is still to come.
	UnpackRules PodRules
	// Resources has an entry for each CRD version whose existing resources matter to the bundle.
	Resources []Resources
	// NotUpgradeable is the installed operator's reason for refusing upgrades. It is Absent if it has none.
	NotUpgradeable Fact[string]
}

// Objection is one error of the API server's validation.
type Objection struct {
	// CRD is empty for an error in the CSV.
	CRD, Text string
	// Sure says that every version of Kubernetes refuses a new object over it.
	Sure bool
}

// Describe names a bundle, and says so when it is not the one that was asked for.
func (b *Bundle) Describe() string {
	if b.Reason == Dependency {
		return "dependency " + b.Name
	}
	if b.Reason == Running {
		return "the installed " + b.Name
	}
	return "bundle " + b.Name
}

// Content is what the checks need of a bundle's manifests.
type Content struct {
	// CSV is nil when the manifests hold none.
	CSV *operators.ClusterServiceVersion
	// Objects lists every manifest, the CSV and CRDs included.
	Objects []Object
	// CRDs have no schemas. Those of v1beta1 are only in Objects.
	CRDs            []apiextensionsv1.CustomResourceDefinition
	Schemas         map[SchemaKey]Schema `json:"-"`
	ServiceAccounts []corev1.ServiceAccount
	// ConfigMapKeys leaves out the ConfigMaps into which a controller injects more.
	ConfigMapKeys map[string][]string
	// ServingSecrets are those that OpenShift makes for the bundle's Services.
	ServingSecrets []string
	// Roles and Bindings are of both scopes.
	Roles    []RBACRole
	Bindings []Binding
	// Irregular says that a file does not hold exactly one object. The other fields have only what OLM v0 reads of it.
	Irregular bool
	// PackedBytes is the size that counts against UnpackLimit and ReleaseLimit. It is zero for manifests that cannot come near either.
	PackedBytes int
}

// RBACRole is a Role or a ClusterRole.
type RBACRole struct {
	ObjectName
	Rules []rbacv1.PolicyRule
	// Aggregates says that it collects the rules of other ClusterRoles.
	Aggregates bool
}

// Binding is a RoleBinding or a ClusterRoleBinding.
type Binding struct {
	ObjectName
	RoleRef rbacv1.RoleRef
	// Accounts names the service accounts among its subjects.
	Accounts []string
}

// Ships reports whether one of the manifests has that kind and name.
func (c *Content) Ships(kind, name string) bool {
	return slices.ContainsFunc(c.Objects, func(o Object) bool { return o.Kind == kind && o.Name == name })
}

// WritesAccount reports whether the InstallPlan has a step for the service account.
func (c *Content) WritesAccount(name string) bool {
	if c.CSV != nil && name != "default" {
		strategy := &c.CSV.Spec.InstallStrategy.StrategySpec
		grants := func(p operators.StrategyDeploymentPermissions) bool { return p.ServiceAccountName == name }
		if slices.ContainsFunc(strategy.Permissions, grants) || slices.ContainsFunc(strategy.ClusterPermissions, grants) {
			return true
		}
	}
	return c.Ships("ServiceAccount", name)
}

// RulesOf returns all that the bundle lets one of its service accounts do in its own namespace.
func (c *Content) RulesOf(account string) (rules []rbacv1.PolicyRule) {
	strategy := &c.CSV.Spec.InstallStrategy.StrategySpec
	for _, p := range slices.Concat(strategy.Permissions, strategy.ClusterPermissions) {
		if p.ServiceAccountName == account {
			rules = append(rules, p.Rules...)
		}
	}
	for _, binding := range c.Bindings {
		for _, role := range c.Roles {
			if slices.Contains(binding.Accounts, account) && binding.RoleRef.Kind == role.Kind && binding.RoleRef.Name == role.Name {
				rules = append(rules, role.Rules...)
			}
		}
	}
	return rules
}

// Object identifies one manifest.
type Object struct {
	schema.GroupVersionKind
	Name string
}

// CSV returns the best known copy of the bundle's CSV, or nil.
func (b *Bundle) CSV() *operators.ClusterServiceVersion {
	if content, ok := b.Content.Get(); ok {
		return content.CSV
	}
	return b.Listed
}

// TrimCRDs drops, in place, all that only a console shows of a CSV's CRDs.
func TrimCRDs(crds operators.CustomResourceDefinitions) {
	for _, list := range [][]operators.CRDDescription{crds.Owned, crds.Required} {
		for i, crd := range list {
			list[i] = operators.CRDDescription{Name: crd.Name, Version: crd.Version, Kind: crd.Kind}
		}
	}
}
