// Package holds decides which automatic upgrades are held back, and remembers the proof for each.
package holds

import (
	"slices"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// Decide returns the holds that a judgement calls for, and what policy makes of their findings.
// Only a proven fault of a bundle that is to replace an installed CSV counts: never a doubt, nor a first install.
// request says who asks, and in which mode.
func Decide(p *policy.Policy, request policy.Request, report engine.Report) (holds []facts.Hold, all policy.Decision) {
	s := report.Facts
	subs := slices.Clip(s.OtherSubscriptions.Value)
	if s.Subject.Kind == facts.SubscriptionSubject {
		subs = append(subs, *s.Subscription)
		// One Manual Subscription makes every plan here wait for a person anyway.
		if slices.ContainsFunc(subs, func(sub operators.Subscription) bool { return sub.Spec.InstallPlanApproval == operators.ApprovalManual }) {
			return nil, all
		}
	}
	request.Kind, request.Excused = v1alpha1.InstallPlans, func(f checks.Finding) bool { return f.Class != checks.Broken }
	for _, hold := range candidates(s) {
		request.Bypass = ""
		if at := slices.IndexFunc(subs, func(sub operators.Subscription) bool { return sub.Name == hold.Subscription }); at >= 0 {
			hold.Target, request.Bypass = facts.TargetOf(&subs[at]), subs[at].Annotations[v1alpha1.BypassAnnotation]
		}
		if p.Exempts(s.Subject.Namespace, "", hold.Target.Package) {
			continue
		}
		d := p.Decide(request, slices.DeleteFunc(slices.Clone(report.Findings), func(f checks.Finding) bool { return f.Bundle != hold.Bundle }))
		all.Findings, all.Deny, all.Bypassed = append(all.Findings, d.Findings...), append(all.Deny, d.Deny...), all.Bypassed || d.Bypassed
		for _, f := range d.Deny {
			hold.Faults = append(hold.Faults, facts.Fault{Code: string(f.Code), Culprit: f.Culprit, OtherImages: f.OtherImages, Summary: f.Summary, Fix: f.Fix})
		}
		if len(hold.Faults) > 0 {
			holds = append(holds, asFirstWorded(hold, s.Holds.Value))
		}
	}
	return holds, all
}

// candidates returns the upgrades that were judged and have no plan yet, without their faults.
func candidates(s *facts.Snapshot) (holds []facts.Hold) {
	ofSubscription := s.Subject.Kind == facts.SubscriptionSubject
	for i := range s.Bundles {
		b := &s.Bundles[i]
		planned := ofSubscription && b.Unpacked
		if b.Installed != nil && b.Reason == facts.Subscribed && !planned {
			holds = append(holds, facts.Hold{Subscription: b.Subscription, Bundle: b.Name, Image: b.Image, Replaces: b.Replaces})
		}
	}
	// The gate may have lost sight of the bundle itself.
	for _, hold := range s.Holds.Value {
		if slices.Contains(s.Unmatched, hold.Bundle) || (ofSubscription && !s.Resolved() && s.Subject.Name == hold.Subscription) {
			hold.Faults = nil
			holds = append(holds, hold)
		}
	}
	return holds
}

// asFirstWorded gives each fault the words under which it is stored, so that the hold's message does not change.
func asFirstWorded(hold facts.Hold, stored []facts.Hold) facts.Hold {
	at := slices.IndexFunc(stored, func(old facts.Hold) bool {
		return old.Subscription == hold.Subscription && old.Bundle == hold.Bundle && old.Image == hold.Image
	})
	if at < 0 {
		return hold
	}
	for i, fault := range hold.Faults {
		for _, old := range stored[at].Faults {
			if old.Code == fault.Code && old.Culprit == fault.Culprit {
				hold.Faults[i].Summary, hold.Faults[i].Fix = old.Summary, old.Fix
			}
		}
	}
	return hold
}

// Message is the denial of a plan. OLM writes it into the Subscriptions' status, and resolves again if that changes,
// so it holds nothing that differs between retries.
func Message(holds []facts.Hold) string {
	const shown, lineLength = 3, 1000
	var lines []string
	for _, hold := range holds[:min(len(holds), shown)] {
		f := checks.Finding{Code: checks.Code(hold.Faults[0].Code), Summary: hold.Faults[0].Summary, Fix: hold.Faults[0].Fix}
		lines = append(lines, text.Truncate(facts.Held(hold.Replaces, hold.Bundle)+": "+f.String(), lineLength))
	}
	return strings.Join(lines, " | ")
}
