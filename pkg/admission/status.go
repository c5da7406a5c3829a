package admission

import (
	"bytes"
	"context"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/status"
)

func asksForStatus(request *admissionv1.AdmissionRequest) bool {
	if !isDryRun(request) || request.Operation != admissionv1.Create || !bytes.Contains(request.Object.Raw, []byte(status.Annotation)) {
		return false
	}
	object, err := parse[metav1.PartialObjectMetadata](request.Object.Raw)
	return err == nil && metav1.HasAnnotation(object.ObjectMeta, status.Annotation)
}

// answerStatus judges nothing, so that it answers alike in every mode.
func (e *endpoint) answerStatus(ctx context.Context, request *admissionv1.AdmissionRequest) outcome {
	o := skip("")
	if kindOf(request) == policyKind && e.survey != nil {
		o.response = admissionv1.AdmissionResponse{Result: status.AsRefusal(e.survey(ctx))}
	} else {
		o.response.Warnings = []string{status.Answered(e.name)}
	}
	return o
}
