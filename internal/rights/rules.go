package rights

import (
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// compact joins rules of one verb and one resource each: first the verbs of a resource, then the resources that have the same verbs.
func compact(rules []rbacv1.PolicyRule) []rbacv1.PolicyRule {
	verbs := func(r *rbacv1.PolicyRule) *[]string { return &r.Verbs }
	resources := func(r *rbacv1.PolicyRule) *[]string { return &r.Resources }
	return join(join(rules, verbs), resources)
}

// join merges the rules that differ in one list only.
func join(rules []rbacv1.PolicyRule, list func(*rbacv1.PolicyRule) *[]string) (joined []rbacv1.PolicyRule) {
	places := map[string]int{}
	for _, rule := range rules {
		values := *list(&rule)
		*list(&rule) = nil
		key := rule.String()
		if _, seen := places[key]; !seen {
			places[key], joined = len(joined), append(joined, rule)
		}
		merged := list(&joined[places[key]])
		*merged = sets.List(sets.New(*merged...).Insert(values...))
	}
	return joined
}

// Summary words rules as "create/get deployments".
func Summary(rules []rbacv1.PolicyRule) (lines []string) {
	for _, rule := range rules {
		lines = append(lines, strings.Join(rule.Verbs, "/")+" "+strings.Join(slices.Concat(rule.Resources, rule.NonResourceURLs), "/"))
	}
	return lines
}
