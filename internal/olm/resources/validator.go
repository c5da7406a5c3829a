// Package resources validates existing custom resources against a new CRD, as OLM does before it replaces one.
// OLM does not export that code, so this calls the same functions of the API server's library.
package resources

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"golang.org/x/sync/semaphore"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
)

const (
	pageSize = 100
	// MaxResources is how many of one CRD version are read.
	MaxResources = 5000
	// listTTL lets the many judgements that one catalog update brings share a listing.
	listTTL = 10 * time.Second
)

// Validator remembers comparisons of schemas for good, and listings for a moment.
type Validator struct {
	live        client.Reader
	comparisons *memo.Cache[key, string]
	listings    *memo.Cache[key, facts.InvalidResources]
	// readers bounds the pages that are in memory at once.
	readers *semaphore.Weighted
}

type key struct {
	facts.SchemaKey
	revision string
	schema   [sha256.Size]byte
}

// NewValidator lists resources from live.
func NewValidator(live client.Reader, work *memo.Group) *Validator {
	return &Validator{
		live: live, readers: semaphore.NewWeighted(2),
		comparisons: memo.NewCache[key, string]("schema", work, 1<<20), listings: memo.NewCache[key, facts.InvalidResources]("resources", work, 1<<20),
	}
}

// Change is a new schema for a version that the cluster serves.
type Change struct {
	Shipped  *apiextensionsv1.CustomResourceDefinition
	Existing facts.ExistingCRD
	Version  string
	Schema   facts.Schema
}

func (c *Change) key() key {
	return key{facts.SchemaKey{CRD: c.Shipped.Name, Version: c.Version}, c.Existing.Revision, sha256.Sum256(c.Schema)}
}

// Compare says how the new schema is stricter than the present one, or returns "".
func (v *Validator) Compare(ctx context.Context, c *Change) (string, error) {
	return v.comparisons.Get(ctx, c.key(), time.Time{}, func(ctx context.Context) memo.Answer[string] {
		release, err := memo.Reserve(ctx, c.Schema.DecodedBytes()+c.Existing.Schemas[c.Version].DecodedBytes())
		if err != nil {
			return memo.Answer[string]{Err: err}
		}
		defer release()
		old, oldErr := c.Existing.Schemas[c.Version].Props()
		updated, err := c.Schema.Props()
		err = cmp.Or(oldErr, err)
		if err != nil {
			return memo.Answer[string]{Err: fmt.Errorf("the schema does not decode: %w", err)}
		}
		return memo.Answer[string]{Value: Stricter(old, updated), TTL: 24 * time.Hour}
	})
}

// Validate returns the resources that fail the new schema, as listed no earlier than since.
func (v *Validator) Validate(ctx context.Context, c *Change, since time.Time) (facts.InvalidResources, error) {
	return v.listings.Get(ctx, c.key(), since, func(ctx context.Context) memo.Answer[facts.InvalidResources] {
		invalid, err := v.validate(ctx, c)
		const bytesEach = 256
		// OLM grants the right a moment after an install, and a refusal costs little.
		if apierrors.IsForbidden(err) {
			return memo.Answer[facts.InvalidResources]{Err: err}
		}
		return memo.Answer[facts.InvalidResources]{Value: invalid, Err: err, TTL: listTTL, Bytes: bytesEach * len(invalid.Namespaces)}
	})
}

func (v *Validator) validate(ctx context.Context, c *Change) (invalid facts.InvalidResources, err error) {
	if err := v.readers.Acquire(ctx, 1); err != nil {
		return invalid, err
	}
	defer v.readers.Release(1)
	release, err := memo.Reserve(ctx, 2*c.Schema.DecodedBytes())
	if err != nil {
		return invalid, err
	}
	defer release()
	validator := sync.OnceValues(func() (validation.SchemaValidator, error) { return newSchemaValidator(c.Schema) })
	invalid.Namespaces = map[string]facts.InvalidResource{}
	for read, next := 0, ""; ; {
		var page unstructured.UnstructuredList
		page.SetGroupVersionKind(schema.GroupVersionKind{Group: c.Shipped.Spec.Group, Version: c.Version, Kind: c.Existing.Kind + "List"})
		if err := v.live.List(ctx, &page, client.Limit(pageSize), client.Continue(next)); err != nil {
			return invalid, err
		}
		for _, item := range page.Items {
			against, err := validator()
			if err != nil {
				return invalid, err
			}
			if faults := validation.ValidateCustomResource(nil, item.Object, against); len(faults) > 0 {
				invalid.Count++
				if _, noted := invalid.Namespaces[item.GetNamespace()]; !noted {
					first := slices.MinFunc(faults, func(a, b *field.Error) int { return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Type, b.Type)) })
					invalid.Namespaces[item.GetNamespace()] = facts.InvalidResource{Name: item.GetName(), Field: first.Field, Problem: first.Type.String()}
				}
			}
		}
		read, next = read+len(page.Items), page.GetContinue()
		switch {
		case next == "", read >= MaxResources && invalid.Count > 0:
			return invalid, nil
		case read >= MaxResources:
			return invalid, fmt.Errorf("there are more than the limit of %d", MaxResources)
		}
	}
}

func newSchemaValidator(packed facts.Schema) (validation.SchemaValidator, error) {
	props, err := packed.InternalProps()
	if err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(props)
	return validator, err
}
