package repo

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	kustomize "sigs.k8s.io/kustomize/api/types"

	"github.com/subgate/subgate/internal/cli/manifest"
)

// A root is a target that was taken although nothing names it: a kustomization, a chart with its default values, or a plain folder.

// addRoots adds the charts, and the kustomizations that no other includes.
func (f *finder) addRoots(ctx context.Context) {
	dirs, included, reached := slices.Sorted(maps.Keys(f.kustomizations)), map[string]bool{}, map[string]bool{}
	for _, dir := range dirs {
		for _, path := range f.included(dir) {
			included[path] = true
		}
	}
	build := func(dir string) {
		f.add(ctx, &Target{Name: f.relative(dir), input: manifest.Input{Builds: []manifest.Build{{Dir: dir, Unrestricted: !f.Restricted}}}})
	}
	for _, dir := range dirs {
		if included[dir] {
			continue
		}
		f.reach(dir, reached)
		if f.kustomizations[dir].Kind == kustomize.ComponentKind {
			f.skip(f.relative(dir), "a component that nothing includes")
		} else {
			build(dir)
		}
	}
	// In a cycle each is included by another. One of them is built, so that kustomize names the cycle.
	for _, dir := range dirs {
		if included[dir] && !reached[dir] && !f.mustStop(ctx) && f.reach(dir, map[string]bool{})[dir] {
			f.reach(dir, reached)
			build(dir)
		}
	}
	for _, dir := range f.charts {
		if f.chartMayMatter(dir) {
			f.add(ctx, &Target{Name: f.relative(dir), input: manifest.Input{Charts: []manifest.Chart{{Dir: dir}}}})
		}
	}
}

func (f *finder) chartMayMatter(dir string) bool {
	var chart struct {
		Type         string
		Dependencies []struct{}
	}
	if manifest.ReadSettings(f.Top, filepath.Join(dir, "Chart.yaml"), &chart) != nil {
		return true
	}
	return chart.Type != "library" && (len(chart.Dependencies) > 0 || slices.ContainsFunc(f.filesUnder(dir, false), func(path string) bool {
		return filepath.Ext(path) == ".tgz" || f.matters(path)
	}))
}

func (f *finder) matters(path string) bool {
	return manifest.MayMatter(f.Top, path) || manifest.MayDeploy(f.Top, path)
}

// addFolders adds what is left, a folder at a time.
func (f *finder) addFolders(ctx context.Context) {
	read, folders := readBy(f.targets), map[string][]string{}
	for _, path := range f.Files {
		switch owner := f.ownerOf(path); {
		case len(read[path]) > 0 || !manifest.IsManifestFile(path):
		case owner == "" && f.matters(path):
			folders[filepath.Dir(path)] = nil
		case owner == "" || strings.Contains("/"+relativeTo(owner, path), "/templates/") || !f.readable(path) || !manifest.Deploys(f.Top, path):
		case slices.Contains(f.charts, owner):
			// People keep a chart's Application beside it.
			f.add(ctx, &Target{Name: f.relative(path), input: manifest.Input{Found: []string{path}}})
		default:
			f.skip(f.relative(path), "no kustomization reads it, so what it deploys was not followed")
		}
	}
	for _, path := range f.Files {
		if files, wanted := folders[filepath.Dir(path)]; wanted && len(read[path]) == 0 && manifest.IsManifestFile(path) {
			folders[filepath.Dir(path)] = append(files, path)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		f.add(ctx, &Target{Name: f.relative(dir), input: manifest.Input{Found: folders[dir]}})
	}
}

func readBy(targets []*Target) map[string][]*Target {
	readers := map[string][]*Target{}
	for _, t := range targets {
		for _, path := range slices.Concat(t.Set.Files, t.input.Named()) {
			readers[filepath.Clean(path)] = append(readers[filepath.Clean(path)], t)
		}
	}
	return readers
}

// withoutSuperseded drops each root that another target reads in its own way, even one that has failed: a chart's defaults are not what is deployed.
// What such a root deploys goes with it, unless it deploys itself.
func (f *finder) withoutSuperseded() []*Target {
	readers, superseded := readBy(f.targets), map[*Target]bool{}
	allRead := func(t *Target, by func(reader *Target) bool) bool {
		return !slices.ContainsFunc(t.input.Named(), func(path string) bool {
			return (len(t.input.Found) == 0 || f.matters(path)) && !slices.ContainsFunc(readers[path], by)
		})
	}
	for _, t := range f.targets {
		if t.parent == nil {
			superseded[t] = allRead(t, func(reader *Target) bool { return reader.root() != t && !superseded[reader.root()] })
		}
	}
	return slices.DeleteFunc(slices.Clone(f.targets), func(t *Target) bool {
		return superseded[t.root()] || (t.parent == nil && allRead(t, func(reader *Target) bool { return reader != t && reader.root() == t }))
	})
}

func (f *finder) unrendered(targets []*Target) (files []string) {
	rendered := map[string]bool{}
	for _, t := range targets {
		for _, path := range t.Set.Rendered {
			rendered[filepath.Clean(path)] = true
		}
	}
	for _, path := range f.Files {
		// Helm prints nothing of a file that starts with _, but other templates may include it.
		isTemplate := manifest.IsManifestFile(path) || slices.Contains([]string{".tpl", ".tmpl", ".j2", ".jsonnet"}, filepath.Ext(path))
		if !rendered[path] && isTemplate && !strings.HasPrefix(filepath.Base(path), "_") && f.readable(path) && manifest.MaySubscribe(f.Top, path) {
			files = append(files, path)
		}
	}
	return files
}
