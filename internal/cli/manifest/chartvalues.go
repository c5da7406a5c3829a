package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	helmloader "helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/subgate/subgate/internal/text"
)

// chartValues merges them in the order of helm's flags.
func (l *loader) chartValues(layers []Values, parameters []Parameter) (common.Values, error) {
	merged := common.Values{}
	for _, layer := range layers {
		data := []byte(layer.Text)
		if layer.File != "" {
			read, err := l.readSetting(layer.File)
			if err != nil {
				return nil, err
			}
			// Helm 3 takes UTF-16 too.
			decoded, err := readText(bytes.NewReader(read))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", layer.File, err)
			}
			data = []byte(decoded)
		}
		values, err := helmloader.LoadValues(bytes.NewReader(data))
		if err != nil {
			return nil, fmt.Errorf("helm: %s: %s", cmp.Or(layer.File, "the values"), text.Truncate(err.Error(), 200))
		}
		merged = helmloader.MergeMaps(merged, values)
	}
	for _, p := range parameters {
		if err := l.setParameter(p, merged); err != nil {
			return nil, err
		}
	}
	return merged, nil
}

func (l *loader) setParameter(p Parameter, into common.Values) error {
	if p.Path != "" {
		data, err := l.readSetting(p.Path)
		return cmp.Or(err, strvals.ParseLiteralInto(p.Name+"="+string(data), into))
	}
	// Argo CD escapes the commas of all but a list.
	if !strings.HasPrefix(p.Value, "{") || !strings.HasSuffix(p.Value, "}") {
		p.Value = strings.ReplaceAll(strings.ReplaceAll(p.Value, `\,`, ","), ",", `\,`)
	}
	if p.ForceString {
		return strvals.ParseIntoString(p.Name+"="+p.Value, into)
	}
	return strvals.ParseInto(p.Name+"="+p.Value, into)
}

func (l *loader) readSetting(file string) ([]byte, error) {
	l.set.Files, l.set.Rendered = append(l.set.Files, file), append(l.set.Rendered, file)
	return l.rootOf(file).ReadFile(file, maxFileSize)
}

// decidesByUnknown reports whether the templates of OLM's objects do more with an Unknown value than print it.
// It renders them again with an empty mapping for each such value, which is false, and which cannot be compared.
func (l *loader) decidesByUnknown(c Chart, rendered map[string]string) bool {
	values, err := l.chartValues(c.Values, c.Parameters)
	replacements := emptyUnknown(values)
	if err != nil || len(replacements) == 0 {
		return false
	}
	loaded, err := (&chartFiles{loader: l, paths: map[string]string{}}).load(c.Dir, 0)
	if err != nil {
		return true
	}
	keepJudgedTemplates(loaded)
	c.SkipSchemas = true
	again, err := l.runHelm(c, loaded, values)
	for name, output := range again {
		if output != strings.NewReplacer(replacements...).Replace(rendered[name]) {
			return true
		}
	}
	return err != nil
}

// emptyUnknown returns, in pairs, each value that it has replaced and how a template prints the replacement.
func emptyUnknown(values map[string]any) (replacements []string) {
	for key, value := range values {
		if nested, ok := value.(map[string]any); ok {
			replacements = append(replacements, emptyUnknown(nested)...)
		} else if written, _ := value.(string); strings.Contains(written, Unknown) {
			values[key], replacements = map[string]any{}, append(replacements, written, "map[]")
		}
	}
	return replacements
}

func keepJudgedTemplates(loaded *chart.Chart) {
	loaded.Templates = slices.DeleteFunc(loaded.Templates, func(file *common.File) bool {
		return !strings.Contains(file.Name, "/_") && !judgedKind.Match(file.Data)
	})
	for _, dependency := range loaded.Dependencies() {
		keepJudgedTemplates(dependency)
	}
}
