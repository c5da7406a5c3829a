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

// Accounts adds up the RBAC rules of service accounts. Few groups name one, so bindings are read on demand and not watched.
type Accounts struct {
	live  client.Reader
	found *memo.Cache[types.NamespacedName, facts.Rights]
}

// NewAccounts reads from live.
func NewAccounts(live client.Reader, work *memo.Group) *Accounts {
	return &Accounts{live, memo.NewCache[types.NamespacedName, facts.Rights]("rights", work, 2<<20)}
}

// Rights returns what the account may do in its own namespace, in kube-system and in the cluster, as read no earlier than since.
func (a *Accounts) Rights(ctx context.Context, account types.NamespacedName, since time.Time) (facts.Rights, error) {
	return a.found.Get(ctx, account, since, func(ctx context.Context) memo.Answer[facts.Rights] {
		rights, err := a.read(ctx, account)
		return memo.Answer[facts.Rights]{Value: rights, Err: err, TTL: objectTTL, Bytes: 256 * len(rights.All())}
	})
}

func (a *Accounts) read(ctx context.Context, account types.NamespacedName) (rights facts.Rights, err error) {
	var local, system rbacv1.RoleBindingList
	var global rbacv1.ClusterRoleBindingList
	err = cmp.Or(a.live.List(ctx, &local, client.InNamespace(account.Namespace)), a.live.List(ctx, &system, client.InNamespace(metav1.NamespaceSystem)), a.live.List(ctx, &global))
	add := func(to *[]rbacv1.PolicyRule, namespace string, subjects []rbacv1.Subject, role rbacv1.RoleRef) {
		if err == nil && slices.ContainsFunc(subjects, func(s rbacv1.Subject) bool { return includes(s, namespace, account) }) {
			var rules []rbacv1.PolicyRule
			rules, err = a.rulesOf(ctx, namespace, role)
			*to = append(*to, rules...)
		}
	}
	for i := range local.Items {
		add(&rights.Namespace, account.Namespace, local.Items[i].Subjects, local.Items[i].RoleRef)
	}
	for i := range system.Items {
		add(&rights.KubeSystem, metav1.NamespaceSystem, system.Items[i].Subjects, system.Items[i].RoleRef)
	}
	for i := range global.Items {
		add(&rights.Cluster, "", global.Items[i].Subjects, global.Items[i].RoleRef)
	}
	return rights, err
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
func (a *Accounts) rulesOf(ctx context.Context, namespace string, ref rbacv1.RoleRef) ([]rbacv1.PolicyRule, error) {
	if ref.Kind == "Role" {
		var role rbacv1.Role
		err := a.live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &role)
		return role.Rules, client.IgnoreNotFound(err)
	}
	var role rbacv1.ClusterRole
	err := a.live.Get(ctx, client.ObjectKey{Name: ref.Name}, &role)
	return role.Rules, client.IgnoreNotFound(err)
}
