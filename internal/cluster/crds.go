package cluster

import (
	"context"
	"encoding/json"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
)

// CRDMetadata returns an empty object for reading or watching CRDs without their schemas, which can be a megabyte each.
func CRDMetadata() *metav1.PartialObjectMetadata {
	return metadataOf(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
}

// CRDs reads a CRD in full only when its metadata shows a new revision.
type CRDs struct {
	live client.Reader
	read *memo.Cache[crdRevision, facts.ExistingCRD]
}

type crdRevision struct{ name, resourceVersion string }

// NewCRDs reads whole CRDs from live.
func NewCRDs(live client.Reader, work *memo.Group) *CRDs {
	return &CRDs{live: live, read: memo.NewCache[crdRevision, facts.ExistingCRD]("crd", work, 8<<20)}
}

// Existing returns the cluster's CRD of that name, at least as current as r is. It is empty if there is none.
func (c *CRDs) Existing(ctx context.Context, r client.Reader, name string) (facts.ExistingCRD, error) {
	key, current := types.NamespacedName{Name: name}, CRDMetadata()
	if err := r.Get(ctx, key, current); err != nil {
		return facts.ExistingCRD{}, client.IgnoreNotFound(err)
	}
	// What is read for a revision is never older than it, so the answer needs no other measure of freshness.
	return c.read.Get(ctx, crdRevision{name, current.ResourceVersion}, time.Time{}, func(ctx context.Context) memo.Answer[facts.ExistingCRD] {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := c.live.Get(ctx, key, &crd); err != nil {
			return memo.Answer[facts.ExistingCRD]{Err: client.IgnoreNotFound(err)}
		}
		existing, size, err := summariseCRD(&crd)
		return memo.Answer[facts.ExistingCRD]{Value: existing, Err: err, TTL: 24 * time.Hour, Bytes: size}
	})
}

func summariseCRD(crd *apiextensionsv1.CustomResourceDefinition) (existing facts.ExistingCRD, size int, err error) {
	existing = facts.ExistingCRD{
		StoredVersions: crd.Status.StoredVersions, Deleting: crd.DeletionTimestamp != nil, Schemas: map[string]facts.Schema{}, Revision: crd.ResourceVersion,
		Extension: crd.Labels[extensions.OwnerLabel],
		Legacy:    crd.Spec.PreserveUnknownFields || apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.NonStructuralSchema),
	}
	if apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
		existing.Scope, existing.Kind = crd.Spec.Scope, crd.Spec.Names.Kind
	}
	if conversion := crd.Spec.Conversion; conversion != nil && conversion.Strategy == apiextensionsv1.WebhookConverter {
		existing.Webhook = &types.NamespacedName{}
		if hook := conversion.Webhook; hook != nil && hook.ClientConfig != nil && hook.ClientConfig.Service != nil {
			existing.Webhook.Namespace, existing.Webhook.Name = hook.ClientConfig.Service.Namespace, hook.ClientConfig.Service.Name
		}
	}
	for _, version := range crd.Spec.Versions {
		if !version.Served || version.Schema == nil {
			continue
		}
		raw, err := json.Marshal(version.Schema.OpenAPIV3Schema)
		if err != nil {
			return existing, 0, err
		}
		existing.Schemas[version.Name] = facts.PackSchema(raw)
		size += len(existing.Schemas[version.Name])
	}
	return existing, size, nil
}
