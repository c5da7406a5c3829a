package testbed

import (
	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
)

// Subscription subscribes to a package's default channel, and is named after the package.
func Subscription(namespace, pkg, catalogNamespace, catalog string) *operatorsv1alpha1.Subscription {
	return &operatorsv1alpha1.Subscription{
		TypeMeta:   metav1.TypeMeta{APIVersion: operatorsv1alpha1.SchemeGroupVersion.String(), Kind: operatorsv1alpha1.SubscriptionKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pkg},
		Spec:       &operatorsv1alpha1.SubscriptionSpec{Package: pkg, CatalogSource: catalog, CatalogSourceNamespace: catalogNamespace},
	}
}

// CatalogSource is a catalog at an address.
func CatalogSource(namespace, name, address string) *operatorsv1alpha1.CatalogSource {
	return &operatorsv1alpha1.CatalogSource{
		TypeMeta:   metav1.TypeMeta{APIVersion: operatorsv1alpha1.SchemeGroupVersion.String(), Kind: operatorsv1alpha1.CatalogSourceKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       operatorsv1alpha1.CatalogSourceSpec{SourceType: operatorsv1alpha1.SourceTypeGrpc, Address: address},
	}
}

// OperatorGroup targets some namespaces, or all of them if none is given.
func OperatorGroup(namespace, name string, targets ...string) *operatorsv1.OperatorGroup {
	return &operatorsv1.OperatorGroup{
		TypeMeta:   metav1.TypeMeta{APIVersion: operatorsv1.SchemeGroupVersion.String(), Kind: operatorsv1.OperatorGroupKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec:       operatorsv1.OperatorGroupSpec{TargetNamespaces: targets},
	}
}

// InstallPlan is a plan as OLM creates it, with nothing but the names of its CSVs.
func InstallPlan(namespace string, approval operatorsv1alpha1.Approval, csvs ...string) *operatorsv1alpha1.InstallPlan {
	return &operatorsv1alpha1.InstallPlan{
		TypeMeta:   metav1.TypeMeta{APIVersion: operatorsv1alpha1.SchemeGroupVersion.String(), Kind: operatorsv1alpha1.InstallPlanKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "install-"},
		Spec:       operatorsv1alpha1.InstallPlanSpec{ClusterServiceVersionNames: csvs, Approval: approval, Approved: approval == operatorsv1alpha1.ApprovalAutomatic},
	}
}

// CatalogOperator is the Deployment of OLM's catalog operator.
func CatalogOperator(namespace string, args ...string) *appsv1.Deployment {
	labels := map[string]string{"app": "catalog-operator"}
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "catalog-operator", Labels: labels},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec: corev1.PodSpec{Containers: []corev1.Container{
					{Name: "catalog-operator", Image: "olm", Command: []string{"/bin/catalog"}, Args: args},
				}},
			},
		},
	}
}

// PackageServer is the CSV on which an upstream release of OLM stamps its version.
func PackageServer(namespace, version string) *operatorsv1alpha1.ClusterServiceVersion {
	csv := &operatorsv1alpha1.ClusterServiceVersion{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "packageserver", Labels: map[string]string{"olm.version": version}}}
	csv.Spec.DisplayName, csv.Spec.InstallStrategy.StrategyName = "Package Server", "deployment"
	csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs = []operatorsv1alpha1.StrategyDeploymentSpec{}
	return csv
}

// DeadAPIService is an aggregated API whose Service does not exist, which the API server marks unavailable.
func DeadAPIService(group, version string) *apiregistrationv1.APIService {
	return &apiregistrationv1.APIService{
		ObjectMeta: metav1.ObjectMeta{Name: version + "." + group},
		Spec: apiregistrationv1.APIServiceSpec{
			Group: group, Version: version, GroupPriorityMinimum: 100, VersionPriority: 100, InsecureSkipTLSVerify: true,
			Service: &apiregistrationv1.ServiceReference{Namespace: "default", Name: "absent"},
		},
	}
}
