package repo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	kyaml "sigs.k8s.io/yaml"
)

func (l *listing) generate(set *applicationSet, g generator) (all []parameters, err error) {
	switch {
	case g.List != nil:
		err = kyaml.Unmarshal([]byte(g.List.ElementsYaml), &all)
		all = slices.Concat(g.List.Elements, all)
	case g.Git != nil:
		all, err = l.generateFromGit(set, g.Git)
	case g.Matrix != nil && len(g.Matrix.Generators) == 2:
		all, err = l.matrix(set, g.Matrix.Generators[0], g.Matrix.Generators[1])
	case g.Merge != nil && len(g.Merge.Generators) > 0:
		all, err = l.merge(set, g.Merge.MergeKeys, g.Merge.Generators)
	default:
		all, err = withValues(set, openParameters(), g.Clusters.Values)
	}
	if err != nil || g.Selector == nil {
		return all, err
	}
	selector, err := metav1.LabelSelectorAsSelector(g.Selector)
	return slices.DeleteFunc(all, func(p parameters) bool { return err != nil || (!p.isOpen() && !selector.Matches(labels.Set(p.flat()))) }), err
}

func (l *listing) generateFromJSON(set *applicationSet, raw []byte) ([]parameters, error) {
	var g generator
	if err := json.Unmarshal(raw, &g); err != nil {
		return nil, err
	}
	return l.generate(set, g)
}

// matrix lets the second generator use the first one's parameters.
func (l *listing) matrix(set *applicationSet, first, second []byte) (all []parameters, err error) {
	outer, err := l.generateFromJSON(set, first)
	for _, a := range outer {
		rendered, err := set.renderJSON(second, a)
		if err != nil {
			return nil, err
		}
		inner, err := l.generateFromJSON(set, rendered)
		if err != nil {
			return nil, err
		}
		for _, b := range inner {
			all = append(all, overlaid(b, a))
		}
		if len(all) > maxTargets {
			return nil, fmt.Errorf("a matrix is over the limit of %d Applications", maxTargets)
		}
	}
	return all, err
}

func (l *listing) merge(set *applicationSet, keys []string, generators []generator) ([]parameters, error) {
	all, err := l.generate(set, generators[0])
	for _, g := range generators[1:] {
		overrides, failure := l.generate(set, g)
		err = cmp.Or(err, failure)
		if err != nil {
			return nil, err
		}
		var possible []parameters
		for _, override := range overrides {
			for i := range all {
				base, other := all[i].flat(), override.flat()
				if all[i].isOpen() || override.isOpen() {
					// It may or may not match, so both results are judged.
					possible = append(possible, overlaid(all[i], override))
				} else if !slices.ContainsFunc(keys, func(key string) bool { return base[key] != other[key] }) {
					all[i] = overlaid(all[i], override)
				}
			}
		}
		all = append(all, possible...)
	}
	return all, err
}

// overlaid merges mappings at any depth.
func overlaid(base, over map[string]any) map[string]any {
	merged := map[string]any{}
	maps.Copy(merged, base)
	for key, value := range over {
		inner, both := merged[key].(map[string]any)
		if other, ok := value.(map[string]any); both && ok {
			value = overlaid(inner, other)
		}
		merged[key] = value
	}
	return merged
}

func (l *listing) generateFromGit(set *applicationSet, g *gitGenerator) (all []parameters, err error) {
	if l.isRemote(g.RepoURL) {
		return withValues(set, openParameters(), g.Values)
	}
	names, err := l.matchedBy(g)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		contents, dir, file := []parameters{{}}, name, ""
		if len(g.Files) > 0 {
			dir, file = path.Dir(name), path.Base(name)
			contents, err = l.readParameters(l.fromTop(name))
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		for _, content := range contents {
			one, err := withValues(set, overlaid(content, set.pathParameters(g.PathParamPrefix, dir, file)), g.Values)
			if err != nil {
				return nil, err
			}
			all = append(all, one...)
		}
	}
	return all, nil
}

// withValues adds a generator's values, which may use its other parameters, and returns a list of one.
func withValues(set *applicationSet, p parameters, written map[string]string) (_ []parameters, err error) {
	values := map[string]any{}
	for key, text := range written {
		values[key], err = set.render(text, p)
		if err != nil {
			return nil, err
		}
	}
	return []parameters{overlaid(p, parameters{"values": values})}, nil
}

// matchedBy returns, sorted, the folders or files that a generator includes and does not exclude.
func (l *listing) matchedBy(g *gitGenerator) ([]string, error) {
	candidates, patterns, separators := l.Folders, g.Directories, []rune{'/'}
	if len(g.Files) > 0 {
		// Git's own matching, in which * crosses slashes, is Argo CD's default for files.
		candidates, patterns, separators = slices.Concat(l.Files, l.Hidden), g.Files, nil
	}
	matched := map[string]bool{}
	for _, pattern := range patterns {
		compiled, err := glob.Compile(path.Clean(pattern.Path), separators...)
		if err != nil {
			return nil, err
		}
		for _, candidate := range candidates {
			if name := relativeTo(string(l.Top), candidate); name != "." && compiled.Match(name) {
				wanted, seen := matched[name]
				matched[name] = !pattern.Exclude && (wanted || !seen)
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(matched)), func(name string) bool { return !matched[name] }), nil
}

// readParameters reads a file that holds one set of them, or a list.
func (l *listing) readParameters(file string) (list []parameters, err error) {
	data, err := l.Top.ReadFile(file, 32<<20)
	if err == nil && (kyaml.Unmarshal(data, &list) != nil || list == nil) {
		list = make([]parameters, 1)
		err = kyaml.Unmarshal(data, &list[0])
	}
	return list, err
}

func (s *applicationSet) pathParameters(prefix, dir, file string) map[string]any {
	parts := map[string]any{"basename": path.Base(dir), "basenameNormalized": normalize(path.Base(dir)), "filename": file, "filenameNormalized": normalize(file)}
	p := map[string]any{"path": parts}
	if s.Spec.GoTemplate {
		parts["path"], parts["segments"] = dir, strings.Split(dir, "/")
	} else {
		p = map[string]any{"path": dir}
		for key, value := range parts {
			p["path."+key] = value
		}
		for i, segment := range strings.Split(dir, "/") {
			p[fmt.Sprintf("path[%d]", i)] = segment
		}
	}
	if prefix != "" {
		return map[string]any{prefix: p}
	}
	return p
}
