package admission

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/subjects"
	"github.com/subgate/subgate/pkg/policy"
)

// review is a request to create or update a Subscription or a ClusterExtension.
type review struct {
	*admissionv1.AdmissionRequest
	// object has the status that the stored one will have. old is nil on a create.
	object, old client.Object
}

func olmKind(kind string) schema.GroupKind {
	return schema.GroupKind{Group: operators.GroupName, Kind: kind}
}

func kindOf(request *admissionv1.AdmissionRequest) schema.GroupKind {
	return schema.GroupKind{Group: request.Kind.Group, Kind: request.Kind.Kind}
}

// forInstall turns a function of a parsed review into a handler.
func forInstall(answer func(context.Context, *review) outcome) handler {
	return func(ctx context.Context, request *admissionv1.AdmissionRequest) outcome {
		if request.Operation != admissionv1.Create && request.Operation != admissionv1.Update {
			return skip("")
		}
		r, read := &review{AdmissionRequest: request}, (*review).readSubscription
		if kindOf(request) == extensionKind {
			read = (*review).readExtension
		}
		if err := read(r); err != nil {
			return unreadable(err)
		}
		r.object.SetName(cmp.Or(r.object.GetName(), r.Name, r.object.GetGenerateName()))
		return answer(ctx, r)
	}
}

func (r *review) readSubscription() error {
	old, sub, err := parseChange[operators.Subscription](r.AdmissionRequest)
	if err != nil {
		return err
	}
	if sub.Spec == nil || (old != nil && old.Spec == nil) {
		return errors.New("its Subscription has no spec")
	}
	// The API server discards a submitted status only after the mutating webhooks have run.
	r.object, sub.Status = sub, operators.SubscriptionStatus{}
	if old != nil {
		r.old, sub.Status = old, old.Status
	}
	r.Namespace = cmp.Or(r.Namespace, sub.Namespace)
	if r.Namespace == "" {
		return errors.New("it names no namespace")
	}
	sub.Namespace = r.Namespace
	return nil
}

func (r *review) readExtension() error {
	old, e, err := parseChange[extensions.ClusterExtension](r.AdmissionRequest)
	if err != nil {
		return err
	}
	r.object, e.Namespace, e.Status = e, "", extensions.ExtensionStatus{}
	if old != nil {
		r.old, e.Status = old, old.Status
		// OLM v1's complaints are about the spec as it was.
		if !equality.Semantic.DeepEqual(old.Spec, e.Spec) {
			e.Status.Conditions = nil
		}
	}
	return nil
}

func parse[T any](raw []byte) (*T, error) {
	if len(raw) == 0 {
		return nil, errors.New("it is empty")
	}
	object := new(T)
	return object, utiljson.Unmarshal(raw, object)
}

func (r *review) changesTarget() bool {
	return r.old == nil || subjects.OrderOf(r.old).Target != subjects.OrderOf(r.object).Target
}

func (r *review) changesConfig() bool {
	return r.old != nil && !equality.Semantic.DeepEqual(subjects.OrderOf(r.old).Config, subjects.OrderOf(r.object).Config)
}

func (r *review) judgement(rules rules) engine.Request {
	return engine.Request{
		Policy: rules.policy, Holding: rules.holding(),
		Enforcing: r.changesTarget() && rules.policy.Enforces(rules.mode, subjects.KindOf(r.object).EnforcedAs),
		Hurried:   true, DryRun: isDryRun(r.AdmissionRequest),
		Assumptions: facts.Assumptions{AdoptsCSVs: rules.policy.AdoptsCSVs(r.UserInfo.Username)},
	}
}

func isDryRun(r *admissionv1.AdmissionRequest) bool { return r.DryRun != nil && *r.DryRun }

// policyRequest tells the policy who asks, and how.
func policyRequest(r *admissionv1.AdmissionRequest, mode v1alpha1.Mode) policy.Request {
	request := policy.Request{Kind: subjects.Named(kindOf(r)).EnforcedAs, Mode: mode, User: r.UserInfo.Username, Update: r.Operation == admissionv1.Update, DryRun: isDryRun(r)}
	// Create, update and patch options share this field. Options that do not parse name no manager.
	var options metav1.CreateOptions
	if request.DryRun && json.Unmarshal(r.Options.Raw, &options) == nil {
		request.FieldManager = options.FieldManager
	}
	if strings.HasPrefix(r.Namespace, "openshift-") {
		object, err := parse[metav1.PartialObjectMetadata](r.Object.Raw)
		request.ManagedByHive = err == nil && object.Labels["hive.openshift.io/managed"] == "true"
	}
	return request
}

// parseChange returns an object before and after a request. One of them is nil for a create or a delete.
func parseChange[T any](r *admissionv1.AdmissionRequest) (before, after *T, err error) {
	if r.Operation != admissionv1.Create {
		before, err = parse[T](r.OldObject.Raw)
		if err != nil {
			return nil, nil, fmt.Errorf("its old object is not a valid %s: %w", r.Kind.Kind, err)
		}
	}
	if r.Operation != admissionv1.Delete {
		after, err = parse[T](r.Object.Raw)
		if err != nil {
			return nil, nil, fmt.Errorf("its object is not a valid %s: %w", r.Kind.Kind, err)
		}
	}
	return before, after, nil
}
