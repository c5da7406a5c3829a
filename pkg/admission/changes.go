package admission

import (
	"cmp"
	"context"
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

// change is a request that installs nothing, but may break what is installed.
type change struct {
	kind v1alpha1.EnforcedKind
	// before and after are the subject as it is and as it will be. before is nil if there is nothing to compare with.
	before, after engine.Planner
	bypass        string
}

func (g *Gate) validateCatalogSource(ctx context.Context, r *admissionv1.AdmissionRequest) outcome {
	before, after, err := parseChange[operators.CatalogSource](r)
	if err != nil {
		return unreadable(err)
	}
	source := cmp.Or(after, before)
	source.Namespace, source.Status = r.Namespace, cmp.Or(before, &operators.CatalogSource{}).Status
	c := change{kind: v1alpha1.CatalogSources, after: engine.CatalogSource(source, after == nil), bypass: source.Annotations[v1alpha1.BypassAnnotation]}
	if before != nil && after != nil {
		if equality.Semantic.DeepEqual(before.Spec, after.Spec) {
			return skip("")
		}
		c.before = engine.CatalogSource(before, false)
	}
	return g.validateChange(ctx, r, c)
}

func (g *Gate) validateOperatorGroup(ctx context.Context, r *admissionv1.AdmissionRequest) outcome {
	before, after, err := parseChange[operatorsv1.OperatorGroup](r)
	if err != nil {
		return unreadable(err)
	}
	if before != nil && after != nil && facts.SameGroupSettings(before, after) {
		return skip("")
	}
	group := cmp.Or(after, before)
	group.Namespace, group.Status = r.Namespace, cmp.Or(before, &operatorsv1.OperatorGroup{}).Status
	return g.validateChange(ctx, r, change{
		kind: v1alpha1.OperatorGroups, bypass: group.Annotations[v1alpha1.BypassAnnotation],
		before: engine.OperatorGroup(cmp.Or(before, after), before == nil), after: engine.OperatorGroup(group, after == nil),
	})
}

// validateChange denies only over a fault that the change brings, and never a change that also repairs one.
// Such changes are rare, and no follow-up annotates them, so it does not trust the watches to have seen the last one.
func (g *Gate) validateChange(ctx context.Context, r *admissionv1.AdmissionRequest, c change) outcome {
	return g.confirmingRules(ctx, r, "", func(rules rules) outcome {
		report := g.judge(ctx, engine.Request{
			Subject: c.after, Policy: rules.policy, Freshness: engine.Live, Enforcing: rules.policy.Enforces(rules.mode, c.kind), DryRun: isDryRun(r),
		})
		var notices []string
		harmless := r.Operation == admissionv1.Delete
		if s := report.Facts; c.kind == v1alpha1.OperatorGroups {
			affected := operatorsIn(s)
			if harmless && len(affected) == 0 && s.CSVs.State == facts.Present && s.Neighbours.State == facts.Present {
				return skip(rules.mode)
			}
			harmless = harmless || len(affected) == 0
			if len(affected) > 0 && rules.mode != v1alpha1.ModeAudit && slices.ContainsFunc(report.Findings, func(f checks.Finding) bool { return f.Class.AtLeast(checks.Waiting) }) {
				notices = append(notices, "the operators in this namespace are "+text.List(affected, 5))
			}
		}
		change := g.compareWith(ctx, engine.Request{Subject: c.before, Policy: rules.policy, DryRun: true}, report)
		request := asker(r, rules.mode)
		request.Kind, request.Bypass = c.kind, c.bypass
		request.Excused = func(f checks.Finding) bool { return harmless || (c.before != nil && change().AgeOf(f) != verdict.New) }
		return respond(rules, rules.policy.Decide(request, report.Findings), c.bypass, notices...)
	})
}

// operatorsIn names a namespace's CSVs, and its Subscriptions that have none yet.
func operatorsIn(s *facts.Snapshot) (names []string) {
	for i := range s.CSVs.Value {
		names = append(names, s.CSVs.Value[i].Name)
	}
	for i := range s.Neighbours.Value {
		if sub := &s.Neighbours.Value[i]; facts.FindCSV(s.CSVs.Value, sub.Status.InstalledCSV) == nil {
			names = append(names, sub.Name)
		}
	}
	return names
}
