package repo

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/gosimple/slug"
	kyaml "sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/cli/manifest"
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

// openParameters stand for all that a generator would get from a cluster or another service. Each one that is not given is manifest.Unknown.
func openParameters() parameters { return parameters{manifest.Unknown: true} }

func (p parameters) isOpen() bool { return p[manifest.Unknown] != nil }

// parameterUse matches .a.b, and index .a.b "c".
var parameterUse = regexp.MustCompile(`(index\s+)?\$?\B\.([A-Za-z_][\w.]*)(?:\s+"([^"]+)")?`)

// completeFor gives open parameters each one that a Go template names.
func (p parameters) completeFor(text string) parameters {
	if !p.isOpen() {
		return p
	}
	var paths [][]string
	for _, use := range parameterUse.FindAllStringSubmatch(text, -1) {
		path := strings.Split(use[2], ".")
		if use[1] != "" && use[3] != "" {
			path = append(path, use[3])
		}
		paths = append(paths, path)
	}
	// What is there already wins, so a mapping goes before a use of it as a whole.
	slices.SortFunc(paths, func(a, b []string) int { return len(b) - len(a) })
	for _, path := range paths {
		var value any = manifest.Unknown
		for _, key := range slices.Backward(path[1:]) {
			value = map[string]any{key: value}
		}
		p = overlaid(parameters{path[0]: value}, p)
	}
	return p
}
