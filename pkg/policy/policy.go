// Package policy picks the action: findings and a mode go in, a decision comes out. It does no I/O.
package policy

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/codes"
)

// Policy is a validated GatePolicy with its defaults filled in. It never changes.
type Policy struct {
	spec                                           v1alpha1.GatePolicySpec
	exemptNamespaces, exemptUsers, exemptPackages  patterns
	gitOps, restore, olm, operatorPolicy, platform patterns
}

var modesFromMildest = []v1alpha1.Mode{v1alpha1.ModeOff, v1alpha1.ModeAudit, v1alpha1.ModeWarn, v1alpha1.ModeEnforce, v1alpha1.ModeStrict}

func rank(mode v1alpha1.Mode) int { return slices.Index(modesFromMildest, mode) }

var defaultUsers = v1alpha1.Users{
	GitOps: []string{
		"system:serviceaccount:flux-system:kustomize-controller",
		"system:serviceaccount:flux-system:helm-controller",
	},
	Restore: []string{
		"system:serviceaccount:velero:velero",
		"system:serviceaccount:velero:velero-server",
		"system:serviceaccount:openshift-adp:velero",
	},
	OperatorPolicy: []string{
		"system:serviceaccount:open-cluster-management-agent-addon:config-policy-controller-sa",
		"system:serviceaccount:open-cluster-management-agent-addon:config-policy-controller",
	},
	Platform: []string{
		"system:serviceaccount:openshift-marketplace:marketplace-operator",
		"system:serviceaccount:openshift-cluster-version:*",
		"system:hosted-cluster-config",
	},
	OLM: []string{
		"system:serviceaccount:olm:olm-operator-serviceaccount",
		"system:serviceaccount:operator-lifecycle-manager:olm-operator-serviceaccount",
		"system:serviceaccount:openshift-operator-lifecycle-manager:olm-operator-serviceaccount",
	},
}

// Default returns the policy of a cluster with no GatePolicy.
func Default() *Policy { return compile(v1alpha1.GatePolicySpec{}) }

// New fills in the defaults of a spec. It leaves out each mode and action that is not valid, and the error names those.
func New(spec v1alpha1.GatePolicySpec) (*Policy, error) {
	spec = *spec.DeepCopy()
	var errs []error
	for _, mode := range []*v1alpha1.Mode{&spec.Mode, &spec.MinimumMode} {
		if *mode != "" && rank(*mode) < 0 {
			errs = append(errs, fmt.Errorf("mode %q is not one of %v", *mode, modesFromMildest))
			*mode = ""
		}
	}
	for _, code := range slices.Sorted(maps.Keys(spec.Actions)) {
		switch action := spec.Actions[code]; {
		case codes.Of(code).Code == "":
			errs = append(errs, fmt.Errorf("spec.actions: %q is not a finding code", code))
		case action != v1alpha1.ActionIgnore && action != v1alpha1.ActionWarn && action != v1alpha1.ActionDeny:
			errs = append(errs, fmt.Errorf("spec.actions.%s: %q is not Ignore, Warn or Deny", code, action))
		default:
			continue
		}
		delete(spec.Actions, code)
	}
	return compile(spec), utilerrors.NewAggregate(errs)
}

// The longest budgets, which are also the defaults. They leave time to answer within a webhook's 10 seconds.
const (
	maxCheckBudget = 8 * time.Second
	maxCatalogWait = 5 * time.Second
)

// atMost returns the budget, or the limit in place of one that is unset or longer.
func atMost(limit time.Duration, budget *metav1.Duration) *metav1.Duration {
	if budget == nil || budget.Duration > limit {
		return &metav1.Duration{Duration: limit}
	}
	return budget
}

func compile(spec v1alpha1.GatePolicySpec) *Policy {
	spec.Mode = cmp.Or(spec.Mode, v1alpha1.ModeWarn)
	spec.Budgets.Check = atMost(maxCheckBudget, spec.Budgets.Check)
	spec.Budgets.CatalogWait = atMost(maxCatalogWait, spec.Budgets.CatalogWait)
	spec.Budgets.CatalogGracePeriod = cmp.Or(spec.Budgets.CatalogGracePeriod, &metav1.Duration{Duration: 3 * time.Minute})
	if spec.AlsoEnforce == nil {
		spec.AlsoEnforce = []v1alpha1.EnforcedKind{v1alpha1.InstallPlans}
	}
	users := func(set, fallback []string) patterns {
		if set == nil {
			return newPatterns(fallback)
		}
		return newPatterns(set)
	}
	return &Policy{
		spec:             spec,
		exemptNamespaces: newPatterns(spec.Exemptions.Namespaces),
		exemptUsers:      newPatterns(spec.Exemptions.Users),
		exemptPackages:   newPatterns(spec.Exemptions.Packages),
		gitOps:           users(spec.Users.GitOps, defaultUsers.GitOps),
		restore:          users(spec.Users.Restore, defaultUsers.Restore),
		operatorPolicy:   users(spec.Users.OperatorPolicy, defaultUsers.OperatorPolicy),
		platform:         users(spec.Users.Platform, defaultUsers.Platform),
		olm:              users(spec.Users.OLM, defaultUsers.OLM),
	}
}

// Spec returns the spec, with the mode and every budget set. The caller must not change it.
func (p *Policy) Spec() *v1alpha1.GatePolicySpec { return &p.spec }

// Mode returns the mode of a namespace with these labels, never below the floor. A label that names no mode is ignored.
func (p *Policy) Mode(namespaceLabels map[string]string) v1alpha1.Mode {
	mode := v1alpha1.Mode(namespaceLabels[v1alpha1.ModeLabel])
	if rank(mode) < 0 {
		mode = p.spec.Mode
	}
	if rank(mode) < rank(p.spec.MinimumMode) {
		return p.spec.MinimumMode
	}
	return mode
}

// Exempts reports whether the gate leaves such a Subscription unjudged. An empty user matches no exemption.
func (p *Policy) Exempts(namespace, user, pkg string) bool {
	return p.exemptNamespaces.match(namespace) || p.exemptUsers.match(user) || p.exemptPackages.match(pkg)
}

// AdoptsCSVs reports whether the user is the controller of OperatorPolicies, which takes over a CSV that has no Subscription.
func (p *Policy) AdoptsCSVs(user string) bool { return p.operatorPolicy.match(user) }

// patterns are names in which * matches any run of characters.
type patterns []*regexp.Regexp

func newPatterns(globs []string) patterns {
	compiled := make(patterns, len(globs))
	for i, glob := range globs {
		quoted := regexp.QuoteMeta(strings.ToValidUTF8(glob, "?"))
		compiled[i] = regexp.MustCompile("^" + strings.ReplaceAll(quoted, `\*`, ".*") + "$")
	}
	return compiled
}

func (p patterns) match(name string) bool {
	return name != "" && slices.ContainsFunc(p, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

// IsMode reports whether name is one of the modes.
func IsMode(name string) bool { return rank(v1alpha1.Mode(name)) >= 0 }
