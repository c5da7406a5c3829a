package runner

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// Threshold is the mildest class that fails a run, in lower case, or "never".
type Threshold string

// Thresholds lists the valid values, the default first.
var Thresholds = []string{"broken", "waiting", "unverified", "advisory", "never"}

// class must not be asked of "never".
func (t Threshold) class() checks.Class {
	return checks.Class(strings.ToUpper(string(t[:1])) + string(t[1:]))
}

// ReachedBy reports whether a finding of that class fails.
func (t Threshold) ReachedBy(class checks.Class) bool {
	return t != "never" && class.AtLeast(t.class())
}

const allow, warn, deny = "allow", "warn", "deny"

// decide applies the GatePolicy and --fail-on. The mode matters only when it is off: a check is asked for in order to fail.
func (r *Runner) decide(ctx context.Context, s subject, result *report.Result, findings []checks.Finding) {
	bypass := s.object.GetAnnotations()[v1alpha1.BypassAnnotation]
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

	bypassed, off, oldFault := r.bypassWaiver(s), r.modeWaiver(ctx, s), r.oldFaultWaiver(ctx, s)
	for _, f := range decision.Findings {
		// An operator that is down fails the run even while that may end by itself.
		down := r.Outages && r.FailOn != "never" && codes.Of(f.Code).Is(codes.Outage)
		blocks := r.Fails(f) || (down && r.policy.Blocks(f, checks.Waiting))
		fails := blocks || r.FailOn.ReachedBy(f.Class)
		switch {
		case r.NoWaivers:
		case fails && oldFault != "" && s.ageOf(f) == verdict.Old:
			fails, result.Waiver = false, oldFault
		case fails && oldFault != "" && s.ageOf(f) == verdict.CannotTell && !r.FailOn.ReachedBy(checks.Unverified):
			fails, result.Waiver = false, "it could not be told whether the manifests cause this, which --fail-on unverified fails on"
		// A bypass is often left on for years, and was never meant for an outage.
		case fails && bypassed != "" && !down:
			fails, result.Waiver = false, bypassed
		case fails && off != "":
			fails, result.Waiver = false, off
		case fails && !blocks:
			fails, result.Waiver = false, fmt.Sprintf("the GatePolicy only warns about %s", f.Code)
		}
		field := codes.Of(f.Code).Field
		result.Findings = append(result.Findings, report.Finding{Finding: f, Line: s.source.Field(field).Line, SetAt: s.source.SetAt(field), Fails: fails})
		result.Failed = result.Failed || fails
	}
	if result.Failed {
		result.Waiver = ""
	}
}

// oldFaultWaiver says why only the findings that the set causes may fail this Subscription, if that is so.
func (r *Runner) oldFaultWaiver(ctx context.Context, s subject) string {
	switch {
	case s.outside:
		return "the manifests do not cause this"
	// With --catalog the question is how today's Subscriptions fare against other content.
	case s.unchanged && len(r.Catalogs) == 0 && r.pastFirstInstall(ctx, s):
		return "it is installed, and the manifests do not change it"
	}
	return ""
}

// bypassWaiver and modeWaiver say why no finding may fail this Subscription, if that is so.
func (r *Runner) bypassWaiver(s subject) string {
	if reason := strings.TrimSpace(s.object.GetAnnotations()[v1alpha1.BypassAnnotation]); reason != "" && !r.policy.Spec().ForbidBypass {
		return fmt.Sprintf("it has the annotation %s: %s", v1alpha1.BypassAnnotation, reason)
	}
	return ""
}

func (r *Runner) modeWaiver(ctx context.Context, s subject) string {
	var namespace corev1.Namespace
	// Labels that cannot be read leave the cluster's mode.
	_ = r.view.Get(ctx, client.ObjectKey{Name: s.about().Namespace}, &namespace)
	if r.policy.Mode(namespace.Labels) == v1alpha1.ModeOff {
		return "the gate's mode is off for its namespace"
	}
	return ""
}

func (r *Runner) pastFirstInstall(ctx context.Context, s subject) bool {
	sub, is := s.object.(*operators.Subscription)
	if !is {
		return s.order().Installed != ""
	}
	// A CSV that cannot be read counts as one that has worked.
	csvs, _ := cluster.CSVs(ctx, r.view, sub.Namespace)
	return facts.PastFirstInstall(sub, csvs)
}

// unjudged is the result for a Subscription that cannot be completed here.
func (r *Runner) unjudged(remark manifest.Unjudged) Judgement {
	f := checks.Finding{
		Code: checks.CheckIncomplete, Class: checks.Unverified, Summary: "this " + cmp.Or(remark.Kind, operators.SubscriptionKind) + " was not judged: " + remark.Message,
		Fix: "run kubectl subgate audit on a cluster that it has reached",
	}
	fails := r.FailOn.ReachedBy(f.Class)
	findings := []report.Finding{{Finding: f, Line: remark.Line, Fails: fails}}
	return Judgement{Result: report.Result{Location: remark.Location, Target: remark.Target, Verdict: checks.Verdict([]checks.Finding{f}), Failed: fails, Findings: findings}, Facts: &facts.Snapshot{}}
}
