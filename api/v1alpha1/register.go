// Package v1alpha1 holds GatePolicy, the gate's one configuration object.
//
// +kubebuilder:object:generate=true
// +groupName=subgate.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "subgate.io", Version: "v1alpha1"}

// AddToScheme registers GatePolicy.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion, &GatePolicy{}, &GatePolicyList{})
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
