package facts

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/text"
)

// PodRules are the objects of a namespace that decide whether the API server admits a pod there.
type PodRules struct {
	// Labels are the namespace's own, which give its Pod Security level.
	Labels      Fact[map[string]string]
	LimitRanges Fact[[]corev1.LimitRange]
	// Quotas include OpenShift's ClusterResourceQuotas, each with that kind and what all of its namespaces have used.
	Quotas    Fact[[]corev1.ResourceQuota]
	Placement Fact[Placement]
}

// ClusterQuotaKind is the kind of a quota that spans namespaces.
const ClusterQuotaKind = "ClusterResourceQuota"

// Placement is what a namespace adds to the node selector and the tolerations of each of its pods.
type Placement struct {
	NodeSelector map[string]string
	// Annotation is the one that the selector comes from. It is empty for the cluster's default.
	Annotation  string
	Tolerations []corev1.Toleration
	// AllowedTolerations, unless it is empty, must cover each toleration of a pod.
	AllowedTolerations []corev1.Toleration
	// Malformed names a setting that does not parse, over which every pod is refused.
	Malformed string
	// OpenShift says that the admission plugins behind all this are sure to run, and that an SCC gives a pod its user.
	OpenShift bool
}

// NoPodRules stands for those of a namespace in which no pod is to come.
func NoPodRules() (rules PodRules) {
	rules.Labels.Gap, rules.LimitRanges.Gap, rules.Quotas.Gap, rules.Placement.Gap = NotNeeded(), NotNeeded(), NotNeeded(), NotNeeded()
	return rules
}

// ObjectName names an object that lies in the subject's namespace, or in none.
type ObjectName struct{ Kind, Name string }

func (o ObjectName) String() string { return fmt.Sprintf("%s %q", o.Kind, text.Truncate(o.Name, 253)) }

// Existing is what the checks need of an object that a bundle refers to, or would overwrite. It holds no value of a Secret or a ConfigMap.
type Existing struct {
	// Keys are a ConfigMap's or a Secret's.
	Keys []string
	// Phase and StorageClass are a claim's. The class is empty once the claim names its volume.
	Phase        corev1.PersistentVolumeClaimPhase
	StorageClass string
	// Overhead and Scheduling are what a RuntimeClass adds to a pod.
	Overhead   *nodev1.Overhead
	Scheduling *nodev1.Scheduling
	// RoleRef is a binding's.
	RoleRef rbacv1.RoleRef
	// OwnerNamespace is that of the CSV that owns an APIService, if one does.
	OwnerNamespace string
	// Selector is a Deployment's, and Refused says that the API server is refusing its pods.
	Selector *metav1.LabelSelector
	Refused  bool
	// Pod is a Deployment's pod template. Available is its condition of that name, and OldPods says that it still has pods of an earlier template.
	Pod                *corev1.PodSpec
	Available, OldPods bool
	// DownSince is when a Deployment lost its last available pod. It is zero while it has one. Stopped says that it has no replicas.
	DownSince time.Time
	Stopped   bool
}

// KeysOf returns the keys of a ConfigMap, of both types.
func KeysOf(configMap *corev1.ConfigMap) []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(configMap.Data)), maps.Keys(configMap.BinaryData))
}

// Lookup is the search for one such object.
type Lookup struct {
	ObjectName
	Found Fact[Existing]
}

// Found returns what the cluster has under a name. It is unknown for one that was not looked up.
func (b *Bundle) Found(name ObjectName) Fact[Existing] {
	for i := range b.Lookups {
		if b.Lookups[i].ObjectName == name {
			return b.Lookups[i].Found
		}
	}
	return Fact[Existing]{}
}

// Account is a service account that OLM installs as.
type Account struct {
	// ListsToken says that it names a Secret that may hold its token.
	ListsToken bool
}

// Rights are the RBAC rules of a service account. Those of the cluster hold in both namespaces too.
type Rights struct{ Namespace, KubeSystem, Cluster []rbacv1.PolicyRule }

// All returns the rules of every scope.
func (r Rights) All() []rbacv1.PolicyRule { return slices.Concat(r.Namespace, r.KubeSystem, r.Cluster) }
