// Package repo finds what a GitOps repository deploys, and reads each target as a set of its own.
package repo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/cli/confine"
	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/remote"
)

// Target is what one sync applies.
type Target struct {
	// Name is a path from the top of the repository, or the object that deploys one.
	Name string
	// Cluster is the same for the targets that are known to have one destination.
	Cluster string
	// Set holds what could be read, and Err says why that is not all.
	Set *manifest.Set
	Err error

	input manifest.Input
	// parent is set for one that Argo CD or Flux deploys, and is the target that holds their object.
	parent *Target
}

// root returns the target that nothing deploys, and that leads to this one.
func (t *Target) root() *Target {
	for t.parent != nil {
		t = t.parent
	}
	return t
}

// Options say where to look.
type Options struct {
	Dir string
	// Root is the top of the repository. If it is empty, that is Git's top, or else Dir.
	Root confine.Root
	// Restricted lets a kustomization load only files below its own folder.
	Restricted bool
	Renderer   *manifest.Renderer
	// Exclude holds patterns of paths below Dir, or of targets' names. A * matches any run of characters.
	Exclude []string
	// Namespace goes to the objects that get none otherwise.
	Namespace string
	Progress  func(string)
}

// Found is what a repository deploys.
type Found struct {
	// Targets are in order of name.
	Targets []*Target
	// Skipped says what was left out on purpose, and why.
	Skipped []string
	// Unrendered are the files with a Subscription that had no part in any target.
	Unrendered []string
}

// An ApplicationSet can multiply without end, so there are limits on all targets together.
const (
	maxTargets  = 10_000
	maxRendered = 512 << 20
	maxTime     = 30 * time.Minute
)

// Jobs are all that a worker is asked to do.
var Jobs = []child.AnyJob{manifest.RenderJob, remote.Job, expandJob, matchJob}

type finder struct {
	Options
	tree
	targets []*Target
	// named has the targets that were added under each name.
	named   map[string][]*Target
	skipped []string
	began   time.Time
	// cutShort says why the search ended early.
	cutShort error
	// sync is set when only one sync is read.
	sync *Sync
}

func newFinder(options Options) (*finder, error) {
	f := &finder{Options: options, named: map[string][]*Target{}, began: time.Now()}
	return f, f.walk()
}

// Find reads all that a repository deploys.
func Find(ctx context.Context, options Options) (Found, error) {
	f, err := newFinder(options)
	if err != nil {
		return Found{}, err
	}
	f.addRoots(ctx)
	f.addFolders(ctx)
	f.followAll(ctx)
	found := f.found(f.withoutSuperseded())
	found.Unrendered = f.unrendered(found.Targets)
	return found, ctx.Err()
}

func (f *finder) followAll(ctx context.Context) {
	for i := 0; i < len(f.targets); i++ {
		// Those that take values from a ConfigMap go last, since another of them may deploy it.
		takesValues := func(object manifest.Foreign) int { return min(bytes.Count(object.JSON, []byte(`From":`)), 1) }
		for _, object := range slices.SortedStableFunc(slices.Values(f.targets[i].Set.Foreign), func(a, b manifest.Foreign) int { return takesValues(a) - takesValues(b) }) {
			// The other kinds have syncs of their own.
			if !f.mustStop(ctx) && (f.sync == nil || object.Kind == "HelmRelease") {
				f.report(object, "this "+object.Kind, f.targets[i], f.follow(ctx, object, f.targets[i]))
			}
		}
	}
}

func (f *finder) found(targets []*Target) Found {
	if f.cutShort != nil {
		targets = append(targets, &Target{Name: "the rest of the repository", Set: &manifest.Set{}, Err: f.cutShort})
	}
	slices.SortFunc(targets, func(a, b *Target) int { return strings.Compare(a.Name, b.Name) })
	slices.Sort(f.skipped)
	return Found{Targets: targets, Skipped: slices.Compact(f.skipped)}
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
	case f.Renderer.Worker.Received > maxRendered:
		f.cutShort = fmt.Errorf("over the limit of %d MiB for all targets"+advice, maxRendered>>20)
	case time.Since(f.began) > maxTime:
		f.cutShort = fmt.Errorf("over the limit of %s for all targets"+advice, maxTime)
	}
	return f.cutShort != nil || ctx.Err() != nil
}

// notOurs says that something is no part of what was asked for: it is another repository's, is excluded, or deploys nothing.
type notOurs string

func (n notOurs) Error() string { return string(n) }

// unread is a failure to follow an object that is known to deploy these files, which must not then be judged as they are.
type unread struct {
	error
	files []string
}

// report makes a target that fails of an object of Argo CD or Flux that could not be followed.
func (f *finder) report(object manifest.Foreign, subject string, parent *Target, err error) {
	if _, skipped := errors.AsType[notOurs](err); skipped {
		f.skip(object.String(), "%s: %v", subject, err)
	} else if err != nil {
		var header metav1.PartialObjectMetadata
		_ = json.Unmarshal(object.JSON, &header) // A name that does not decode stays empty.
		claimed, _ := errors.AsType[unread](err)
		file := object.File
		// A downloaded file is named by its URL.
		if _, err := f.Top.Stat(file); err == nil {
			file = f.relative(file)
		}
		t := &Target{
			Name: fmt.Sprintf("%s (%s %s)", file, object.Kind, header.Name), Set: &manifest.Set{Files: claimed.files}, parent: parent,
			Err: manifest.Problems{{Location: object.Location, Message: fmt.Sprintf("%s: %v", subject, err)}},
		}
		if f.excludes(t.Name) {
			f.skip(t.Name, "excluded")
		} else {
			f.targets = append(f.targets, t)
		}
	}
}

// claim reports whether a target is new, and not excluded. It numbers one whose name another has taken.
func (f *finder) claim(t *Target) bool {
	namesakes := f.named[t.Name]
	if slices.ContainsFunc(namesakes, func(other *Target) bool { return reflect.DeepEqual(other.input, t.input) }) {
		return false
	}
	f.named[t.Name] = append(namesakes, t)
	excluded := f.excludes(t.Name)
	if len(namesakes) > 0 {
		// One cluster would not have two of a name.
		t.Name, t.Cluster = fmt.Sprintf("%s #%d", t.Name, len(namesakes)+1), ""
	}
	if excluded || f.excludes(t.Name) {
		f.skip(t.Name, "excluded")
		return false
	}
	return true
}

// add reads a target, unless it is known or excluded.
func (f *finder) add(ctx context.Context, t *Target) {
	t.input.Root, t.input.Namespace = f.Top, cmp.Or(t.input.Namespace, f.Namespace)
	if !f.claim(t) || f.mustStop(ctx) {
		return
	}
	f.Progress("Reading " + t.Name)
	t.Cluster = cmp.Or(t.Cluster, t.Name)
	t.Set, t.Err = f.Renderer.Render(ctx, t.input)
	f.targets = append(f.targets, t)
}

// deployedName has the path too, since each cluster of a repository may have an object of the same name.
func (f *finder) deployedName(kind, name string, parent *Target, dirs ...string) string {
	shown := make([]string, len(dirs))
	for i, dir := range dirs {
		shown[i] = f.relative(dir)
		if name, downloaded := f.Renderer.Fetcher.Downloads.Shown(dir); downloaded {
			shown[i] = name
		}
	}
	if f.sync != nil {
		return fmt.Sprintf("%s (%s %s)", strings.Join(shown, ", "), kind, name)
	}
	return fmt.Sprintf("%s (%s %s in %s)", strings.Join(shown, ", "), kind, name, parent.root().Name)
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
		if err == nil && len(applications) == 0 {
			return notOurs("its generators give no Application")
		}
		for _, application := range applications {
			if !f.mustStop(ctx) {
				f.report(object, "an Application of this set", parent, f.addApplication(ctx, application, parent))
			}
		}
		return err
	}
	return nil
}
