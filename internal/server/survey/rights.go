package survey

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"fmt"
	"maps"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	k8syaml "k8s.io/apimachinery/pkg/util/yaml"
	rbacvalidation "k8s.io/component-helpers/auth/rbac/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olmv0"
	"github.com/subgate/subgate/internal/status"
	"github.com/subgate/subgate/internal/text"
)

// The install's own files say what the gate needs.
//
//go:generate cp ../../../config/webhook/rbac.yaml ../../../config/webhook/rbac-catalog.yaml roles
//go:generate cp ../../../config/overlays/openshift/rbac.yaml roles/rbac-openshift.yaml
//go:generate cp ../../../config/components/pull-secrets/rbac.yaml roles/rbac-pull-secrets.yaml
//go:embed roles
var roleFiles embed.FS

const reinstall = "apply this version's manifests or chart again"

func (s *Surveyor) rights(ctx context.Context, found olmv0.Survey) (items []status.Item) {
	const topic = "Rights"
	fixes := map[string]string{
		"rbac.yaml":              reinstall,
		"rbac-catalog.yaml":      reinstall + ", with the catalog namespace set to " + found.GlobalNamespace.Value,
		"rbac-pull-secrets.yaml": "to check private images of namespaces' own catalogs and operators, install the pull-secrets component",
	}
	if found.GlobalNamespace.State != facts.Present {
		delete(fixes, "rbac-catalog.yaml")
	}
	if found.Release.Value.OpenShift {
		fixes["rbac-openshift.yaml"] = "install with the openshift overlay, or the chart's openshift=true"
	}
	moved := map[string]string{"": metav1.NamespaceDefault, "subgate-system": s.Namespace, "olm": found.GlobalNamespace.Value}
	for _, file := range slices.Sorted(maps.Keys(fixes)) {
		for _, role := range rolesIn(file) {
			lacking, err := s.lacking(ctx, cmp.Or(moved[role.Namespace], role.Namespace), role.Rules)
			if err != nil {
				return append(items, status.Item{Topic: topic, State: status.Blind, Summary: "cannot be reviewed: " + err.Error(), Fix: "try again"})
			}
			if len(lacking) > 0 {
				summary := fmt.Sprintf("may not %s (%s %s)", text.List(lacking, 6), role.Kind, role.Name)
				items = append(items, status.Item{Topic: topic, State: status.Blind, Summary: summary, Fix: fixes[file]})
			}
		}
	}
	// Its rules are collected on the cluster, so only the binding can be looked for.
	if err := s.Cache.Get(ctx, client.ObjectKey{Name: "subgate-custom-resources"}, &rbacv1.ClusterRoleBinding{}); apierrors.IsNotFound(err) {
		items = append(items, status.Item{
			Topic: topic, State: status.Blind, Summary: "may not list operators' custom resources", Fix: "to check them against an upgrade's schema, install without turning that off",
		})
	}
	if len(items) == 0 {
		return []status.Item{{Topic: topic, State: status.OK, Summary: "none is lacking"}}
	}
	return items
}

// rolesIn also returns the file's ClusterRoles, which have the same fields.
func rolesIn(file string) (roles []rbacv1.Role) {
	content, _ := roleFiles.ReadFile("roles/" + file) // a test sees each file's rules
	for decoder := k8syaml.NewYAMLToJSONDecoder(bytes.NewReader(content)); ; {
		var role rbacv1.Role
		if decoder.Decode(&role) != nil {
			return roles
		}
		if len(role.Rules) > 0 {
			roles = append(roles, role)
		}
	}
}

func (s *Surveyor) lacking(ctx context.Context, namespace string, needed []rbacv1.PolicyRule) (lacking []string, err error) {
	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: namespace}}
	if err := s.Reviews.Create(ctx, review); err != nil {
		return nil, err
	}
	var held []rbacv1.PolicyRule
	for _, r := range review.Status.ResourceRules {
		held = append(held, rbacv1.PolicyRule{Verbs: r.Verbs, APIGroups: r.APIGroups, Resources: r.Resources, ResourceNames: r.ResourceNames})
	}
	// Each of these has one verb and one resource.
	_, uncovered := rbacvalidation.Covers(held, needed)
	for _, r := range uncovered {
		lacking = append(lacking, r.Verbs[0]+" "+r.Resources[0])
	}
	return lacking, nil
}
