package review

import (
	"context"
	"fmt"
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/report"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// Threshold is the mildest class that fails a run, in lower case, or "never".
type Threshold string

// Thresholds lists the valid values, the default first.
var Thresholds = []string{"broken", "waiting", "unverified", "advisory", "never"}

func (t Threshold) reachedBy(class checks.Class) bool {
	return t != "never" && slices.Index(Thresholds, strings.ToLower(string(class))) <= slices.Index(Thresholds, string(t))
}

const allow, warn, deny = "allow", "warn", "deny"

// The field of the spec to look at first for a code.
var fieldOf = map[checks.Code]string{
	checks.CatalogNotFound: "source", checks.CatalogStarting: "source", checks.CatalogUnhealthy: "source",
	checks.CatalogNotVisible: "sourceNamespace", checks.PackageNotFound: "name", checks.ChannelNotFound: "channel",
	checks.StartingCSVNotFound: "startingCSV", checks.NoMatchingNode: "config",
}

// decide applies the GatePolicy and --fail-on. The mode matters only when it is off: a check is asked for in order to fail.
func (r *Review) decide(ctx context.Context, s subject, result *report.Result, findings []checks.Finding) {
	bypass := s.sub.Annotations[v1alpha1.BypassAnnotation]
	decision := r.policy.Decide(policy.Request{Mode: v1alpha1.ModeEnforce, Bypass: bypass}, findings)
	result.Verdict = checks.Verdict(decision.Findings)
	switch {
	case len(decision.Deny) > 0:
		result.Enforce = deny
	case len(decision.Warn) > 0:
		result.Enforce = warn
	default:
		result.Enforce = allow
	}

	waiver := r.waiver(ctx, s)
	for _, f := range decision.Findings {
		action := r.policy.Spec().Actions[string(f.Code)]
		fails := r.FailOn.reachedBy(f.Class) || action == v1alpha1.ActionDeny && f.Class != checks.Unverified && r.FailOn != "never"
		switch {
		case r.NoWaivers:
		case fails && waiver != "":
			fails, result.Waiver = false, waiver
		case fails && action == v1alpha1.ActionWarn:
			fails, result.Waiver = false, fmt.Sprintf("the GatePolicy only warns about %s", f.Code)
		}
		result.Findings = append(result.Findings, report.Finding{Finding: f, Line: s.source.Field(fieldOf[f.Code]).Line, Fails: fails})
		result.Failed = result.Failed || fails
	}
	if result.Failed {
		result.Waiver = ""
	}
}

// waiver says why no finding may fail this Subscription, if that is so.
func (r *Review) waiver(ctx context.Context, s subject) string {
	// With --catalog the question is how today's Subscriptions fare against other content.
	if s.unchanged && len(r.given) == 0 && r.pastFirstInstall(ctx, s.sub) {
		return "it is installed, and the manifests do not change it"
	}
	if reason := strings.TrimSpace(s.sub.Annotations[v1alpha1.BypassAnnotation]); reason != "" && !r.policy.Spec().ForbidBypass {
		return fmt.Sprintf("it has the annotation %s: %s", v1alpha1.BypassAnnotation, reason)
	}
	var namespace corev1.Namespace
	// Labels that cannot be read leave the cluster's mode.
	_ = r.view.Get(ctx, client.ObjectKey{Name: s.sub.Namespace}, &namespace)
	if r.policy.Mode(namespace.Labels) == v1alpha1.ModeOff {
		return "the gate's mode is off for its namespace"
	}
	return ""
}

// pastFirstInstall also holds for an operator that is being upgraded or is down just now, which the sync may be meant to repair.
func (r *Review) pastFirstInstall(ctx context.Context, sub *operators.Subscription) bool {
	if sub.Status.InstalledCSV == "" {
		return false
	}
	var csv operators.ClusterServiceVersion
	if r.view.Get(ctx, client.ObjectKey{Namespace: sub.Namespace, Name: sub.Status.InstalledCSV}, &csv) != nil || csv.Status.Phase == operators.CSVPhaseSucceeded {
		return true
	}
	succeeded := func(c operators.ClusterServiceVersionCondition) bool { return c.Phase == operators.CSVPhaseSucceeded }
	replaced := client.ObjectKey{Namespace: sub.Namespace, Name: csv.Spec.Replaces}
	return slices.ContainsFunc(csv.Status.Conditions, succeeded) || replaced.Name != "" && r.view.Get(ctx, replaced, &operators.ClusterServiceVersion{}) == nil
}
