// Package repo finds what a GitOps repository deploys, and reads each target as a set of its own.
package repo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	kustomize "sigs.k8s.io/kustomize/api/types"

	"github.com/subgate/subgate/internal/cli/manifest"
)

// Target is what one sync applies.
type Target struct {
	// Name is a path from the top of the repository, or the object that deploys one.
	Name string
	Set  *manifest.Set
	// Err says why some of it could not be read.
	Err error

	input manifest.Input
	// deployed is set for one that Argo CD or Flux names, and parent is then the target that holds that object.
	deployed bool
	parent   *Target
}

// Options say where to look.
type Options struct {
	Dir string
	// Exclude holds patterns of paths below Dir, or of targets' names. A * matches any run of characters.
	Exclude []string
	// Namespace goes to the objects that get none otherwise.
	Namespace string
	Progress  func(string)
}

// An ApplicationSet can multiply without end.
const maxTargets = 10_000

type finder struct {
	Options
	tree
	targets []*Target
	named   map[string]bool
	skipped []string
}

// Find returns the targets in order of name, and says what it skipped and why.
func Find(ctx context.Context, options Options) (targets []*Target, skipped []string, err error) {
	f := &finder{Options: options, named: map[string]bool{}}
	if err := f.walk(); err != nil {
		return nil, nil, err
	}
	f.addRoots()
	f.addFolders()
	for i := 0; i < len(f.targets) && ctx.Err() == nil; i++ {
		if len(f.targets) > maxTargets {
			return nil, nil, fmt.Errorf("over the limit of %d targets; narrow them with --exclude", maxTargets)
		}
		for _, object := range f.targets[i].Set.Foreign {
			if err := f.follow(object, f.targets[i]); err != nil {
				f.skip(object.String(), "this %s: %v", object.Kind, err)
			}
		}
	}
	targets = f.worthJudging()
	slices.SortFunc(targets, func(a, b *Target) int { return strings.Compare(a.Name, b.Name) })
	slices.Sort(f.skipped)
	return targets, slices.Compact(f.skipped), ctx.Err()
}

func (f *finder) skip(what, format string, args ...any) {
	f.skipped = append(f.skipped, what+": "+fmt.Sprintf(format, args...))
}

// add reads a target, unless it is known or excluded.
func (f *finder) add(t *Target) {
	if f.named[t.Name] || len(f.targets) > maxTargets {
		return
	}
	if f.named[t.Name] = true; f.excludes(t.Name) {
		f.skip(t.Name, "excluded")
		return
	}
	f.Progress("Reading " + t.Name)
	t.input.Namespace = cmp.Or(t.input.Namespace, f.Namespace)
	t.Set, t.Err = manifest.Load(t.input)
	f.targets = append(f.targets, t)
}

// addRoots adds the charts, and the kustomizations that no other includes.
func (f *finder) addRoots() {
	included := map[string]bool{}
	for dir, k := range f.kustomizations {
		for _, name := range slices.Concat(k.Resources, k.Components) {
			included[filepath.Join(dir, name)] = included[filepath.Join(dir, name)] || filepath.Join(dir, name) != dir
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(f.kustomizations)) {
		switch {
		case included[dir]:
		case f.kustomizations[dir].Kind == kustomize.ComponentKind:
			f.skip(f.relative(dir), "a component that nothing includes")
		default:
			f.add(&Target{Name: f.relative(dir), input: manifest.Input{Builds: []manifest.Build{{Dir: dir, Unrestricted: true}}}})
		}
	}
	for _, dir := range f.charts {
		if slices.ContainsFunc(f.filesUnder(dir), matters) {
			f.add(&Target{Name: f.relative(dir), input: manifest.Input{Charts: []manifest.Chart{{Dir: dir}}}})
		} else {
			f.skip(f.relative(dir), "a chart whose own files hold nothing to judge")
		}
	}
}

func matters(path string) bool { return manifest.MayMatter(path) || manifest.MayDeploy(path) }

// addFolders adds what is left, a folder at a time.
func (f *finder) addFolders() {
	read, folders := readBy(f.targets), map[string][]string{}
	for _, path := range f.files {
		switch owner := f.ownerOf(path); {
		case len(read[path]) > 0 || !manifest.IsManifestFile(path) || slices.Contains(f.charts, owner):
		case owner == "":
			folders[filepath.Dir(path)] = append(folders[filepath.Dir(path)], path)
		case path != manifest.KustomizationIn(owner) && manifest.MayMatter(path):
			f.skip(f.relative(path), "no kustomization that was built reads it")
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		f.add(&Target{Name: f.relative(dir), input: manifest.Input{Found: folders[dir]}})
	}
}

func readBy(targets []*Target) map[string][]*Target {
	readers := map[string][]*Target{}
	for _, t := range targets {
		for _, path := range t.Set.Files {
			readers[filepath.Clean(path)] = append(readers[filepath.Clean(path)], t)
		}
	}
	return readers
}

// ownFiles are those for which a target was taken, although nothing names it.
func (t *Target) ownFiles() []string {
	switch {
	case t.deployed:
		return nil
	case len(t.input.Builds) > 0:
		return []string{manifest.KustomizationIn(t.input.Builds[0].Dir)}
	case len(t.input.Charts) > 0:
		return []string{filepath.Join(t.input.Charts[0].Dir, "Chart.yaml")}
	}
	return slices.DeleteFunc(slices.Clone(t.input.Found), func(path string) bool { return !matters(path) })
}

// worthJudging drops a target that another reads in its own way, and one that fails over something that is not judged.
func (f *finder) worthJudging() (targets []*Target) {
	readers := readBy(f.targets)
	for _, t := range f.targets {
		own := t.ownFiles()
		covered := !t.deployed && !slices.ContainsFunc(own, func(path string) bool {
			return !slices.ContainsFunc(readers[path], func(other *Target) bool { return other != t && (other.deployed || other.Err == nil) })
		})
		switch {
		case covered:
		case t.Err != nil && len(t.input.Charts) > 0 && !t.deployed && len(t.Set.Objects) == 0:
			f.skip(t.Name, "it does not render with its default values: %v", t.Err)
		case t.Err != nil && !f.mayHoldSubscriptions(t):
			f.skip(t.Name, "it could not be read, and its files hold nothing to judge: %v", t.Err)
		default:
			targets = append(targets, t)
		}
	}
	return targets
}

// mayHoldSubscriptions looks beside the files that were read too, since a build stops at its first fault.
func (f *finder) mayHoldSubscriptions(t *Target) bool {
	seen := map[string]bool{}
	var reaches func(path string) bool
	reaches = func(path string) bool {
		if seen[path] {
			return false
		}
		seen[path] = true
		k := f.kustomizations[path]
		return slices.ContainsFunc(f.filesUnder(path), manifest.MayMatter) ||
			k != nil && slices.ContainsFunc(slices.Concat(k.Resources, k.Components), func(name string) bool { return reaches(filepath.Join(path, name)) })
	}
	return slices.ContainsFunc(t.Set.Files, manifest.MayMatter) ||
		slices.ContainsFunc(t.input.Builds, func(b manifest.Build) bool { return reaches(b.Dir) }) ||
		slices.ContainsFunc(t.input.Charts, func(c manifest.Chart) bool { return reaches(c.Dir) })
}

func (f *finder) follow(object manifest.Foreign, parent *Target) error {
	switch object.Kind {
	case "Kustomization":
		return f.addFluxKustomization(object.JSON, parent)
	case "HelmRelease":
		return f.addHelmRelease(object.JSON, parent)
	case "Application":
		return f.addApplication(object.JSON, parent)
	case "ApplicationSet":
		applications, err := f.expand(object.JSON)
		for _, application := range applications {
			if err := f.addApplication(application, parent); err != nil {
				f.skip(object.String(), "an Application of this set: %v", err)
			}
		}
		return err
	}
	return nil
}
