package workload

import (
	"fmt"
	"slices"
	"strings"

	securityv1 "github.com/openshift/api/security/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	psapi "k8s.io/pod-security-admission/api"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/facts"
)

// GrantsSCC reports whether the bundle lets a pod's account use some SecurityContextConstraints, which no review can know before the install.
func GrantsSCC(content *facts.Content, pod *corev1.PodSpec) bool {
	has := func(list []string, value string) bool {
		return slices.Contains(list, value) || slices.Contains(list, "*")
	}
	account := Account(pod)
	// OpenShift has a ClusterRole for each of its own, and cluster-admin may use them all.
	bound := slices.ContainsFunc(content.Bindings, func(b facts.Binding) bool {
		return slices.Contains(b.Accounts, account) && !content.Ships(b.RoleRef.Kind, b.RoleRef.Name) &&
			(strings.HasPrefix(b.RoleRef.Name, "system:openshift:scc:") || b.RoleRef.Name == "cluster-admin")
	})
	return bound || slices.ContainsFunc(content.RulesOf(account), func(rule rbacv1.PolicyRule) bool {
		// The API server also asks about the core group, where SCCs once were.
		return has(rule.Verbs, "use") && has(rule.Resources, "securitycontextconstraints") && (has(rule.APIGroups, securityv1.GroupName) || has(rule.APIGroups, ""))
	})
}

// BeyondRestricted names what a pod asks for that OpenShift's default SCC, restricted-v2, may refuse. Whether it allows an id depends on the namespace.
func BeyondRestricted(template *corev1.PodTemplateSpec) []string {
	asks := Violations(template, psapi.LevelVersion{Level: psapi.LevelBaseline, Version: psapi.LatestVersion()}).ForbiddenReasons
	ofPod := ptr.Deref(template.Spec.SecurityContext, corev1.PodSecurityContext{})
	fixed := func(field string, id *int64) {
		if id != nil {
			asks = append(asks, fmt.Sprint(field, " ", *id))
		}
	}
	fixed("runAsUser", ofPod.RunAsUser)
	fixed("fsGroup", ofPod.FSGroup)
	for _, c := range Containers(&template.Spec, nil) {
		own := ptr.Deref(c.SecurityContext, corev1.SecurityContext{})
		fixed("runAsUser", own.RunAsUser)
		if ptr.Deref(own.AllowPrivilegeEscalation, false) {
			asks = append(asks, "allowPrivilegeEscalation")
		}
		for _, capability := range ptr.Deref(own.Capabilities, corev1.Capabilities{}).Add {
			if capability != "NET_BIND_SERVICE" {
				asks = append(asks, "capability "+string(capability))
			}
		}
	}
	slices.Sort(asks)
	return slices.Compact(asks)
}

// SkipsSCCs reports whether OpenShift admits a namespace's pods without any, as it does for those that must run before SCCs exist.
func SkipsSCCs(namespace string, labels map[string]string) bool {
	level := labels["openshift.io/run-level"]
	return level == "0" || level == "1" || slices.Contains([]string{"default", "kube-system", "kube-public", "openshift", "openshift-infra", "openshift-node"}, namespace)
}
