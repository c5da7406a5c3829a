package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/cli/confine"
	"github.com/subgate/subgate/internal/cli/imageset"
	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/remote"
	"github.com/subgate/subgate/internal/cli/repo"
	"github.com/subgate/subgate/internal/cli/report"
	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/facts"
)

// unit is one set of manifests that is judged as a whole: a target, or all the targets of one cluster.
type unit struct {
	// name is the first target's.
	name string
	set  *manifest.Set
	// instead are the sets to try in turn if the operator does not support this one's OperatorGroup.
	instead []*manifest.Set
}

// readUnits returns one for each kustomization or cluster of the repository, or else one for the files, which are part of every one.
// What could not be read goes to out.
func (o *options) readUnits(ctx context.Context, namespace string, progress func(string), out *outcome) (units []unit, err error) {
	renderer := o.newRenderer(ctx)
	defer renderer.Close()
	files, err := o.readFiles(ctx, renderer, namespace)
	if files == nil {
		return nil, err
	}
	out.unreadable = o.unreadable("", errors.Join(err, imageset.Faults(files)))
	if len(o.kustomizations) == 0 && !o.hasRepository() {
		return []unit{{set: files}}, ctx.Err()
	}
	found, err := o.findTargets(ctx, renderer, namespace, progress)
	if err != nil {
		return nil, err
	}
	out.skipped = found.Skipped
	for _, t := range found.Targets {
		out.unreadable = append(out.unreadable, o.unreadable(t.Name, errors.Join(t.Err, imageset.Faults(t.Set)))...)
	}
	units = byCluster(found.Targets)
	if o.hasRepository() {
		out.coverage = &report.Coverage{Unrendered: append([]string{}, found.Unrendered...)}
		shareImageSets(units)
	}
	markPartial(units)
	for _, u := range units {
		u.set.Add(files)
	}
	if len(units) == 0 {
		units = []unit{{set: files}}
	}
	return units, ctx.Err()
}

func (o *options) hasRepository() bool { return o.repo != "" || o.sync != "" }

// newRenderer tells charts of the cluster, if there is one. If it cannot be reached, judging says so.
func (o *options) newRenderer(ctx context.Context) *manifest.Renderer {
	r := &manifest.Renderer{Worker: child.Worker{Limit: o.renderTimeout}, Fetcher: remote.Fetcher{Network: remote.Network{InPod: inPod(), Allow: o.networkAllow}}}
	if o.offline() || (len(o.kustomizations) == 0 && !o.hasRepository()) {
		return r
	}
	if cluster, err := o.connect(ctx); err == nil {
		r.Capabilities = cluster.Capabilities()
	}
	return r
}

func (o *options) findTargets(ctx context.Context, renderer *manifest.Renderer, namespace string, progress func(string)) (found repo.Found, err error) {
	options := repo.Options{
		Dir: o.repo, Root: confine.Root(o.root), Exclude: o.exclude, Namespace: namespace, Progress: progress, Renderer: renderer,
		// Flux lifts the restriction, and whether Argo CD does is a setting on the cluster. So it applies only if asked for.
		Restricted: o.restrictor == restricted,
	}
	if o.sync != "" {
		found, err = o.findSync(ctx, options)
		if err != nil {
			err = fmt.Errorf("--sync %s: %w", o.sync, err)
		}
		return found, err
	} else if o.repo != "" {
		return repo.Find(ctx, options)
	}
	for i, dir := range o.kustomizations {
		progress("Reading " + dir)
		build := manifest.Build{Dir: dir, Unrestricted: o.restrictor == unrestricted}
		set, err := renderer.Render(ctx, manifest.Input{Root: o.rootOf(dir), Builds: []manifest.Build{build}, Namespace: namespace})
		found.Targets = append(found.Targets, &repo.Target{Name: filepath.ToSlash(filepath.Clean(dir)), Cluster: strconv.Itoa(i), Set: set, Err: err})
	}
	return found, nil
}

func (o *options) findSync(ctx context.Context, options repo.Options) (repo.Found, error) {
	cluster, err := o.connect(ctx)
	if err != nil {
		return repo.Found{}, err
	}
	sync, err := repo.GetSync(ctx, cluster.Reader, o.sync)
	if err != nil {
		return repo.Found{}, err
	}
	o.prune = cmp.Or(o.prune, sync.Prunes)
	options.Renderer.Fetcher.Own = remote.Repository{URL: sync.Commit.URL, Username: os.Getenv("SUBGATE_GIT_USERNAME"), Password: os.Getenv("SUBGATE_GIT_PASSWORD")}
	return sync.Find(ctx, options)
}

// byCluster joins the targets of each cluster. Their objects say which target they came from.
func byCluster(targets []*repo.Target) (units []unit) {
	sets := map[string]*manifest.Set{}
	for _, t := range targets {
		for i := range t.Set.Objects {
			t.Set.Objects[i].Target = t.Name
		}
		for i := range t.Set.Unjudged {
			t.Set.Unjudged[i].Target = t.Name
		}
		if set := sets[t.Cluster]; set != nil {
			set.Add(t.Set)
		} else {
			sets[t.Cluster], units = t.Set, append(units, unit{name: t.Name, set: t.Set})
		}
	}
	return units
}

// shareImageSets shows each unit the ImageSetConfigurations of the whole repository, since no sync applies those.
func shareImageSets(units []unit) {
	var all []manifest.Foreign
	for _, u := range units {
		for _, object := range u.set.Foreign {
			if object.Kind == imageset.Kind {
				all = append(all, object)
				u.set.Notes = append(u.set.Notes, manifest.Remark{Location: object.Location, Message: "this ImageSetConfiguration is held against every CatalogSource that names one of its catalogs"})
			}
		}
	}
	for _, u := range units {
		u.set.ImageSetsElsewhere = all
	}
}

// unreadable lists each fault of a target.
func (o *options) unreadable(target string, err error) (faults []report.Unreadable) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, part := range joined.Unwrap() {
			faults = append(faults, o.unreadable(target, part)...)
		}
		return faults
	}
	problems, ok := errors.AsType[manifest.Problems](err)
	if !ok && err != nil {
		problems = manifest.Problems{{Message: err.Error()}}
	}
	for _, problem := range problems {
		path := problem.File
		if name, err := filepath.Rel(o.repo, path); o.repo != "" && err == nil && filepath.IsLocal(name) && path != "" {
			path = name
		}
		faults = append(faults, report.Unreadable{Target: target, Location: problem.Location, Path: filepath.ToSlash(path), Message: problem.Message, Fails: true})
	}
	return faults
}

// readFiles reads what -f names, and runs the PolicyGenerators among that. The set holds what could be read, and is nil after an interruption.
func (o *options) readFiles(ctx context.Context, renderer *manifest.Renderer, namespace string) (*manifest.Set, error) {
	input := manifest.Input{Root: confine.Root(o.root), Paths: o.files, Recursive: o.recursive, Stdin: o.streams.In, Namespace: namespace, Exported: o.onlyInstalled}
	var files *manifest.Set
	err := interruptibly(ctx, func() (err error) { files, err = manifest.Load(input); return err })
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	problems, _ := errors.AsType[manifest.Problems](err)
	for _, generator := range files.Generators {
		input := manifest.Input{Root: o.rootOf(filepath.Dir(generator.File)), Generators: []manifest.Foreign{generator}, Namespace: namespace}
		generated, err := renderer.Render(ctx, input)
		more, _ := errors.AsType[manifest.Problems](err)
		problems = append(problems, more...)
		files.Add(generated)
	}
	if len(problems) > 0 {
		return files, problems
	}
	return files, nil
}

// rootOf returns the repository of a kustomization or a generator. Without Git, the working directory will do if it
// holds the folder, since bases lie beside their overlays.
func (o *options) rootOf(dir string) confine.Root {
	if o.root != "" {
		return confine.Root(o.root)
	}
	if top, found := confine.GitTop(dir); found {
		return top
	}
	here := confine.Abs(".")
	if name, err := filepath.Rel(here, confine.Abs(dir)); err == nil && filepath.IsLocal(name) && here != filepath.Dir(here) {
		return "."
	}
	return confine.Root(dir)
}

// markPartial keeps a unit from being called Broken for want of a catalog or an OperatorGroup that another one brings.
func markPartial(units []unit) {
	catalogs, groups := map[client.ObjectKey]bool{}, map[string]bool{}
	for _, t := range units {
		for _, object := range t.set.Objects {
			switch object.Object.(type) {
			case *operators.CatalogSource:
				catalogs[client.ObjectKeyFromObject(object)] = true
			case *operatorsv1.OperatorGroup:
				groups[object.GetNamespace()] = true
			}
		}
	}
	for _, t := range units {
		has := func(kind client.Object, namespace, name string) bool {
			return slices.ContainsFunc(t.set.Objects, func(o manifest.Object) bool {
				return reflect.TypeOf(o.Object) == reflect.TypeOf(kind) && o.GetNamespace() == namespace && cmp.Or(name, o.GetName()) == o.GetName()
			})
		}
		// Nothing ties an extension to the set that has its catalog, namespace or account.
		t.set.Partial = t.set.Partial || (len(units) > 1 && len(t.set.Extensions()) > 0)
		for _, object := range t.set.Subscriptions() {
			source, namespace := facts.SourceOf(object.Object.(*operators.Subscription)), object.GetNamespace()
			t.set.Partial = t.set.Partial || (catalogs[source] && !has(&operators.CatalogSource{}, source.Namespace, source.Name)) ||
				(groups[namespace] && !has(&operatorsv1.OperatorGroup{}, namespace, ""))
		}
	}
}

// headUnits returns one for each channel of the given catalogs, or for the given bundle. files are part of every one.
func headUnits(ctx context.Context, session *runner.Session, options runner.Options, files *manifest.Set, namespace string) ([]unit, error) {
	options.Set = files
	r, err := session.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	subs, err := r.Heads(ctx, namespace)
	var units []unit
	for _, sub := range subs {
		var sets []*manifest.Set
		// Where the namespace has no OperatorGroup, any that the operator supports will do.
		for _, watched := range [][]string{nil, {sub.Namespace}, {sub.Namespace + "-watched"}} {
			group := &operatorsv1.OperatorGroup{ObjectMeta: sub.ObjectMeta, Spec: operatorsv1.OperatorGroupSpec{TargetNamespaces: watched}}
			set := &manifest.Set{Objects: []manifest.Object{{Object: sub}, {Object: group, Intent: manifest.CreateIfNone}}}
			set.Add(files)
			sets = append(sets, set)
		}
		t := unit{set: sets[0], instead: sets[1:]}
		if !slices.ContainsFunc(options.Catalogs, func(c runner.Catalog) bool { return c.Bundle }) {
			t.name = fmt.Sprintf("channel %s of %s", sub.Spec.Channel, sub.Spec.CatalogSource)
		}
		units = append(units, t)
	}
	return units, err
}
