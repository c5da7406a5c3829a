package overlay

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
)

// With this annotation OLM rewrites spec.image itself.
const imageTemplateAnnotation = "olm.catalogImageTemplate"

// hasStatus reports whether the live object is needed to judge the manifest.
func hasStatus(object client.Object) bool {
	switch object.(type) {
	case *operators.Subscription, *operators.CatalogSource, *operatorsv1.OperatorGroup, *extensions.ClusterExtension:
		return true
	}
	return false
}

// merge returns wanted with what an apply leaves of current, which may be nil.
func merge(wanted, current client.Object, now metav1.Time) client.Object {
	applied := wanted.DeepCopyObject().(client.Object)
	if current == nil {
		applied.SetCreationTimestamp(now)
		applied.SetGeneration(1)
		if _, ok := applied.(*corev1.Namespace); ok {
			applied.SetLabels(overlaid(applied.GetLabels(), map[string]string{corev1.LabelMetadataName: applied.GetName()}, nil))
		}
		return applied
	}

	appliedLabels, appliedAnnotations := previouslyApplied(current)
	applied.SetLabels(overlaid(current.GetLabels(), wanted.GetLabels(), appliedLabels))
	applied.SetAnnotations(overlaid(current.GetAnnotations(), wanted.GetAnnotations(), appliedAnnotations))
	applied.SetUID(current.GetUID())
	applied.SetCreationTimestamp(current.GetCreationTimestamp())
	applied.SetGeneration(current.GetGeneration())
	applied.SetManagedFields(current.GetManagedFields())

	switch applied := applied.(type) {
	case *operators.Subscription:
		// Even under a new channel, the status says which CSV is to be upgraded.
		applied.Status = current.(*operators.Subscription).Status
	case *extensions.ClusterExtension:
		applied.Status.Install = current.(*extensions.ClusterExtension).Status.Install
	case *extensions.ClusterCatalog:
		if current := current.(*extensions.ClusterCatalog); SameImage(applied, current) {
			applied.Status = current.Status
		}
	case *operatorsv1.OperatorGroup:
		if current := current.(*operatorsv1.OperatorGroup); sameTargets(applied.Spec, current.Spec) {
			applied.Status = current.Status
		}
	case *operators.CatalogSource:
		current := current.(*operators.CatalogSource)
		if applied.Annotations[imageTemplateAnnotation] != "" && !AwaitsTemplate(applied, current) {
			applied.Spec.Image = current.Spec.Image
		}
		if SameContent(applied, current) {
			applied.Status = current.Status
		} else {
			applied.Generation++
		}
	case *corev1.PersistentVolumeClaim:
		// A claim's spec cannot change, and controllers have completed it.
		applied.Spec, applied.Status = current.(*corev1.PersistentVolumeClaim).Spec, current.(*corev1.PersistentVolumeClaim).Status
	case *corev1.Secret:
		// An apply leaves the keys that a controller has added.
		for key, value := range current.(*corev1.Secret).Data {
			if _, set := applied.Data[key]; !set && applied.Type != corev1.SecretTypeDockerConfigJson && applied.Type != corev1.SecretTypeDockercfg {
				applied.StringData = labels.Merge(map[string]string{key: string(value)}, applied.StringData)
			}
		}
	case *corev1.ResourceQuota:
		applied.Status = current.(*corev1.ResourceQuota).Status
	case *rbacv1.ClusterRole:
		if applied.AggregationRule != nil {
			applied.Rules = current.(*rbacv1.ClusterRole).Rules
		}
	case *corev1.ServiceAccount:
		// Pull secrets are usually linked by a command or a controller, not by the manifest.
		if applied.ImagePullSecrets == nil {
			applied.ImagePullSecrets = current.(*corev1.ServiceAccount).ImagePullSecrets
		}
	}
	return applied
}

// AwaitsTemplate reports whether OLM has yet to work out the catalog's image. current is nil for a new catalog.
func AwaitsTemplate(applied *operators.CatalogSource, current client.Object) bool {
	template := applied.Annotations[imageTemplateAnnotation]
	return template != "" && (current == nil || template != current.GetAnnotations()[imageTemplateAnnotation])
}

// fillFromLive fills the fields that a policy's spec leaves out from the live one, as the policy's controller does.
func fillFromLive(wanted, current client.Object) client.Object {
	filled := wanted.DeepCopyObject().(client.Object)
	switch filled := filled.(type) {
	case *operators.CatalogSource, *operatorsv1.OperatorGroup:
	case *operators.Subscription:
		live := current.(*operators.Subscription).DeepCopy()
		if filled.Spec == nil || live.Spec == nil {
			return wanted
		}
		// Another catalog need not be in the same namespace.
		if filled.Spec.CatalogSource != "" && filled.Spec.CatalogSource != live.Spec.CatalogSource {
			live.Spec.CatalogSourceNamespace = ""
		}
		current = live
	default:
		return wanted
	}
	specOf := func(object client.Object) reflect.Value {
		return reflect.Indirect(reflect.ValueOf(object).Elem().FieldByName("Spec"))
	}
	spec, live := specOf(filled), specOf(current)
	for i := range spec.NumField() {
		if spec.Field(i).IsZero() {
			spec.Field(i).Set(live.Field(i))
		}
	}
	return filled
}

// SameContent reports whether two CatalogSources get their content from the same place.
func SameContent(a, b *operators.CatalogSource) bool {
	return a.Spec.SourceType == b.Spec.SourceType && a.Spec.Image == b.Spec.Image && a.Spec.Address == b.Spec.Address && a.Spec.ConfigMap == b.Spec.ConfigMap
}

// SameImage reports whether catalogd has been asked for the content that a ClusterCatalog is to have.
func SameImage(applied, current *extensions.ClusterCatalog) bool {
	return applied.Spec.Source.Image.Ref == current.Spec.Source.Image.Ref && current.Available()
}

func sameTargets(a, b operatorsv1.OperatorGroupSpec) bool {
	return a.ServiceAccountName == b.ServiceAccountName &&
		equality.Semantic.DeepEqual(a.TargetNamespaces, b.TargetNamespaces) && equality.Semantic.DeepEqual(a.Selector, b.Selector)
}

func overlaid(current, wanted map[string]string, dropped map[string]bool) map[string]string {
	result := map[string]string{}
	for key, value := range current {
		if !dropped[key] {
			result[key] = value
		}
	}
	maps.Copy(result, wanted)
	return result
}

// syncManagers are the field managers under which a set of manifests is usually applied.
var syncManagers = []string{"kubectl", "argocd-controller", "kustomize-controller", "helm-controller", "helm"}

// previouslyApplied returns the label and annotation keys that came from an earlier manifest, which an apply removes
// if the new one lacks them. Those that a controller or a person added stay.
func previouslyApplied(current client.Object) (labels, annotations map[string]bool) {
	labels, annotations = map[string]bool{}, map[string]bool{}
	var last metav1.PartialObjectMetadata
	if json.Unmarshal([]byte(current.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &last) == nil {
		for key := range last.Labels {
			labels[key] = true
		}
		for key := range last.Annotations {
			annotations[key] = true
		}
	}
	for _, entry := range current.GetManagedFields() {
		if entry.Operation != metav1.ManagedFieldsOperationApply || !slices.Contains(syncManagers, entry.Manager) {
			continue
		}
		metadata := facts.ManagedFields(entry).WithPrefix(fieldpath.FieldNameElement("metadata"))
		for field, keys := range map[string]map[string]bool{"labels": labels, "annotations": annotations} {
			metadata.WithPrefix(fieldpath.FieldNameElement(field)).Members.Iterate(func(key fieldpath.PathElement) {
				keys[ptr.Deref(key.FieldName, "")] = true
			})
		}
	}
	delete(labels, corev1.LabelMetadataName)
	return labels, annotations
}
