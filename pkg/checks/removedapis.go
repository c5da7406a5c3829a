package checks

import (
	"cmp"
	"math"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// removedAPIs gives the minor version of Kubernetes that removed an API. A key with a kind is of a version that other kinds still use, or used for longer.
var removedAPIs = map[string]uint64{
	"apps/v1beta1": 16, "apps/v1beta2": 16, "extensions/v1beta1": 16,

	"admissionregistration.k8s.io/v1beta1 MutatingWebhookConfiguration": 22, "admissionregistration.k8s.io/v1beta1 ValidatingWebhookConfiguration": 22,
	"apiextensions.k8s.io/v1beta1": 22, "apiregistration.k8s.io/v1beta1": 22, "certificates.k8s.io/v1beta1 CertificateSigningRequest": 22,
	"coordination.k8s.io/v1beta1 Lease": 22, "extensions/v1beta1 Ingress": 22, "networking.k8s.io/v1beta1 Ingress": 22, "networking.k8s.io/v1beta1 IngressClass": 22,
	"rbac.authorization.k8s.io/v1beta1": 22, "scheduling.k8s.io/v1beta1 PriorityClass": 22, "storage.k8s.io/v1beta1 CSIDriver": 22,
	"storage.k8s.io/v1beta1 CSINode": 22, "storage.k8s.io/v1beta1 StorageClass": 22, "storage.k8s.io/v1beta1 VolumeAttachment": 22,

	"autoscaling/v2beta1": 25, "batch/v1beta1": 25, "discovery.k8s.io/v1beta1": 25, "events.k8s.io/v1beta1": 25, "node.k8s.io/v1beta1": 25, "policy/v1beta1": 25,

	"autoscaling/v2beta2": 26, "flowcontrol.apiserver.k8s.io/v1beta1": 26, "storage.k8s.io/v1beta1 CSIStorageCapacity": 27,
	"flowcontrol.apiserver.k8s.io/v1beta2": 29, "flowcontrol.apiserver.k8s.io/v1beta3": 32,
}

func removedBy(api schema.GroupVersionKind, minor uint64) bool {
	version := api.GroupVersion().String()
	removal := cmp.Or(removedAPIs[version+" "+api.Kind], removedAPIs[version])
	return removal > 0 && removal <= minor
}

// isRemoved reports whether an API that the cluster lacks will not come back.
func isRemoved(api schema.GroupVersionKind) bool { return removedBy(api, math.MaxUint64) }
