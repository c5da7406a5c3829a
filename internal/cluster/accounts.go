package cluster

import (
	"cmp"
	"context"
	"slices"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
)

// Accounts adds up the RBAC rules of service accounts. Few installs name one, so bindings are read on demand and not watched.
type Accounts struct {
	live client.Reader
	// Both are by namespace, which is empty for the cluster's. All accounts share them.
	bindings *memo.Cache[string, []binding]
	rules    *memo.Cache[types.NamespacedName, []rbacv1.PolicyRule]
}

type binding struct {
	subjects []rbacv1.Subject
	role     rbacv1.RoleRef
}

// NewAccounts reads from live.
func NewAccounts(live client.Reader, work *memo.Group) *Accounts {
	return &Accounts{live, memo.NewCache[string, []binding]("bindings", work, 2<<20), memo.NewCache[types.NamespacedName, []rbacv1.PolicyRule]("rights", work, 2<<20)}
}

// Rights returns what the account may do in its own namespace, in kube-system and in the cluster, as read no earlier than since.
func (a *Accounts) Rights(ctx context.Context, account types.NamespacedName, since time.Time) (rights facts.Rights, err error) {
	in := func(namespace string) (all []rbacv1.PolicyRule) {
		var bindings []binding
		if err == nil {
			bindings, err = a.bindingsIn(ctx, namespace, since)
		}
		for _, b := range bindings {
			if err == nil && slices.ContainsFunc(b.subjects, func(s rbacv1.Subject) bool { return includes(s, namespace, account) }) {
				var rules []rbacv1.PolicyRule
				rules, err = a.rulesOf(ctx, namespace, b.role, since)
				all = append(all, rules...)
			}
		}
		return all
	}
	rights = facts.Rights{Namespace: in(account.Namespace), KubeSystem: in(metav1.NamespaceSystem), Cluster: in("")}
	return rights, err
}

func (a *Accounts) bindingsIn(ctx context.Context, namespace string, since time.Time) ([]binding, error) {
	return a.bindings.Get(ctx, namespace, since, func(ctx context.Context) (answer memo.Answer[[]binding]) {
		var local rbacv1.RoleBindingList
		var global rbacv1.ClusterRoleBindingList
		if namespace == "" {
			answer.Err = a.live.List(ctx, &global)
		} else {
			answer.Err = a.live.List(ctx, &local, client.InNamespace(namespace))
		}
		for i := range local.Items {
			answer.Value = append(answer.Value, binding{local.Items[i].Subjects, local.Items[i].RoleRef})
		}
		for i := range global.Items {
			answer.Value = append(answer.Value, binding{global.Items[i].Subjects, global.Items[i].RoleRef})
		}
		answer.TTL, answer.Bytes = objectTTL, 320*len(answer.Value)
		return answer
	})
}

func includes(subject rbacv1.Subject, bindingNamespace string, account types.NamespacedName) bool {
	switch subject.Kind {
	case rbacv1.UserKind:
		return subject.Name == serviceaccount.MakeUsername(account.Namespace, account.Name)
	case rbacv1.GroupKind:
		return subject.Name == "system:authenticated" || slices.Contains(serviceaccount.MakeGroupNames(account.Namespace), subject.Name)
	}
	// Only a RoleBinding may leave out the namespace, and then means its own.
	return subject.Name == account.Name && cmp.Or(subject.Namespace, bindingNamespace) == account.Namespace
}

// rulesOf returns none for a role that does not exist, as the authorizer does.
func (a *Accounts) rulesOf(ctx context.Context, namespace string, ref rbacv1.RoleRef, since time.Time) ([]rbacv1.PolicyRule, error) {
	key := types.NamespacedName{Name: ref.Name}
	if ref.Kind == "Role" {
		key.Namespace = namespace
	}
	return a.rules.Get(ctx, key, since, func(ctx context.Context) memo.Answer[[]rbacv1.PolicyRule] {
		var local rbacv1.Role
		var global rbacv1.ClusterRole
		var role client.Object = &global
		if key.Namespace != "" {
			role = &local
		}
		err := client.IgnoreNotFound(a.live.Get(ctx, key, role))
		rules := slices.Concat(local.Rules, global.Rules)
		return memo.Answer[[]rbacv1.PolicyRule]{Value: rules, Err: err, TTL: objectTTL, Bytes: 256 * len(rules)}
	})
}
