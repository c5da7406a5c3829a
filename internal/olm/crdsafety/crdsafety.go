// Package crdsafety compares an existing CRD with a bundle's, by the library and the settings that OLM v1.5 uses.
package crdsafety

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/crdify/pkg/config"
	"sigs.k8s.io/crdify/pkg/runner"
	"sigs.k8s.io/crdify/pkg/validations"
	"sigs.k8s.io/crdify/pkg/validations/property"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/text"
)

// Checker remembers its answer for each revision of a CRD.
type Checker struct {
	live    client.Reader
	answers *memo.Cache[comparison, []facts.CRDChange]
}

type comparison struct {
	crd, revision string
	shipped       [sha256.Size]byte
}

// NewChecker reads whole CRDs from live.
func NewChecker(live client.Reader, work *memo.Group) *Checker {
	return &Checker{live, memo.NewCache[comparison, []facts.CRDChange]("crd-safety", work, 1<<20)}
}

// Unsafe returns the first few changes that OLM v1 refuses. shipped is one of the content's CRDs.
func (c *Checker) Unsafe(ctx context.Context, content *facts.Content, shipped *apiextensionsv1.CustomResourceDefinition, existing facts.ExistingCRD) ([]facts.CRDChange, error) {
	identity, size := []byte(shipped.Spec.String()), 0
	for _, version := range shipped.Spec.Versions {
		schema := content.Schemas[facts.SchemaKey{CRD: shipped.Name, Version: version.Name}]
		identity, size = append(identity, schema...), size+schema.DecodedBytes()
	}
	return c.answers.Get(ctx, comparison{shipped.Name, existing.Revision, sha256.Sum256(identity)}, time.Time{}, func(ctx context.Context) memo.Answer[[]facts.CRDChange] {
		// Both CRDs are decoded, and the library copies each.
		release, err := memo.Reserve(ctx, 4*size)
		if err != nil {
			return memo.Answer[[]facts.CRDChange]{Err: err}
		}
		defer release()
		changes, err := c.compare(ctx, content, shipped.DeepCopy())
		if err != nil {
			return memo.Answer[[]facts.CRDChange]{Err: err}
		}
		return memo.Answer[[]facts.CRDChange]{Value: changes, TTL: time.Hour, Bytes: 512 * len(changes)}
	})
}

func (c *Checker) compare(ctx context.Context, content *facts.Content, next *apiextensionsv1.CustomResourceDefinition) ([]facts.CRDChange, error) {
	var current apiextensionsv1.CustomResourceDefinition
	if err := c.live.Get(ctx, client.ObjectKey{Name: next.Name}, &current); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	for i, version := range next.Spec.Versions {
		props, err := content.Schemas[facts.SchemaKey{CRD: next.Name, Version: version.Name}].Props()
		if err != nil {
			return nil, err
		}
		next.Spec.Versions[i].Schema = &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: props}
	}
	// OLM v1 adds a CSV's conversion webhook before it compares, and then lets versions differ from each other.
	if slices.ContainsFunc(content.CSV.Spec.WebhookDefinitions, func(w operators.WebhookDescription) bool { return slices.Contains(w.ConversionCRDs, next.Name) }) {
		next.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter}
	}
	library, err := runner.New(&config.Config{
		Conversion: config.ConversionPolicyIgnore, UnhandledEnforcement: config.EnforcementPolicyError,
		Validations: []config.ValidationConfig{
			{Name: "description", Enforcement: config.EnforcementPolicyNone},
			{Name: "enum", Enforcement: config.EnforcementPolicyError, Configuration: map[string]any{"additionPolicy": property.AdditionPolicyAllow}},
		},
	}, runner.DefaultRegistry())
	if err != nil {
		return nil, err
	}
	return changesIn(next.Name, library.Run(&current, next)), nil
}

// alwaysRefused are the library's names for the changes that no release lets pass.
var alwaysRefused = []string{"existingFieldRemoval", "required", "type", "scope", "storedVersionRemoval"}

func changesIn(crd string, results *runner.Results) (changes []facts.CRDChange) {
	add := func(place string, found []validations.ComparisonResult, sameVersion bool) {
		for _, result := range found {
			for _, problem := range result.Errors {
				// An unhandled change is followed by a diff of Go structs.
				problem, _, _ = strings.Cut(problem, "\n")
				changes = append(changes, facts.CRDChange{
					CRD: crd, Text: text.Truncate(place+strings.TrimSuffix(problem, " :"), 300), Always: sameVersion && slices.Contains(alwaysRefused, result.Name),
				})
			}
		}
	}
	add("", results.CRDValidation, true)
	for sameVersion, byVersion := range map[bool]map[string]map[string][]validations.ComparisonResult{true: results.SameVersionValidation, false: results.ServedVersionValidation} {
		for version, byField := range byVersion {
			for field, found := range byField {
				add(version+" "+strings.TrimPrefix(field, "^")+": ", found, sameVersion)
			}
		}
	}
	slices.SortFunc(changes, func(a, b facts.CRDChange) int {
		return cmp.Or(cmp.Compare(fmt.Sprint(!a.Always), fmt.Sprint(!b.Always)), cmp.Compare(a.Text, b.Text))
	})
	return slices.Clone(changes[:min(len(changes), 10)])
}
