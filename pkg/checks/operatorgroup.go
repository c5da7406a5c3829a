package checks

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/text"
)

// operatorGroup checks that the namespace has exactly one usable OperatorGroup.
// Without one, OLM makes no plan and puts no condition on the Subscription.
func operatorGroup(s *facts.Snapshot) []Finding {
	groups, known := s.Groups.Get()
	namespace := s.Subject.Namespace
	switch {
	case !known:
		return nil
	case len(groups) == 0:
		return []Finding{{
			Code: OperatorGroupMissing, Class: Broken, restsOn: nothingToCome,
			Summary: fmt.Sprintf("namespace %q has no OperatorGroup, so OLM installs and manages nothing there", namespace), Fix: "create one",
		}}
	case len(groups) > 1:
		var names []string
		for i := range groups {
			names = append(names, groups[i].Name)
		}
		return []Finding{{
			Code: OperatorGroupAmbiguous, Class: Broken, Culprit: strings.Join(names, ","),
			Summary: fmt.Sprintf("namespace %q has %d OperatorGroups (%s), and OLM needs exactly one", namespace, len(groups), text.List(names, 3)),
			Fix:     "keep " + oldestGroup(groups) + " and delete the other groups; no operator or custom resource goes with a group",
		}}
	}

	group := &groups[0]
	var findings []Finding
	if fault := groupFault(group); fault != "" {
		findings = append(findings, Finding{
			Code: OperatorGroupInvalid, Class: Broken,
			Summary: fmt.Sprintf("OLM cannot use OperatorGroup %q: %s", group.Name, fault), Fix: "correct the group",
		})
	}
	if targets, known := s.Targets.Get(); known && len(targets) == 0 {
		findings = append(findings, Finding{
			Code: OperatorGroupNoTargets, Class: Waiting,
			Summary: fmt.Sprintf("the selector of OperatorGroup %q matches no namespace", group.Name),
			Fix:     "label a namespace with " + metav1.FormatLabelSelector(group.Spec.Selector),
		})
	}
	if s.GroupAccount.State == facts.Absent {
		findings = append(findings, Finding{
			Code: OperatorGroupAccountMissing, Class: Waiting,
			Summary: fmt.Sprintf("OperatorGroup %q installs as service account %q, which does not exist", group.Name, group.Spec.ServiceAccountName),
			Fix:     "create the account and give it the rights that the bundle needs",
		})
	}
	return findings
}

func oldestGroup(groups []operatorsv1.OperatorGroup) string {
	// A group that is yet to be created has no age.
	stored := slices.DeleteFunc(slices.Clone(groups), func(g operatorsv1.OperatorGroup) bool { return g.CreationTimestamp.IsZero() })
	if len(stored) == 0 {
		return strconv.Quote(groups[0].Name)
	}
	return strconv.Quote(slices.MinFunc(stored, func(a, b operatorsv1.OperatorGroup) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) }).Name)
}

func groupFault(group *operatorsv1.OperatorGroup) string {
	for _, key := range []string{facts.UnpackTimeoutAnnotation, facts.UnpackRetryAnnotation} {
		if value, set := group.Annotations[key]; set {
			if _, err := time.ParseDuration(value); err != nil {
				return fmt.Sprintf("annotation %s is %q, not a duration such as 10m", key, value)
			}
		}
	}
	// OLM goes on using the targets that it computed before the spec was spoilt.
	if len(group.Status.Namespaces) > 0 {
		return ""
	}
	if slices.Contains(group.Spec.TargetNamespaces, "") {
		return "targetNamespaces holds an empty name (leave the list out to target all namespaces)"
	}
	if _, err := metav1.LabelSelectorAsSelector(group.Spec.Selector); err != nil {
		return "its selector is invalid: " + err.Error()
	}
	return ""
}
