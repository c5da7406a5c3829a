package rights

import (
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	rbacv1 "k8s.io/api/rbac/v1"
)

func named(name string, r rbacv1.PolicyRule) rbacv1.PolicyRule {
	r.ResourceNames = []string{name}
	return r
}

// forCertificate covers the objects that OLM makes around the certificate of a webhook or an API.
func (n *needs) forCertificate(secret string) {
	n.namespace.apply("services")
	if n.namespace.Repeat && (n.namespace.GuardsOwners || !n.namespace.Applies) {
		n.namespace.need("services", "delete")
	}
	for _, resource := range []string{"secrets", roles, roleBindings} {
		n.namespace.ensure(resource, false)
	}
	// With Repeat, the right to get every Secret is listed already.
	if !n.namespace.Repeat {
		reading := []rbacv1.PolicyRule{named(secret, rule("secrets", "get"))}
		n.namespace.grant(roles, "escalate", reading)
		n.namespace.grant(roles, "bind", reading)
	}

	n.cluster.apply(clusterRoleBindings)
	n.cluster.bind(clusterRoles, "system:auth-delegator", rule("tokenreviews.authentication.k8s.io", "create"), rule("subjectaccessreviews.authorization.k8s.io", "create"))
	n.kubeSystem.apply(roleBindings)
	n.kubeSystem.bind(roles, "extension-apiserver-authentication-reader", named("extension-apiserver-authentication", rule("configmaps", "get", "list", "watch")))
}

// apply adds what it takes to write an object that newer OLMs write by server-side apply.
func (s *scope) apply(resource string) {
	if s.Applies {
		s.need(resource, "create", "patch")
	} else {
		s.ensure(resource, false)
	}
}

// bind adds the right to bind one of Kubernetes' own roles, unless the account holds that role's rules.
func (s *scope) bind(roles, name string, rules ...rbacv1.PolicyRule) {
	if len(s.lacks(rules...)) > 0 {
		s.missing = append(s.missing, s.lacks(named(name, rule(roles, "bind")))...)
	}
}

var webhookConfigurations = map[operators.WebhookAdmissionType]string{
	operators.ValidatingAdmissionWebhook: "validatingwebhookconfigurations.admissionregistration.k8s.io",
	operators.MutatingAdmissionWebhook:   "mutatingwebhookconfigurations.admissionregistration.k8s.io",
}

func (n *needs) forWebhooks(csv *operators.ClusterServiceVersion) {
	for _, webhook := range csv.Spec.WebhookDefinitions {
		switch resource, admits := webhookConfigurations[webhook.Type]; {
		case !admits:
			n.cluster.need("customresourcedefinitions.apiextensions.k8s.io", "get", "update")
		case n.cluster.Repeat:
			n.cluster.need(resource, "list", "create", "update")
		default:
			n.cluster.need(resource, "list", "create")
		}
	}
}

func (n *needs) forAPIServices(csv *operators.ClusterServiceVersion) {
	if len(csv.Spec.APIServiceDefinitions.Owned) == 0 {
		return
	}
	n.cluster.ensure(apiServices, false)
	// OLM then looks for the objects that its early versions made under other names.
	for _, resource := range []string{"services", "secrets", roles, roleBindings} {
		n.namespace.need(resource, "get")
	}
	n.cluster.need(clusterRoleBindings, "get")
	n.kubeSystem.need(roleBindings, "get")
}
