package admission

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/pkg/policy"
)

// review is a request to create or update a Subscription.
type review struct {
	*admissionv1.AdmissionRequest
	// sub has the status that the stored object will have. old is nil on a create.
	sub, old *operators.Subscription
}

func olmKind(kind string) schema.GroupKind {
	return schema.GroupKind{Group: operators.GroupName, Kind: kind}
}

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

func (r *review) changesConfig() bool {
	configOf := func(sub *operators.Subscription) *operators.SubscriptionConfig {
		return cmp.Or(sub.Spec, &operators.SubscriptionSpec{}).Config
	}
	return r.old != nil && !equality.Semantic.DeepEqual(configOf(r.old), configOf(r.sub))
}

func (r *review) judgement(rules rules) engine.Request {
	return engine.Request{
		Subject: engine.Subscription(r.sub), Policy: rules.policy, Holding: rules.holding(),
		Enforcing: r.changesTarget() && rules.policy.Enforces(rules.mode, ""),
		Hurried:   true, DryRun: isDryRun(r.AdmissionRequest), AdoptsCSVs: rules.policy.AdoptsCSVs(r.UserInfo.Username),
	}
}

func isDryRun(r *admissionv1.AdmissionRequest) bool { return r.DryRun != nil && *r.DryRun }

// asker says who asks, and how.
func asker(r *admissionv1.AdmissionRequest, mode v1alpha1.Mode) policy.Request {
	request := policy.Request{Mode: mode, User: r.UserInfo.Username, Update: r.Operation == admissionv1.Update, DryRun: isDryRun(r)}
	// Create, update and patch options share this field. Options that do not parse name no manager.
	var options metav1.CreateOptions
	if request.DryRun && json.Unmarshal(r.Options.Raw, &options) == nil {
		request.FieldManager = options.FieldManager
	}
	return request
}

// parseChange returns an object before and after a request. One of them is nil for a create or a delete.
func parseChange[T any](r *admissionv1.AdmissionRequest) (before, after *T, err error) {
	if r.Operation != admissionv1.Create {
		if before, err = parse[T](r.OldObject.Raw); err != nil {
			return nil, nil, fmt.Errorf("its old object is no %s: %w", r.Kind.Kind, err)
		}
	}
	if r.Operation != admissionv1.Delete {
		if after, err = parse[T](r.Object.Raw); err != nil {
			return nil, nil, fmt.Errorf("its object is no %s: %w", r.Kind.Kind, err)
		}
	}
	return before, after, nil
}
