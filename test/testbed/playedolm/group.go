package playedolm

import (
	"context"
	"errors"
	"slices"
	"strings"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/scenario"
)

// joinGroup makes a CSV a member of its namespace's OperatorGroup, which claims its APIs and copies it to its targets.
func (o playedOLM) joinGroup(ctx context.Context, csv *operators.ClusterServiceVersion) error {
	var groups operatorsv1.OperatorGroupList
	if err := o.Client.List(ctx, &groups, client.InNamespace(csv.Namespace)); err != nil || len(groups.Items) != 1 {
		return err
	}
	group := &groups.Items[0]
	if group.Spec.Selector != nil {
		return errors.New("the played OLM cannot install under an OperatorGroup with a selector")
	}
	if err := o.SetGroupTargets(ctx, group); err != nil {
		return err
	}
	csv.Annotations[operatorsv1.OperatorGroupAnnotationKey] = group.Name
	csv.Annotations[operatorsv1.OperatorGroupNamespaceAnnotationKey] = group.Namespace
	if err := o.copyCSV(ctx, csv, group.Spec.TargetNamespaces); err != nil {
		return err
	}
	csv.Annotations[operatorsv1.OperatorGroupTargetsAnnotationKey] = strings.Join(group.Status.Namespaces, ",")
	if group.Spec.StaticProvidedAPIs {
		return nil
	}

	apis := strings.FieldsFunc(group.Annotations[operatorsv1.OperatorGroupProvidedAPIsAnnotationKey], func(r rune) bool { return r == ',' })
	for _, crd := range csv.Spec.CustomResourceDefinitions.Owned {
		_, apiGroup, _ := strings.Cut(crd.Name, ".")
		apis = append(apis, crd.Kind+"."+crd.Version+"."+apiGroup)
	}
	slices.Sort(apis)
	metav1.SetMetaDataAnnotation(&group.ObjectMeta, operatorsv1.OperatorGroupProvidedAPIsAnnotationKey, strings.Join(slices.Compact(apis), ","))
	return o.Client.Update(ctx, group)
}

// copyCSV takes no targets to mean all of the scenario's namespaces, and so leaves other tests' alone.
func (o playedOLM) copyCSV(ctx context.Context, csv *operators.ClusterServiceVersion, targets []string) error {
	if len(targets) == 0 {
		var home corev1.Namespace
		var all corev1.NamespaceList
		if err := o.Client.Get(ctx, client.ObjectKey{Name: csv.Namespace}, &home); err != nil {
			return err
		}
		if err := o.Client.List(ctx, &all, client.MatchingLabels{scenario.Label: home.Labels[scenario.Label]}); err != nil {
			return err
		}
		for _, namespace := range all.Items {
			targets = append(targets, namespace.Name)
		}
	}
	for _, target := range targets {
		if target == csv.Namespace {
			continue
		}
		copied := csv.DeepCopy()
		copied.Namespace, copied.Labels = target, map[string]string{operators.CopiedLabelKey: csv.Namespace}
		if err := o.Client.Create(ctx, copied); err != nil {
			return err
		}
		err := o.UpdateStatus(ctx, copied, func() {
			copied.Status.Phase, copied.Status.Reason = operators.CSVPhaseSucceeded, operators.CSVReasonCopied
		})
		if err != nil {
			return err
		}
	}
	return nil
}
