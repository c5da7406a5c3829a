// Package repo finds what a GitOps repository deploys, and reads each target as a set of its own.
package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kustomize "sigs.k8s.io/kustomize/api/types"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/cli/confine"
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
	// Root is the top of the repository. If it is empty, that is Git's top, or else Dir.
	Root confine.Root
	// Restricted lets a kustomization load only files below its own folder.
	Restricted bool
	Worker     *child.Worker
	// Exclude holds patterns of paths below Dir, or of targets' names. A * matches any run of characters.
	Exclude []string
	// Namespace goes to the objects that get none otherwise.
	Namespace string
	Progress  func(string)
}

// An ApplicationSet can multiply without end, so there are limits on all targets together.
const (
	maxTargets  = 10_000
	maxRendered = 512 << 20
	maxTime     = 30 * time.Minute
)

// Jobs are what Find asks of the worker.
var Jobs = []child.AnyJob{manifest.RenderJob, expandJob, matchJob}

type finder struct {
	Options
	tree
	targets []*Target
	named   map[string]bool
	skipped []string
	began   time.Time
	// cutShort says why the search ended early.
	cutShort error
}

// Find returns the targets in order of name, and says what it skipped and why.
func Find(ctx context.Context, options Options) (targets []*Target, skipped []string, err error) {
	f := &finder{Options: options, named: map[string]bool{}, began: time.Now()}
	if err := f.walk(); err != nil {
		return nil, nil, err
	}
	f.addRoots(ctx)
	f.addFolders(ctx)
	for i := 0; i < len(f.targets); i++ {
		for _, object := range f.targets[i].Set.Foreign {
			if !f.mustStop(ctx) {
				f.report(object, "this "+object.Kind, f.follow(ctx, object, f.targets[i]))
			}
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	targets = f.worthJudging()
	if f.cutShort != nil {
		targets = append(targets, &Target{Name: "the rest of the repository", Set: &manifest.Set{}, Err: f.cutShort})
	}
	slices.SortFunc(targets, func(a, b *Target) int { return strings.Compare(a.Name, b.Name) })
	slices.Sort(f.skipped)
	return targets, slices.Compact(f.skipped), ctx.Err()
}

func (f *finder) skip(what, format string, args ...any) {
	f.skipped = append(f.skipped, what+": "+fmt.Sprintf(format, args...))
}

// mustStop reports whether the command was interrupted, or the repository as a whole is past a limit.
func (f *finder) mustStop(ctx context.Context) bool {
	const advice = "; narrow them with --exclude"
	switch {
	case len(f.targets) >= maxTargets:
		f.cutShort = fmt.Errorf("over the limit of %d targets"+advice, maxTargets)
	case f.Worker.Received > maxRendered:
		f.cutShort = fmt.Errorf("over the limit of %d MiB for all targets"+advice, maxRendered>>20)
	case time.Since(f.began) > maxTime:
		f.cutShort = fmt.Errorf("over the limit of %s for all targets"+advice, maxTime)
	}
	return f.cutShort != nil || ctx.Err() != nil
}

// report says why an object of Argo CD or Flux was not followed. What was refused makes a target that fails, and the rest is skipped.
func (f *finder) report(object manifest.Foreign, subject string, err error) {
	if err == nil {
		return
	}
	if !manifest.Refused(err) {
		f.skip(object.String(), "%s: %v", subject, err)
		return
	}
	var header metav1.PartialObjectMetadata
	_ = json.Unmarshal(object.JSON, &header) // A name that does not decode stays empty.
	name := fmt.Sprintf("%s (%s %s)", f.relative(object.File), object.Kind, header.Name)
	if f.claim(name) {
		problems := manifest.Problems{{Location: object.Location, Message: fmt.Sprintf("%s: %v", subject, err)}}
		f.targets = append(f.targets, &Target{Name: name, Set: &manifest.Set{Refused: true}, Err: problems, deployed: true})
	}
}

// claim reports whether a target's name is new, and not excluded.
func (f *finder) claim(name string) bool {
	if f.named[name] {
		return false
	}
	f.named[name] = true
	if f.excludes(name) {
		f.skip(name, "excluded")
		return false
	}
	return true
}

// add reads a target, unless it is known or excluded.
func (f *finder) add(ctx context.Context, t *Target) {
	if !f.claim(t.Name) || f.mustStop(ctx) {
		return
	}
	f.Progress("Reading " + t.Name)
	t.input.Root, t.input.Namespace = f.Top, cmp.Or(t.input.Namespace, f.Namespace)
	for i := range t.input.Builds {
		t.input.Builds[i].Unrestricted = !f.Restricted
	}
	t.Set, t.Err = manifest.Render(ctx, f.Worker, t.input)
	f.targets = append(f.targets, t)
}

// addRoots adds the charts, and the kustomizations that no other includes.
func (f *finder) addRoots(ctx context.Context) {
	dirs, included, reached := slices.Sorted(maps.Keys(f.kustomizations)), map[string]bool{}, map[string]bool{}
	for _, dir := range dirs {
		for _, path := range f.included(dir) {
			included[path] = true
		}
	}
	build := func(dir string) {
		f.add(ctx, &Target{Name: f.relative(dir), input: manifest.Input{Builds: []manifest.Build{{Dir: dir}}}})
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
		if slices.ContainsFunc(f.filesUnder(dir), f.matters) {
			f.add(ctx, &Target{Name: f.relative(dir), input: manifest.Input{Charts: []manifest.Chart{{Dir: dir}}}})
		} else {
			f.skip(f.relative(dir), "a chart whose own files hold nothing to judge")
		}
	}
}

func (f *finder) mayMatter(path string) bool { return manifest.MayMatter(f.Top, path) }

func (f *finder) matters(path string) bool {
	return f.mayMatter(path) || manifest.MayDeploy(f.Top, path)
}

// addFolders adds what is left, a folder at a time.
func (f *finder) addFolders(ctx context.Context) {
	read, folders := readBy(f.targets), map[string][]string{}
	for _, path := range f.Files {
		switch owner := f.ownerOf(path); {
		case len(read[path]) > 0 || !manifest.IsManifestFile(path) || slices.Contains(f.charts, owner):
		case owner == "":
			folders[filepath.Dir(path)] = append(folders[filepath.Dir(path)], path)
		case path != manifest.KustomizationIn(f.Top, owner) && f.mayMatter(path):
			f.skip(f.relative(path), "no kustomization that was built reads it")
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		f.add(ctx, &Target{Name: f.relative(dir), input: manifest.Input{Found: folders[dir]}})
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
func (f *finder) ownFiles(t *Target) []string {
	switch {
	case t.deployed:
		return nil
	case len(t.input.Builds) > 0:
		return []string{manifest.KustomizationIn(f.Top, t.input.Builds[0].Dir)}
	case len(t.input.Charts) > 0:
		return []string{filepath.Join(t.input.Charts[0].Dir, "Chart.yaml")}
	}
	return slices.DeleteFunc(slices.Clone(t.input.Found), func(path string) bool { return !f.matters(path) })
}

// worthJudging drops a target that another reads in its own way, and one that fails over something that is not judged.
func (f *finder) worthJudging() (targets []*Target) {
	readers := readBy(f.targets)
	for _, t := range f.targets {
		own := f.ownFiles(t)
		covered := !t.deployed && !slices.ContainsFunc(own, func(path string) bool {
			return !slices.ContainsFunc(readers[path], func(other *Target) bool { return other != t && (other.deployed || other.Err == nil) })
		})
		switch {
		case covered:
		case t.Set.Refused:
			targets = append(targets, t)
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
	paths := map[string]bool{}
	for _, build := range t.input.Builds {
		paths[build.Dir] = true
		f.reach(build.Dir, paths)
	}
	for _, chart := range t.input.Charts {
		paths[chart.Dir] = true
	}
	for path := range paths {
		if slices.ContainsFunc(f.filesUnder(path), f.mayMatter) {
			return true
		}
	}
	return slices.ContainsFunc(t.Set.Files, f.mayMatter)
}

func (f *finder) follow(ctx context.Context, object manifest.Foreign, parent *Target) error {
	switch object.Kind {
	case "Kustomization":
		return f.addFluxKustomization(ctx, object.JSON, parent)
	case "HelmRelease":
		return f.addHelmRelease(ctx, object.JSON, parent)
	case "Application":
		return f.addApplication(ctx, object.JSON, parent)
	case "ApplicationSet":
		applications, err := f.expand(ctx, object.JSON)
		for _, application := range applications {
			if !f.mustStop(ctx) {
				f.report(object, "an Application of this set", f.addApplication(ctx, application, parent))
			}
		}
		return err
	}
	return nil
}
