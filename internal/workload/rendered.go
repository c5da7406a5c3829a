package workload

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"math/big"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/subgate/subgate/internal/facts"
)

// Manifest is one object that OLM v1 applies for a bundle.
type Manifest struct {
	facts.Rendered
	// Rules are those that a role has, or that a binding hands out if the bundle has its role. Role is that of a binding.
	Rules []rbacv1.PolicyRule
	Role  facts.ObjectName
	// ForeignRole says that a binding's role is not in the bundle.
	ForeignRole bool
	// Aggregates says that the role collects the rules of others, so that they are not known.
	Aggregates bool
}

// ClusterScoped reports whether one of the kinds that bundles hold has no namespace.
func ClusterScoped(kind string) bool {
	return strings.HasPrefix(kind, "Console") || slices.Contains([]string{"CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "PriorityClass"}, kind)
}

// Manifests returns all that OLM v1 makes of a bundle for the snapshot's extension. The content must hold a CSV.
func Manifests(s *facts.Snapshot, content *facts.Content) []Manifest {
	r := rendering{namespace: s.Subject.Namespace, manager: s.Manager.Value}
	r.addPermissions(content.CSV, s.WatchedNamespace())
	for _, object := range content.Objects {
		if object.Kind != operators.ClusterServiceVersionKind {
			r.addShipped(content, object)
		}
	}
	for _, deployment := range content.CSV.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
		r.add(appsv1.SchemeGroupVersion.WithKind("Deployment"), r.namespace, deployment.Name)
		if r.manager.Surely(facts.MakesPodsAccounts) {
			r.addAccount(Account(&deployment.Spec.Template.Spec))
		}
	}
	for _, webhook := range content.CSV.Spec.WebhookDefinitions {
		r.addWebhook(&webhook)
	}
	return r.manifests
}

type rendering struct {
	namespace string
	manager   facts.Manager
	manifests []Manifest
}

// add returns the entry for an object, which it makes only once.
func (r *rendering) add(kind schema.GroupVersionKind, namespace, name string) *Manifest {
	object := facts.Rendered{GroupVersionKind: kind, Namespace: namespace, Name: name}
	if at := slices.IndexFunc(r.manifests, func(m Manifest) bool { return m.Rendered == object }); at >= 0 {
		return &r.manifests[at]
	}
	r.manifests = append(r.manifests, Manifest{Rendered: object})
	return &r.manifests[len(r.manifests)-1]
}

func (r *rendering) addAccount(name string) {
	if name != "default" {
		r.add(corev1.SchemeGroupVersion.WithKind("ServiceAccount"), r.namespace, name)
	}
}

// addPermissions makes a role and a binding of each entry. For an operator that watches all namespaces, every one is the cluster's.
func (r *rendering) addPermissions(csv *operators.ClusterServiceVersion, watched string) {
	grant := func(kind, namespace string, p operators.StrategyDeploymentPermissions) {
		account := cmp.Or(p.ServiceAccountName, "default")
		r.addAccount(account)
		encoded, _ := json.Marshal(p) // only Kubernetes' own types
		sum := sha256.Sum224(append(encoded, '\n'))
		name := suffixed(csv.Name+"-"+account, new(big.Int).SetBytes(sum[:]).Text(36))
		r.add(rbacv1.SchemeGroupVersion.WithKind(kind), namespace, name).Rules = p.Rules
		binding := r.add(rbacv1.SchemeGroupVersion.WithKind(kind+"Binding"), namespace, name)
		binding.Rules, binding.Role = p.Rules, facts.ObjectName{Kind: kind, Name: name}
	}
	strategy := &csv.Spec.InstallStrategy.StrategySpec
	for _, p := range strategy.ClusterPermissions {
		grant("ClusterRole", "", p)
	}
	for _, p := range strategy.Permissions {
		if watched != "" {
			grant("Role", watched, p)
			continue
		}
		if !r.manager.Lacks(facts.AddsNamespacesRule) {
			p.Rules = append(slices.Clip(p.Rules), rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"namespaces"}, Verbs: []string{"get", "list", "watch"}})
		}
		grant("ClusterRole", "", p)
	}
}

// suffixed joins two parts of a name as OLM v1 does, which shortens the first.
func suffixed(base, suffix string) string {
	if len(base)+len(suffix) > validation.DNS1123LabelMaxLength {
		base = base[:validation.DNS1123LabelMaxLength-len(suffix)-1]
	}
	return base + "-" + suffix
}

func (r *rendering) addShipped(content *facts.Content, object facts.Object) {
	namespace := r.namespace
	if ClusterScoped(object.Kind) {
		namespace = ""
	}
	m := r.add(object.GroupVersionKind, namespace, object.Name)
	role := facts.ObjectName{Kind: object.Kind, Name: object.Name}
	if at := slices.IndexFunc(content.Bindings, func(b facts.Binding) bool { return b.ObjectName == role }); at >= 0 {
		role = facts.ObjectName{Kind: content.Bindings[at].RoleRef.Kind, Name: content.Bindings[at].RoleRef.Name}
		m.Role, m.ForeignRole = role, true
	}
	if at := slices.IndexFunc(content.Roles, func(shipped facts.RBACRole) bool { return shipped.ObjectName == role }); at >= 0 {
		m.Rules, m.Aggregates, m.ForeignRole = content.Roles[at].Rules, content.Roles[at].Aggregates, false
	}
}

func (r *rendering) addWebhook(webhook *operators.WebhookDescription) {
	if kind, admits := strings.CutSuffix(string(webhook.Type), "AdmissionWebhook"); admits {
		r.add(admissionregistrationv1.SchemeGroupVersion.WithKind(kind+"WebhookConfiguration"), "", strings.TrimSuffix(webhook.GenerateName, "-"))
	}
	service := suffixed(strings.ReplaceAll(webhook.DeploymentName, ".", "-"), "service")
	r.add(corev1.SchemeGroupVersion.WithKind("Service"), r.namespace, service)
	if r.manager.Surely(facts.CertManagerWebhooks) {
		certificate := suffixed(service, "cert")
		r.add(CertManager.WithKind("Issuer"), r.namespace, suffixed(certificate, "selfsigned-issuer"))
		r.add(CertManager.WithKind("Certificate"), r.namespace, certificate)
	}
}

// CertManager is the API with which OLM v1 gets a webhook its certificate outside OpenShift.
var CertManager = schema.GroupVersion{Group: "cert-manager.io", Version: "v1"}
