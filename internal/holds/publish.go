package holds

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// roleName is the Role of config/webhook/holds.yaml.
const roleName = "subgate-holds"

// Publish lists every stored hold in the Role that the webhooks' match conditions ask the authorizer about.
// With that, the API server sends a held plan to the webhook that fails closed, and so holds it while no replica answers.
func (s *Store) Publish(ctx context.Context) error {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		// The Role is read first, so that a list which another replica has published since makes this write conflict.
		var role rbacv1.Role
		if err := s.Live.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: roleName}, &role); err != nil {
			return err
		}
		var stored corev1.ConfigMapList
		if err := s.Live.List(ctx, &stored, client.InNamespace(s.Namespace)); err != nil {
			return err
		}
		rules := rulesFor(stored.Items)
		if equality.Semantic.DeepEqual(role.Rules, rules) {
			return nil
		}
		role.Rules = rules
		return s.Writer.Update(ctx, &role)
	})
}

// rulesFor names each held CSV as namespace/name, and each namespace that has one as namespace/*.
func rulesFor(stored []corev1.ConfigMap) []rbacv1.PolicyRule {
	var names []string
	for i := range stored {
		if namespace, isHolds := strings.CutPrefix(stored[i].Name, namePrefix); isHolds {
			for _, hold := range holdsIn(&stored[i]) {
				names = append(names, namespace+"/"+hold.Bundle, namespace+"/*")
			}
		}
	}
	// A rule with no names would match every plan.
	if len(names) == 0 {
		return nil
	}
	slices.Sort(names)
	return []rbacv1.PolicyRule{{APIGroups: []string{"subgate.io"}, Resources: []string{"heldupgrades"}, Verbs: []string{"hold"}, ResourceNames: slices.Compact(names)}}
}
