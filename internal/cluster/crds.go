package cluster

import (
	"context"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
)

// CRDMetadata returns an empty object for reading or watching CRDs without their schemas, which can be a megabyte each.
func CRDMetadata() *metav1.PartialObjectMetadata {
	crd := &metav1.PartialObjectMetadata{}
	crd.SetGroupVersionKind(apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
	return crd
}

// CRDs reads a CRD in full only when its metadata shows a new revision.
type CRDs struct {
	live client.Reader
	read *memo.Cache[crdRevision, facts.ExistingCRD]
}

type crdRevision struct{ name, resourceVersion string }

// NewCRDs reads whole CRDs from live.
func NewCRDs(live client.Reader, work *memo.Group) *CRDs {
	return &CRDs{live: live, read: memo.NewCache[crdRevision, facts.ExistingCRD]("crd", work, 1<<20)}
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
		existing := facts.ExistingCRD{StoredVersions: crd.Status.StoredVersions, Deleting: crd.DeletionTimestamp != nil}
		return memo.Answer[facts.ExistingCRD]{Value: existing, TTL: 24 * time.Hour}
	})
}
