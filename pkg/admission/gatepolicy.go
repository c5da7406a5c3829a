package admission

import (
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/gatepolicy"
	"github.com/subgate/subgate/internal/text"
)

var policyKind = schema.GroupKind{Group: "subgate.io", Kind: "GatePolicy"}

// validatePolicy refuses what the schema cannot tell is unusable. What is stored already holds up no other edit.
func validatePolicy(_ context.Context, request *admissionv1.AdmissionRequest) outcome {
	if request.Operation == admissionv1.Delete {
		return skip("")
	}
	object, err := parse[v1alpha1.GatePolicy](request.Object.Raw)
	if err != nil {
		return unreadable(err)
	}
	_, problems := gatepolicy.Compile(object.Spec)
	var stored []error
	if old, err := parse[v1alpha1.GatePolicy](request.OldObject.Raw); err == nil {
		_, stored = gatepolicy.Compile(old.Spec)
	}
	var lines []string
	for _, problem := range problems {
		lines = append(lines, text.Truncate(text.Line(problem.Error()), maxWarningLength))
	}
	switch {
	case len(problems) > len(stored):
		return outcome{decision: denied, response: admissionv1.AdmissionResponse{Result: forbidden("the GatePolicy is unusable: " + text.List(lines, 5))}}
	case len(problems) > 0:
		return outcome{decision: warned, response: admissionv1.AdmissionResponse{Allowed: true, Warnings: warnings(nil, lines[:min(len(lines), maxWarnings)]...)}}
	}
	return outcome{decision: allowed, response: admissionv1.AdmissionResponse{Allowed: true}}
}
