package repo

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/internal/cli/manifest"
)

func TestNothingIsComputedFromAnUnknownParameter(t *testing.T) {
	t.Parallel()
	var set applicationSet
	set.Spec.GoTemplate, set.Spec.GoTemplateOptions = true, []string{"missingkey=error"}
	p := overlaid(openParameters(), parameters{
		"team": "shop", "a-b": "c", "list": []any{map[string]any{"name": "x"}},
		"values": map[string]any{"channel": "fast", "cluster": manifest.Unknown},
	})
	// A question mark stands for manifest.Unknown.
	for text, want := range map[string]string{
		`{{ .team | upper }}-{{ .name }}`:                                    "SHOP-?",
		`{{ .name | trunc 4 }}`:                                              "?",
		`{{ index (splitList "." .server) 2 }}`:                              "?",
		`{{ ternary "a" "b" (eq .name "prod") }}`:                            "?",
		`{{ dig "env" "dev" .metadata.labels }}`:                             "?",
		`{{ .values.cluster | replace "-" "_" }}`:                            "?",
		`{{ $n := .name }}{{ upper $n }}`:                                    "?",
		`{{ define "n" }}{{ upper . }}{{ end }}{{ template "n" .name }}`:     "?",
		`{{ index . "a-b" }} {{ index .values "channel" }}`:                  "c fast",
		`{{ toYaml .values }}`:                                               "channel: fast\ncluster: ?",
		`a:{{ toYaml .metadata.labels | nindent 2 }}`:                        "a:\n  ?",
		`{{ range .list }}{{ .name }} {{ $.name }}{{ end }}`:                 "x ?",
		`{{ if eq .team "shop" }}a{{ else }}b{{ end }}`:                      "a",
		`{{ if eq .name "prod" }}a{{ else }}b{{ end }}`:                      "?",
		`{{ if eq .name "prod" }}a{{ else }}a{{ end }}`:                      "a",
		`{{ with .metadata }}{{ .labels.env }}{{ end }}`:                     "?",
		`{{ range $k, $v := .metadata.labels }}{{ $k }}{{ break }}{{ end }}`: "?",
		`{{ if not .name }}{{ fail "no name" }}{{ end }}a`:                   "a",
		`{{ if .a }}{{ if .b }}x{{ else }}y{{ end }}{{ else }}x{{ end }}`:    "?",
		"{{ $c := 1 }}{{ if .big }}{{ $c = 2 }}{{ end }}a: 1\nb: {{ $c }}":   "a: 1\nb: ?",
		"{{ if .big }}a: 1{{ else }}b: 1{{ end }}":                           "?",
	} {
		got, err := set.render(text, p)
		require.NoError(t, err, text)
		assert.Equal(t, want, strings.ReplaceAll(got, manifest.Unknown, "?"), text)
	}

	_, err := set.render(strings.Repeat("{{ if .a }}a{{ end }}", maxChoices+1), p)
	require.ErrorContains(t, err, "over the limit of 10 conditions")
	_, err = set.render("{{ .name }}", parameters{"team": "shop"})
	require.ErrorContains(t, err, `no entry for key "name"`, "where all parameters are given, none is unknown")
}
