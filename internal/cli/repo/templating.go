package repo

import (
	"regexp"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/gosimple/slug"
	kyaml "sigs.k8s.io/yaml"
)

// templateFunctions are those of an ApplicationSet. None reads the environment or the network.
var templateFunctions = sync.OnceValue(func() template.FuncMap {
	functions := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(functions, name)
	}
	functions["normalize"], functions["slugify"] = normalize, slugify
	functions["toYaml"] = func(value any) (string, error) {
		encoded, err := kyaml.Marshal(value)
		return strings.TrimSuffix(string(encoded), "\n"), err
	}
	functions["fromYaml"], functions["fromYamlArray"] = fromYAML[map[string]any], fromYAML[[]any]
	return functions
})

func fromYAML[T any](text string) (value T, err error) {
	err = kyaml.Unmarshal([]byte(text), &value)
	return value, err
}

var notInName = regexp.MustCompile(`[^-a-z0-9.]`)

func normalize(name string) string {
	return strings.Trim(notInName.ReplaceAllString(strings.ToLower(name), "-"), "-.")
}

// slugify takes a length and whether to cut between words, both optional, and then the name.
func slugify(arguments ...any) (slugged string) {
	slug.MaxLength, slug.EnableSmartTruncate = 50, true
	for _, argument := range arguments {
		switch argument := argument.(type) {
		case int:
			slug.MaxLength = argument
		case bool:
			slug.EnableSmartTruncate = argument
		case string:
			slugged = slug.Make(normalize(argument))
		}
	}
	return slugged
}
