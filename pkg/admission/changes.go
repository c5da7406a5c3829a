package admission

import (
	"cmp"
	"context"
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
	"github.com/subgate/subgate/internal/verdict"
	"github.com/subgate/subgate/pkg/checks"
)

func (g *Gate) validateCatalogSource(ctx context.Context, r *admissionv1.AdmissionRequest) outcome {
	before, after, err := parseChange[operators.CatalogSource](r)
	if err != nil {
		return unreadable(err)
	}
	source := cmp.Or(after, before)
	source.Namespace, source.Status = r.Namespace, cmp.Or(before, &operators.CatalogSource{}).Status
	// A catalog's faults are its own, so those of a new one need no comparison.
	if r.Operation != admissionv1.Update {
		return g.validateChange(ctx, r, nil, source)
	}
	if equality.Semantic.DeepEqual(before.Spec, after.Spec) {
		return skip("")
	}
	return g.validateChange(ctx, r, before, source)
}

func (g *Gate) validateOperatorGroup(ctx context.Context, r *admissionv1.AdmissionRequest) outcome {
	before, after, err := parseChange[operatorsv1.OperatorGroup](r)
	if err != nil {
		return unreadable(err)
	}
	if r.Operation == admissionv1.Update && facts.SameGroupSettings(before, after) {
		return skip("")
	}
	group := cmp.Or(after, before)
	group.Namespace, group.Status = r.Namespace, cmp.Or(before, &operatorsv1.OperatorGroup{}).Status
	return g.validateChange(ctx, r, cmp.Or(before, after), group)
}

// validateChange answers about an object that installs nothing, but may break what is installed. before is nil if there is nothing to compare with.
// It denies only over a fault that the change brings, and never a change that also repairs one.
// Such changes are rare, and no follow-up annotates them, so it does not trust the watches to have seen the last one.
func (g *Gate) validateChange(ctx context.Context, r *admissionv1.AdmissionRequest, before, object client.Object) outcome {
	return g.confirmingRules(ctx, r, object, func(rules rules) outcome {
		request, deleted := policyRequest(r, rules.mode), r.Operation == admissionv1.Delete
		report := g.judge(ctx, object, engine.Request{
			Policy: rules.policy, Freshness: engine.Live, Deleted: deleted, Enforcing: rules.policy.Enforces(rules.mode, request.Kind), DryRun: request.DryRun,
		})
		var notices []string
		harmless := deleted
		if s := report.Facts; s.Subject.Kind == facts.OperatorGroupSubject {
			affected := operatorsIn(s)
			if deleted && len(affected) == 0 && s.CSVs.State == facts.Present && s.OtherSubscriptions.State == facts.Present {
				return skip(rules.mode)
			}
			harmless = deleted || len(affected) == 0
			stalls := slices.ContainsFunc(report.Findings, func(f checks.Finding) bool { return f.Class.AtLeast(checks.Waiting) })
			if stalls && len(affected) > 0 && rules.mode != v1alpha1.ModeAudit {
				notices = append(notices, "the operators in this namespace are "+text.List(affected, 5))
			}
		}
		change := g.compareWith(ctx, before, engine.Request{Policy: rules.policy, Deleted: r.Operation == admissionv1.Create, DryRun: true}, report)
		request.Bypass = object.GetAnnotations()[v1alpha1.BypassAnnotation]
		request.Excused = func(f checks.Finding) bool { return harmless || (before != nil && change().AgeOf(f) != verdict.New) }
		return respond(rules, rules.policy.Decide(request, report.Findings), request.Bypass, notices...)
	})
}

// operatorsIn names a namespace's CSVs, and its Subscriptions that have none yet.
func operatorsIn(s *facts.Snapshot) (names []string) {
	for i := range s.CSVs.Value {
		names = append(names, s.CSVs.Value[i].Name)
	}
	for i := range s.OtherSubscriptions.Value {
		if sub := &s.OtherSubscriptions.Value[i]; facts.FindCSV(s.CSVs.Value, sub.Status.InstalledCSV) == nil {
			names = append(names, sub.Name)
		}
	}
	return names
}
