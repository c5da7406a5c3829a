package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// survey walks from a Subscription or a ClusterExtension to its pods.
type survey struct {
	reader  client.Reader
	subject facts.Subject
	// sub is nil for a ClusterExtension.
	sub    *operators.Subscription
	states []report.State
	// fixes holds the next step for a failing object, by kind/name.
	fixes map[string]string
	// down says that the operator has been found not to run, whatever its CSV says just now.
	down bool
	// crash is the first of the operator's containers that has ended.
	crash *crash
	// unread says what could not be read, and why.
	unread []string
}

func (s *survey) add(kind string, object client.Object, status string, failing bool, messages ...string) {
	state := report.State{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), Status: text.Line(status), Failing: failing}
	for _, message := range messages {
		message = text.Truncate(text.Line(message), 600)
		if message != "" && !slices.Contains(state.Messages, message) {
			state.Messages = append(state.Messages, message)
		}
	}
	s.states = append(s.states, state)
}

func (s *survey) suggest(kind string, object client.Object, fix string) {
	if s.fixes == nil {
		s.fixes = map[string]string{}
	}
	s.fixes[kind+"/"+object.GetName()] = fix
}

func (s *survey) absent(kind string, key client.ObjectKey, status string) {
	s.states = append(s.states, report.State{Kind: kind, Namespace: key.Namespace, Name: key.Name, Status: status})
}

// get reports whether the object was read. It records one that is absent or unreadable.
func (s *survey) get(ctx context.Context, kind string, key client.ObjectKey, into client.Object) bool {
	err := s.reader.Get(ctx, key, into)
	if apierrors.IsNotFound(err) {
		s.absent(kind, key, "does not exist")
	} else if err != nil {
		s.unread = append(s.unread, fmt.Sprintf("%s %s: %v", kind, key, err))
	}
	return err == nil
}

func (s *survey) list(ctx context.Context, what string, into client.ObjectList, opts ...client.ListOption) bool {
	err := s.reader.List(ctx, into, opts...)
	if err != nil {
		s.unread = append(s.unread, fmt.Sprintf("%s: %v", what, err))
	}
	return err == nil
}

// joined writes a condition as "Type: Reason: message", without the parts that are empty.
func joined(parts ...string) string {
	return strings.Join(slices.Compact(slices.DeleteFunc(parts, func(part string) bool { return part == "" })), ": ")
}

var failingConditions = []operators.SubscriptionConditionType{
	operators.SubscriptionResolutionFailed, operators.SubscriptionBundleUnpackFailed,
	operators.SubscriptionInstallPlanFailed, operators.SubscriptionInstallPlanMissing,
}

func (s *survey) subscription() {
	var faults, others []string
	status := cmp.Or(string(s.sub.Status.State), "without a state")
	for _, c := range s.sub.Status.Conditions {
		// An installed operator's plan may be cleaned up without harm.
		harmless := c.Type == operators.SubscriptionInstallPlanMissing && s.sub.Status.InstalledCSV == s.sub.Status.CurrentCSV
		switch line := joined(string(c.Type), c.Reason, c.Message); {
		case c.Status != corev1.ConditionTrue:
		case slices.Contains(failingConditions, c.Type) && !harmless:
			faults, status = append(faults, line), "failing"
		default:
			others = append(others, line)
		}
	}
	s.add("Subscription", s.sub, status, len(faults) > 0, append(faults, others...)...)
}

// catalog never counts as the fault: the findings weigh its state against its age, and OLM may still have a snapshot.
func (s *survey) catalog(ctx context.Context, picks []facts.Step) {
	var key client.ObjectKey
	if s.sub.Spec != nil {
		key = client.ObjectKey{Namespace: s.sub.Spec.CatalogSourceNamespace, Name: s.sub.Spec.CatalogSource}
	}
	if key.Name == "" && len(picks) > 0 {
		key = picks[0].Catalog
	}
	var source operators.CatalogSource
	if key.Name == "" || key.Namespace == "" || !s.get(ctx, "CatalogSource", key, &source) {
		return
	}
	status := "not connected"
	if state := source.Status.GRPCConnectionState; state != nil {
		status = state.LastObservedState
	}
	s.add("CatalogSource", &source, status, false, joined(string(source.Status.Reason), source.Status.Message))
	if !facts.CatalogReady(&source) {
		from := len(s.states)
		s.pods(ctx, key.Namespace, client.MatchingLabels{"olm.catalogSource": key.Name})
		for i := from; i < len(s.states); i++ {
			s.states[i].Failing = false
		}
	}
}

func (s *survey) groups(ctx context.Context) {
	var groups operatorsv1.OperatorGroupList
	if !s.list(ctx, "OperatorGroups", &groups, client.InNamespace(s.sub.Namespace)) {
		return
	}
	if len(groups.Items) == 0 {
		s.absent("OperatorGroup", client.ObjectKey{Namespace: s.sub.Namespace}, "none")
	}
	for _, group := range groups.Items {
		status := "targets " + cmp.Or(text.List(group.Status.Namespaces, 5), "all namespaces")
		if len(group.Status.Namespaces) == 0 {
			status = "without targets"
		}
		var faults []string
		for _, c := range group.Status.Conditions {
			if c.Status == metav1.ConditionTrue {
				faults = append(faults, joined(c.Reason, c.Message))
			}
		}
		s.add("OperatorGroup", &group, status, false, faults...)
	}
}

func (s *survey) installPlan(ctx context.Context) *operators.InstallPlan {
	const kind = "InstallPlan"
	ref := s.sub.Status.InstallPlanRef
	if ref == nil {
		s.absent(kind, client.ObjectKey{Namespace: s.sub.Namespace}, "none")
		return nil
	}
	var plan operators.InstallPlan
	if !s.get(ctx, kind, client.ObjectKey{Namespace: s.sub.Namespace, Name: ref.Name}, &plan) {
		return nil
	}
	var faults []string
	for _, c := range plan.Status.Conditions {
		if c.Status == corev1.ConditionFalse {
			faults = append(faults, joined(string(c.Reason), c.Message))
		}
	}
	failed := plan.Status.Phase == operators.InstallPlanPhaseFailed
	if failed {
		s.suggest(kind, &plan, "OLM does not retry a failed plan; remove the cause, then run: "+s.command("repair"))
	}
	if plan.Status.Message != "" && plan.Status.Phase != operators.InstallPlanPhaseComplete {
		faults = append(faults, plan.Status.Message)
	}
	s.add(kind, &plan, cmp.Or(string(plan.Status.Phase), "new"), failed || len(faults) > 0, faults...)
	return &plan
}

// csvNames returns the Subscription's own CSVs, then those of the dependencies that its plan brought.
func (s *survey) csvNames(ctx context.Context) []string {
	names := []string{s.sub.Status.InstalledCSV, s.sub.Status.CurrentCSV}
	var subs operators.SubscriptionList
	// A dependency shares its plan with the other dependencies, which are not its own.
	_, isDependency := s.sub.Annotations[facts.GeneratedByAnnotation]
	if plan := s.sub.Status.InstallPlanRef; plan != nil && !isDependency && s.list(ctx, "dependencies", &subs, client.InNamespace(s.sub.Namespace)) {
		for _, other := range subs.Items {
			if other.Annotations[facts.GeneratedByAnnotation] == plan.Name {
				names = append(names, other.Status.CurrentCSV)
			}
		}
	}
	return slices.Compact(names)
}

func (s *survey) csvs(ctx context.Context) {
	const kind = "ClusterServiceVersion"
	for _, name := range s.csvNames(ctx) {
		var csv operators.ClusterServiceVersion
		if name == "" || !s.get(ctx, kind, client.ObjectKey{Namespace: s.sub.Namespace, Name: name}, &csv) {
			continue
		}
		if csv.Status.Phase == operators.CSVPhaseSucceeded {
			s.add(kind, &csv, string(csv.Status.Phase), false)
			if s.down {
				s.deployments(ctx, &csv)
			}
			continue
		}
		var unmet []string
		for _, r := range csv.Status.RequirementStatus {
			if r.Status != operators.RequirementStatusReasonPresent {
				unmet = append(unmet, joined(strings.TrimSpace(r.Kind+" "+r.Name), string(r.Status), r.Message))
			}
		}
		failing := csv.Status.Phase == operators.CSVPhaseFailed || csv.Status.Reason == operators.CSVReasonRequirementsNotMet
		s.add(kind, &csv, cmp.Or(string(csv.Status.Phase), "new"), failing, append(unmet, joined(string(csv.Status.Reason), csv.Status.Message))...)
		s.deployments(ctx, &csv)
	}
}
