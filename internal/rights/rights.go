// Package rights works out what a service account must be allowed, for OLM to install a bundle as that account. It does no I/O.
package rights

import (
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// Options widen or shorten the list of rules.
type Options struct {
	// Repeat adds what OLM needs to take a step again, as it does on an upgrade, and after a failure or a conflict of its own. The object exists by then.
	Repeat bool
	// Escalate lets the right to grant anything stand in for each rule that the bundle grants.
	Escalate bool
	// GuardsOwners says that changing an object's owners takes the right to delete it, as it does on OpenShift.
	GuardsOwners bool
	// Applies says that OLM is known to have facts.AppliesServices.
	Applies bool
}

// Missing returns the rules that the account lacks, scope by scope.
func Missing(held facts.Rights, b *facts.Bundle, options Options) facts.Rights {
	n := needs{
		namespace:  scope{held: slices.Concat(held.Namespace, held.Cluster), Options: options},
		kubeSystem: scope{held: slices.Concat(held.KubeSystem, held.Cluster), Options: options},
		cluster:    scope{held: held.Cluster, Options: options},
	}
	// Outside its own namespace, a CSV marks what it owns with labels.
	n.kubeSystem.GuardsOwners, n.cluster.GuardsOwners = false, false
	n.forCSV(b)
	n.forManifests(b.Content.Value)
	return facts.Rights{Namespace: compact(n.namespace.missing), KubeSystem: compact(n.kubeSystem.missing), Cluster: compact(n.cluster.missing)}
}

type needs struct{ namespace, kubeSystem, cluster scope }

type scope struct {
	held, missing []rbacv1.PolicyRule
	Options
}

func (s *scope) lacks(rules ...rbacv1.PolicyRule) []rbacv1.PolicyRule {
	_, uncovered := rbacvalidation.Covers(s.held, rules)
	return uncovered
}

// rule takes a resource as "deployments.apps".
func rule(resource string, verbs ...string) rbacv1.PolicyRule {
	parsed := schema.ParseGroupResource(resource)
	return rbacv1.PolicyRule{APIGroups: []string{parsed.Group}, Resources: []string{parsed.Resource}, Verbs: verbs}
}

func (s *scope) need(resource string, verbs ...string) {
	s.missing = append(s.missing, s.lacks(rule(resource, verbs...))...)
}

// patched are the resources that OLM patches if they exist. It updates the others.
var patched = []string{"serviceaccounts", "services", "secrets", "configmaps", apiServices, roles, roleBindings, clusterRoles, clusterRoleBindings}

// ensure adds what it takes to make an object, or to overwrite one that exists.
func (s *scope) ensure(resource string, exists bool) {
	s.need(resource, "create")
	switch {
	case !exists && !s.Repeat:
		return
	case slices.Contains(patched, resource):
		s.need(resource, "get", "patch")
	default:
		s.need(resource, "get", "update")
	}
	if s.GuardsOwners && s.Repeat {
		s.need(resource, "delete")
	}
}

// Past this many combinations of verb and resource, comparing them one by one would take too long.
const maxCombinations = 20_000

// grant adds what it takes to hand out rules: either the verb, which is escalate or bind, or the rules themselves.
func (s *scope) grant(roles, verb string, rules []rbacv1.PolicyRule) {
	if len(s.lacks(rule(roles, verb))) == 0 {
		return
	}
	combinations := 0
	for _, r := range rules {
		combinations += len(r.Verbs) * (len(r.APIGroups)*len(r.Resources)*max(len(r.ResourceNames), 1) + len(r.NonResourceURLs))
	}
	if combinations > maxCombinations {
		s.need(roles, verb)
	} else if lacking := s.lacks(rules...); s.Escalate && len(lacking) > 0 {
		s.need(roles, verb)
	} else {
		s.missing = append(s.missing, lacking...)
	}
}

const (
	apiServices         = "apiservices.apiregistration.k8s.io"
	roles               = "roles." + rbacv1.GroupName
	roleBindings        = "rolebindings." + rbacv1.GroupName
	clusterRoles        = "clusterroles." + rbacv1.GroupName
	clusterRoleBindings = "clusterrolebindings." + rbacv1.GroupName
)

func (n *needs) forCSV(b *facts.Bundle) {
	csv := b.CSV()
	strategy := &csv.Spec.InstallStrategy.StrategySpec
	n.namespace.need("clusterserviceversions.operators.coreos.com", "create")
	if b.Reason == facts.Dependency {
		n.namespace.need("subscriptions.operators.coreos.com", "create")
	}
	for _, account := range Accounts(csv) {
		// Once there is a plan, the account may be that plan's own work.
		n.namespace.ensure("serviceaccounts", b.Installed != nil || (!b.Unpacked && b.Found(account).State == facts.Present))
	}
	forPermissions(&n.namespace, strategy.Permissions, roles, roleBindings)
	forPermissions(&n.cluster, strategy.ClusterPermissions, clusterRoles, clusterRoleBindings)
	for i := range b.Workloads {
		name := b.Workloads[i].Name
		n.namespace.need("deployments.apps", "get")
		n.namespace.ensure("deployments.apps", b.Found(facts.ObjectName{Kind: "Deployment", Name: name}).State == facts.Present)
		if secret := workload.CertificateSecret(csv, name); secret != "" {
			n.forCertificate(secret)
		}
	}
	n.forWebhooks(csv)
	n.forAPIServices(csv)
}

// Accounts returns the service accounts that OLM makes for a CSV's permissions.
func Accounts(csv *operators.ClusterServiceVersion) (accounts []facts.ObjectName) {
	strategy := &csv.Spec.InstallStrategy.StrategySpec
	for _, p := range slices.Concat(strategy.Permissions, strategy.ClusterPermissions) {
		if p.ServiceAccountName != "default" {
			accounts = append(accounts, facts.ObjectName{Kind: "ServiceAccount", Name: p.ServiceAccountName})
		}
	}
	return accounts
}

func forPermissions(s *scope, permissions []operators.StrategyDeploymentPermissions, roles, bindings string) {
	for _, p := range permissions {
		s.ensure(roles, false)
		s.ensure(bindings, false)
		s.grant(roles, "escalate", p.Rules)
		s.grant(roles, "bind", p.Rules)
	}
}

func (n *needs) scopeOf(kind string) *scope {
	if workload.ClusterScoped(kind) {
		return &n.cluster
	}
	return &n.namespace
}

func (n *needs) forManifests(content *facts.Content) {
	for _, object := range content.Objects {
		// OLM creates CRDs with its own rights.
		if object.Kind != "CustomResourceDefinition" && object.Kind != operators.ClusterServiceVersionKind {
			plural, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind)
			n.scopeOf(object.Kind).ensure(plural.GroupResource().String(), false)
		}
	}
	for _, role := range content.Roles {
		resource := strings.ToLower(role.Kind) + "s." + rbacv1.GroupName
		n.scopeOf(role.Kind).grant(resource, "escalate", role.Rules)
		for _, binding := range content.Bindings {
			if binding.RoleRef.Kind == role.Kind && binding.RoleRef.Name == role.Name {
				n.scopeOf(binding.Kind).grant(resource, "bind", role.Rules)
			}
		}
	}
}
