package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"
	storagehelper "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
)

// DeploymentMetadata returns an empty object for watching which Deployments exist, of which a cluster can have very many.
func DeploymentMetadata() *metav1.PartialObjectMetadata {
	return metadataOf(appsv1.SchemeGroupVersion.WithKind("Deployment"))
}

func metadataOf(kind schema.GroupVersionKind) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(kind)
	return object
}

// Objects looks up, by name, the objects that a bundle refers to or would overwrite.
type Objects struct {
	cached, live client.Reader
	found        *memo.Cache[objectKey, facts.Existing]
}

type objectKey struct {
	facts.ObjectName
	namespace, revision string
}

// Most of these kinds are not watched, so an answer only serves a burst of judgements.
const objectTTL = 5 * time.Second

// NewObjects returns an empty cache.
func NewObjects(cached, live client.Reader, work *memo.Group) *Objects {
	return &Objects{cached, live, memo.NewCache[objectKey, facts.Existing]("object", work, 2<<20)}
}

// Get returns the object as read no earlier than since. It fails with NotFound for one that does not exist.
func (o *Objects) Get(ctx context.Context, namespace string, name facts.ObjectName, since time.Time) (facts.Existing, error) {
	if name.Name == "" || len(content.IsPathSegmentName(name.Name)) > 0 {
		return facts.Existing{}, apierrors.NewNotFound(schema.GroupResource{Resource: name.Kind}, name.Name)
	}
	key, ttl := objectKey{ObjectName: name, namespace: namespace}, objectTTL
	if name.Kind == "Deployment" && since.IsZero() {
		// Every install asks for one, so the watch answers for those that are absent or unchanged.
		current := DeploymentMetadata()
		if err := o.cached.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name.Name}, current); err != nil {
			return facts.Existing{}, err
		}
		key.revision, ttl = current.ResourceVersion, time.Hour
	}
	return o.found.Get(ctx, key, since, func(ctx context.Context) memo.Answer[facts.Existing] {
		existing, err := o.read(ctx, key)
		if err != nil {
			ttl = objectTTL
		}
		return memo.Answer[facts.Existing]{Value: existing, Err: err, TTL: ttl, Bytes: 64*len(existing.Keys) + 4*existing.Pod.Size()}
	})
}

func (o *Objects) read(ctx context.Context, key objectKey) (facts.Existing, error) {
	inNamespace, inCluster := client.ObjectKey{Namespace: key.namespace, Name: key.Name}, client.ObjectKey{Name: key.Name}
	switch key.Kind {
	case "Deployment":
		var d appsv1.Deployment
		err := o.live.Get(ctx, inNamespace, &d)
		return existingDeployment(&d), err
	case "ConfigMap":
		var configMap corev1.ConfigMap
		err := o.live.Get(ctx, inNamespace, &configMap)
		return facts.Existing{Keys: facts.KeysOf(&configMap)}, err
	case "Secret":
		var secret corev1.Secret
		err := o.live.Get(ctx, inNamespace, &secret)
		if apierrors.IsForbidden(err) {
			err = errors.New("no right to get Secrets here, which the pull-secrets component grants")
		}
		// A manifest has stringData, and a stored Secret has not.
		return facts.Existing{Keys: slices.AppendSeq(slices.Collect(maps.Keys(secret.Data)), maps.Keys(secret.StringData))}, err
	case "PersistentVolumeClaim":
		var claim corev1.PersistentVolumeClaim
		if err := o.live.Get(ctx, inNamespace, &claim); err != nil || (claim.Spec.VolumeName != "" && claim.Status.Phase != corev1.ClaimLost) {
			return facts.Existing{}, err
		}
		if claim.Status.Phase == corev1.ClaimLost {
			return facts.Existing{Phase: corev1.ClaimLost}, nil
		}
		return facts.Existing{Phase: claim.Status.Phase, StorageClass: storagehelper.GetPersistentVolumeClaimClass(&claim)}, nil
	case "StorageClass":
		return facts.Existing{}, o.live.Get(ctx, inCluster, &storagev1.StorageClass{})
	case "RuntimeClass":
		var class nodev1.RuntimeClass
		err := o.live.Get(ctx, inCluster, &class)
		return facts.Existing{Overhead: class.Overhead, Scheduling: class.Scheduling}, err
	case "PriorityClass":
		return facts.Existing{}, o.live.Get(ctx, inCluster, &schedulingv1.PriorityClass{})
	case "RoleBinding":
		var binding rbacv1.RoleBinding
		err := o.live.Get(ctx, inNamespace, &binding)
		return facts.Existing{RoleRef: binding.RoleRef}, err
	case "ClusterRoleBinding":
		var binding rbacv1.ClusterRoleBinding
		err := o.live.Get(ctx, inCluster, &binding)
		return facts.Existing{RoleRef: binding.RoleRef}, err
	case "APIService":
		service := apiService()
		err := o.live.Get(ctx, inCluster, service)
		return facts.Existing{OwnerNamespace: service.GetLabels()["olm.owner.namespace"]}, err
	}
	return facts.Existing{}, o.live.Get(ctx, inNamespace, metadataOf(corev1.SchemeGroupVersion.WithKind(key.Kind)))
}

func existingDeployment(d *appsv1.Deployment) facts.Existing {
	is := func(condition appsv1.DeploymentConditionType) bool {
		return slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
			return c.Type == condition && c.Status == corev1.ConditionTrue
		})
	}
	var downSince time.Time
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentAvailable && c.Status == corev1.ConditionFalse && d.Status.AvailableReplicas == 0 {
			downSince = c.LastTransitionTime.Time
		}
	}
	return facts.Existing{
		DownSince: downSince, Stopped: ptr.Deref(d.Spec.Replicas, 1) == 0,
		Selector: d.Spec.Selector, Pod: d.Spec.Template.Spec.DeepCopy(),
		Refused: is(appsv1.DeploymentReplicaFailure), Available: is(appsv1.DeploymentAvailable),
		// Until its controller has seen the template, the counts are those of the one before.
		OldPods: d.Status.Replicas > d.Status.UpdatedReplicas || (d.Status.Replicas > 0 && d.Status.ObservedGeneration < d.Generation),
	}
}

// DownControllers names those of OLM v0's two Deployments that do not run. A hosted control plane has neither in the cluster.
func (o *Objects) DownControllers(ctx context.Context, since time.Time) (down []string, err error) {
	for _, namespace := range olmNamespaces {
		for _, name := range []string{"catalog-operator", "olm-operator"} {
			d, err := o.Get(ctx, namespace, facts.ObjectName{Kind: "Deployment", Name: name}, since)
			if apierrors.IsNotFound(err) {
				break
			} else if err != nil {
				return nil, err
			}
			// OLM restarts itself on purpose now and then.
			if d.Stopped || (!d.DownSince.IsZero() && time.Since(d.DownSince) > facts.Lasting) {
				down = append(down, namespace+"/"+name)
			}
		}
	}
	return down, nil
}
