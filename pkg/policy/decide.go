package policy

import (
	"slices"
	"strings"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/pkg/checks"
)

// Request is who asks, and how.
type Request struct {
	Mode v1alpha1.Mode
	// Kind is the entry of spec.alsoEnforce that the object needs in order to be denied. It is empty for a kind that needs none.
	Kind v1alpha1.EnforcedKind
	User string
	// FieldManager is chosen by the client, so it excuses only dry runs, which store nothing.
	FieldManager   string
	Update, DryRun bool
	// ManagedByHive says that the object claims to be one of a managed OpenShift's own.
	ManagedByHive bool
	// Bypass is the value of the bypass annotation.
	Bypass string
	// Excused, if set, is asked last about each finding that would deny. It may do I/O.
	Excused func(checks.Finding) bool
}

// Decision is what to do about the findings.
type Decision struct {
	// Findings are those that policy does not ignore. They go into annotations, Events and metrics.
	Findings []checks.Finding
	// Warn is shown to the client. The request is denied if Deny is not empty. No finding is in both.
	Warn, Deny []checks.Finding
	// Bypassed is set when only the bypass annotation kept the request from being denied.
	Bypassed bool
}

// Decide sorts the findings into warnings and grounds for denial.
func (p *Policy) Decide(r Request, findings []checks.Finding) Decision {
	var d Decision
	if r.Mode == v1alpha1.ModeOff {
		return d
	}
	bypass := !p.spec.ForbidBypass && strings.TrimSpace(r.Bypass) != ""
	for _, f := range findings {
		if p.spec.Actions[string(f.Code)] == v1alpha1.ActionIgnore {
			continue
		}
		d.Findings = append(d.Findings, f)
		if r.Mode == v1alpha1.ModeAudit {
			continue
		}
		denies := p.Enforces(r.Mode, r.Kind) && p.denies(r.Mode, f) && !p.neverDenied(r, f) && (r.Excused == nil || !r.Excused(f))
		if denies && !bypass {
			d.Deny = append(d.Deny, f)
			continue
		}
		d.Bypassed = d.Bypassed || denies
		d.Warn = append(d.Warn, f)
	}
	return d
}

// Enforces reports whether an object of the kind can be denied in that mode. An empty kind needs no entry in spec.alsoEnforce.
func (p *Policy) Enforces(mode v1alpha1.Mode, kind v1alpha1.EnforcedKind) bool {
	return rank(mode) >= rank(v1alpha1.ModeEnforce) && (kind == "" || slices.Contains(p.spec.AlsoEnforce, kind))
}

func (p *Policy) denies(mode v1alpha1.Mode, f checks.Finding) bool {
	return (mode == v1alpha1.ModeEnforce && p.Blocks(f, checks.Broken)) || (mode == v1alpha1.ModeStrict && p.Blocks(f, checks.Waiting))
}

// Blocks reports whether a finding stands in the way of someone who stops at the given class and worse.
// The code's action comes before the class, but no action turns "could not tell" into a reason to stop.
func (p *Policy) Blocks(f checks.Finding, mildest checks.Class) bool {
	switch p.spec.Actions[string(f.Code)] {
	case v1alpha1.ActionIgnore, v1alpha1.ActionWarn:
		return false
	case v1alpha1.ActionDeny:
		return f.Class != checks.Unverified || f.Class.AtLeast(mildest)
	}
	return f.Class.AtLeast(mildest)
}

// Flux impersonates a tenant's account when asked to, and then only its field manager tells who it is.
var fluxFieldManagers = []string{"kustomize-controller", "helm-controller"}

// neverDenied is the list of requests that are never denied.
func (p *Policy) neverDenied(r Request, f checks.Finding) bool {
	// Whoever writes an object can make that claim, so where bypasses are forbidden it counts only from Hive's own user.
	hive := r.ManagedByHive && (!p.spec.ForbidBypass || r.User == "system:admin")
	if codes.Of(f.Code).Is(codes.Outage) || p.platform.match(r.User) || hive {
		return true
	}
	gitOps := p.gitOps.match(r.User)
	if r.DryRun && (r.Update || gitOps || slices.Contains(fluxFieldManagers, r.FieldManager)) {
		return true
	}
	// It is OLM that creates the plan which a hold denies.
	return p.restore.match(r.User) || (r.Kind != v1alpha1.InstallPlans && p.olm.match(r.User)) || (gitOps && liesInAnotherObject(f))
}

// liesInAnotherObject picks the faults that the same commit may repair. Flux stops at its first error and prunes last,
// so denying over one of them would block its own repair.
func liesInAnotherObject(f checks.Finding) bool {
	row := codes.Of(f.Code)
	return row.Is(codes.InAnotherObject) || (row.Is(codes.InAnotherObjectWhileWaiting) && f.Class == checks.Waiting)
}
