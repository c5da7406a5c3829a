package resources

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/facts"
)

var fieldSchemas = []string{
	`{type: string}`, `{type: string, nullable: true}`, `{type: string, maxLength: 1}`, `{type: string, minLength: 2}`, `{type: string, pattern: "^a"}`,
	`{type: string, enum: [a]}`, `{type: string, enum: [a, bb]}`, `{type: string, format: date}`, `{type: integer}`, `{type: number}`, `{type: integer, minimum: 2}`,
	`{type: integer, maximum: 2}`, `{type: integer, maximum: 2, exclusiveMaximum: true}`, `{type: integer, multipleOf: 2}`, `{x-kubernetes-int-or-string: true}`,
	`{x-kubernetes-preserve-unknown-fields: true}`, `{type: array, items: {type: string}}`, `{type: array, items: {type: string, maxLength: 1}}`,
	`{type: array, maxItems: 1, items: {type: string}}`, `{type: object, additionalProperties: {type: string}}`, `{type: object, additionalProperties: {type: integer}}`,
	`{type: object, x-kubernetes-preserve-unknown-fields: true}`, `{type: object, properties: {a: {type: integer}}}`, `{type: object, required: [a], properties: {a: {type: integer}}}`,
}

func schemaOf(t *testing.T, field string) facts.Schema {
	raw, err := yaml.YAMLToJSON([]byte(`{type: object, properties: {spec: ` + field + `}}`))
	require.NoError(t, err)
	return facts.PackSchema(raw)
}

func stricter(t *testing.T, old, updated string) string {
	before, err := schemaOf(t, old).Props()
	require.NoError(t, err)
	after, err := schemaOf(t, updated).Props()
	require.NoError(t, err)
	return Stricter(before, after)
}

// The API server's own validator has the last word: what it newly refuses must have been called stricter.
func TestNoStricterSchemaIsMissed(t *testing.T) {
	values := []any{nil, "a", "bb", "2020-01-01", int64(1), int64(2), int64(3), 1.5, true, []any{}, []any{"a", "bb"}, map[string]any{}, map[string]any{"a": "x"}, map[string]any{"a": int64(1)}}
	accepted := map[string][]bool{}
	for _, field := range fieldSchemas {
		validator, err := newSchemaValidator(schemaOf(t, field))
		require.NoError(t, err)
		for _, value := range values {
			accepted[field] = append(accepted[field], len(validation.ValidateCustomResource(nil, map[string]any{"spec": value}, validator)) == 0)
		}
	}
	for _, old := range fieldSchemas {
		assert.Empty(t, stricter(t, old, old))
		for _, updated := range fieldSchemas {
			for i, value := range values {
				// The validator lets a list pass for any string that has a format, which no real resource relies on.
				_, list := value.([]any)
				if accepted[old][i] && !accepted[updated][i] && (!list || !strings.Contains(old, "format")) {
					assert.NotEmpty(t, stricter(t, old, updated), "%v under %s, then %s", value, old, updated)
				}
			}
		}
	}
}

func TestUsualGrowthIsNotStricter(t *testing.T) {
	for old, updated := range map[string]string{
		`{type: string, enum: [a]}`:                        `{type: string, enum: [a, b], description: new}`,
		`{type: object, properties: {a: {type: integer}}}`: `{type: object, properties: {a: {type: number}, b: {type: object, required: [c]}}}`,
		`{type: object, required: [a]}`:                    `{type: object, x-kubernetes-validations: [{rule: "false"}]}`,
		`{type: object, properties: {a: {default: 1}}}`:    `{type: object, required: [a], properties: {a: {default: 1}}}`,
	} {
		assert.Empty(t, stricter(t, old, updated), updated)
	}
	assert.Equal(t, "spec[]: its maximum is lower", stricter(t, fieldSchemas[16], fieldSchemas[17]))
}
