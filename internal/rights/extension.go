package rights

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// Need says how much of an extension's life the rules must cover.
type Need uint8

const (
	// ToInstall is the least with which the objects are made.
	ToInstall Need = iota
	// ToUpgrade also changes those that exist.
	ToUpgrade
	// ToManage also watches, repairs and removes them.
	ToManage
)

// MissingForExtension returns the rules that the installer account of the snapshot's extension lacks for some manifests.
// A held rule may be limited to the objects' names. A missing one is not, since the names of generated roles change with each version.
func MissingForExtension(s *facts.Snapshot, held facts.Rights, manifests []workload.Manifest, need Need) facts.Rights {
	// Comparing rule by rule would be much of the judgement for a cluster-admin.
	everything := []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"*"}}}
	if admin, _ := rbacvalidation.Covers(held.Cluster, everything); admin {
		return facts.Rights{}
	}
	n := needs{namespace: scope{held: slices.Concat(held.Namespace, held.Cluster)}, cluster: scope{held: held.Cluster}}
	// Each object names the extension as its owner, which OpenShift allows only with this right.
	if finalizers := named(s.Subject.Name, rule("clusterextensions/finalizers."+extensions.Group, "update")); need == ToManage || s.OnOpenShift() {
		n.cluster.missing = n.cluster.lacks(finalizers)
	}
	verbs := [][]string{ToInstall: {"get"}, ToUpgrade: {"get", "patch"}, ToManage: {"get", "patch", "update", "delete"}}[need]
	for _, m := range manifests {
		in := &n.cluster
		if m.Namespace == s.Subject.Namespace {
			in = &n.namespace
		} else if m.Namespace != "" && need < ToManage {
			// The account's rights in the watched namespace are not known.
			continue
		}
		plural, _ := meta.UnsafeGuessKindToResource(m.GroupVersionKind)
		resource := plural.GroupResource().String()
		in.need(resource, "create")
		for _, verb := range verbs {
			if len(in.lacks(named(m.Name, rule(resource, verb)))) > 0 {
				in.need(resource, verb)
			}
		}
		if need == ToManage {
			n.cluster.need(resource, "list", "watch")
		}
		in.handOut(m, resource, need)
	}
	// What the cluster's rules will allow needs no rule of the namespace.
	_, local := rbacvalidation.Covers(n.cluster.missing, n.namespace.missing)
	return facts.Rights{Namespace: compact(local), Cluster: compact(n.cluster.missing)}
}

// handOut adds what RBAC asks of whoever makes a role or a binding.
func (s *scope) handOut(m workload.Manifest, resource string, need Need) {
	if m.Role.Name == "" {
		// Without this, only someone who may do anything can make a role that aggregates.
		if m.Aggregates && len(s.lacks(named(m.Name, rule(resource, "escalate")))) > 0 {
			s.need(resource, "escalate")
		}
		s.grant(resource, "escalate", m.Rules)
		return
	}
	roles := strings.ToLower(m.Role.Kind) + "s." + rbacv1.GroupName
	switch binding := s.lacks(named(m.Role.Name, rule(roles, "bind"))); {
	case len(binding) == 0:
	case !m.ForeignRole && !m.Aggregates:
		s.grant(roles, "bind", m.Rules)
	case need == ToManage:
		// The account may hold that role's rules instead.
		s.missing = append(s.missing, binding...)
	}
}
