// Package validity runs the API server's own validation on a bundle's CRDs and its CSV, without asking the API server.
package validity

import (
	"cmp"
	"context"
	"slices"
	"time"
	"weak"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/text"
)

// Checker validates each bundle once, for as long as its manifests are cached.
type Checker struct {
	found *memo.Cache[key, []facts.Objection]
	// running leaves the other cores to requests, since a CRD can take seconds.
	running *semaphore.Weighted
}

type key struct {
	content     weak.Pointer[facts.Content]
	csvRevision string
}

// NewChecker returns one that has validated nothing yet.
func NewChecker(work *memo.Group) *Checker {
	return &Checker{memo.NewCache[key, []facts.Objection]("validity", work, 1<<20), semaphore.NewWeighted(2)}
}

// Objections returns what the API server has against the manifests. csvCRD is the cluster's CRD for CSVs, and is empty to leave the CSV out.
func (c *Checker) Objections(ctx context.Context, content *facts.Content, csvCRD facts.ExistingCRD) ([]facts.Objection, error) {
	return c.found.Get(ctx, key{weak.Make(content), csvCRD.Revision}, time.Time{}, func(ctx context.Context) (answer memo.Answer[[]facts.Objection]) {
		if err := c.running.Acquire(ctx, 1); err != nil {
			return memo.Answer[[]facts.Objection]{Err: err}
		}
		defer c.running.Release(1)
		answer.Value, answer.Err = ofCSV(ctx, content.CSV, csvCRD)
		for i := 0; i < len(content.CRDs) && answer.Err == nil; i++ {
			var found []facts.Objection
			found, answer.Err = ofCRD(ctx, &content.CRDs[i], content.Schemas)
			answer.Value = append(answer.Value, found...)
		}
		if answer.Err == nil {
			answer.TTL, answer.Bytes = 24*time.Hour, 2*maxText*len(answer.Value)
		}
		return answer
	})
}

const (
	maxText = 300
	// maxPerObject is how many objections of each certainty are kept of one object.
	maxPerObject = 3
)

// objections words the first errors, in an order that does not depend on that of a map.
func objections(crd string, errs field.ErrorList, sure bool) (found []facts.Objection) {
	slices.SortFunc(errs, func(a, b *field.Error) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Detail, b.Detail))
	})
	for _, err := range errs[:min(len(errs), maxPerObject)] {
		// A value can be a whole schema.
		if err.Type != field.ErrorTypeDuplicate {
			err.BadValue = field.OmitValueType{}
		}
		found = append(found, facts.Objection{CRD: crd, Text: text.Truncate(err.Error(), maxText), Sure: sure})
	}
	return found
}
