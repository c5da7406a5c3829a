package admission

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/subgate/subgate/internal/facts"
)

// review is a request to create or update a Subscription.
type review struct {
	*admissionv1.AdmissionRequest
	// sub has the status that the stored object will have. old is nil on a create.
	sub, old *operators.Subscription
}

var subscriptionKind = schema.GroupKind{Group: operators.GroupName, Kind: operators.SubscriptionKind}

func kindOf(request *admissionv1.AdmissionRequest) schema.GroupKind {
	return schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind}
}

func parseReview(request *admissionv1.AdmissionRequest) (*review, error) {
	r := &review{AdmissionRequest: request}
	var err error
	if r.sub, err = parse[operators.Subscription](request.Object.Raw); err != nil {
		return nil, fmt.Errorf("its object is not a Subscription: %w", err)
	}
	// The API server discards a submitted status only after the mutating webhooks have run.
	r.sub.Status = operators.SubscriptionStatus{}
	if request.Operation == admissionv1.Update {
		if r.old, err = parse[operators.Subscription](request.OldObject.Raw); err != nil {
			return nil, fmt.Errorf("its old object is not a Subscription: %w", err)
		}
		r.sub.Status = r.old.Status
	}
	r.Namespace = cmp.Or(r.Namespace, r.sub.Namespace)
	if r.Namespace == "" {
		return nil, errors.New("it names no namespace")
	}
	r.sub.Namespace, r.sub.Name = r.Namespace, cmp.Or(r.sub.Name, r.Name, r.sub.GenerateName)
	return r, nil
}

func parse[T any](raw []byte) (*T, error) {
	if len(raw) == 0 {
		return nil, errors.New("it is empty")
	}
	object := new(T)
	return object, utiljson.Unmarshal(raw, object)
}

func (r *review) changesTarget() bool {
	return r.old == nil || facts.TargetOf(r.old) != facts.TargetOf(r.sub)
}

func (r *review) dryRun() bool { return r.DryRun != nil && *r.DryRun }

func (r *review) fieldManager() string {
	// Create, update and patch options share this field. Options that do not parse name no manager.
	var options metav1.CreateOptions
	if r.dryRun() && json.Unmarshal(r.Options.Raw, &options) == nil {
		return options.FieldManager
	}
	return ""
}
