package cli

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/cli/confine"
	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/repo"
	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/facts"
)

// target is one set of manifests, which is judged by itself.
type target struct {
	name string
	set  *manifest.Set
	err  error
	// instead are the sets to try in turn if the operator does not support this one's OperatorGroup.
	instead []*manifest.Set
}

// readTargets returns one for each kustomization or part of the repository, or else one for the files. The files are part of every one.
func (o *options) readTargets(ctx context.Context, namespace string, progress func(string)) (targets []target, skipped []string, err error) {
	worker := &child.Worker{Limit: o.renderTimeout}
	defer worker.Close()
	files, err := o.readFiles(ctx, worker, namespace)
	if err != nil || (len(o.kustomizations) == 0 && o.repo == "") {
		return []target{{set: files}}, nil, err
	}
	for _, dir := range o.kustomizations {
		progress("Reading " + dir)
		build := manifest.Build{Dir: dir, Unrestricted: o.restrictor == unrestricted}
		set, err := manifest.Render(ctx, worker, manifest.Input{Root: o.rootOf(dir), Builds: []manifest.Build{build}, Namespace: namespace})
		targets = append(targets, target{name: filepath.ToSlash(filepath.Clean(dir)), set: set, err: err})
	}
	if o.repo != "" {
		var found []*repo.Target
		found, skipped, err = repo.Find(ctx, repo.Options{
			Dir: o.repo, Root: confine.Root(o.root), Exclude: o.exclude, Namespace: namespace, Progress: progress, Worker: worker,
			// Flux lifts the restriction, and whether Argo CD does is a setting on the cluster. So it applies only if asked for.
			Restricted: o.restrictor == restricted,
		})
		if err != nil {
			return nil, nil, err
		}
		for _, t := range found {
			targets = append(targets, target{name: t.Name, set: t.Set, err: t.Err})
		}
	}
	markPartial(targets)
	for _, t := range targets {
		t.set.Add(files)
	}
	if len(targets) == 0 {
		targets = []target{{set: files}}
	}
	return targets, skipped, ctx.Err()
}

// readFiles reads what -f names, and runs the PolicyGenerators among that.
func (o *options) readFiles(ctx context.Context, worker *child.Worker, namespace string) (*manifest.Set, error) {
	input := manifest.Input{Root: confine.Root(o.root), Paths: o.files, Recursive: o.recursive, Stdin: o.streams.In, Namespace: namespace, Exported: o.onlyInstalled}
	var files *manifest.Set
	if err := interruptibly(ctx, func() (err error) { files, err = manifest.Load(input); return err }); err != nil {
		return nil, err
	}
	for _, generator := range files.Generators {
		input := manifest.Input{Root: o.rootOf(filepath.Dir(generator.File)), Generators: []manifest.Foreign{generator}, Namespace: namespace}
		generated, err := manifest.Render(ctx, worker, input)
		if err != nil {
			return nil, err
		}
		files.Add(generated)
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

// markPartial keeps a target from being called Broken for want of a catalog or an OperatorGroup that another one brings.
func markPartial(targets []target) {
	catalogs, groups := map[client.ObjectKey]bool{}, map[string]bool{}
	for _, t := range targets {
		for _, object := range t.set.Objects {
			switch object.Object.(type) {
			case *operators.CatalogSource:
				catalogs[client.ObjectKeyFromObject(object)] = true
			case *operatorsv1.OperatorGroup:
				groups[object.GetNamespace()] = true
			}
		}
	}
	for _, t := range targets {
		has := func(kind client.Object, namespace, name string) bool {
			return slices.ContainsFunc(t.set.Objects, func(o manifest.Object) bool {
				return reflect.TypeOf(o.Object) == reflect.TypeOf(kind) && o.GetNamespace() == namespace && cmp.Or(name, o.GetName()) == o.GetName()
			})
		}
		for _, object := range t.set.Subscriptions() {
			source, namespace := facts.SourceOf(object.Object.(*operators.Subscription)), object.GetNamespace()
			t.set.Partial = t.set.Partial || (catalogs[source] && !has(&operators.CatalogSource{}, source.Namespace, source.Name)) ||
				(groups[namespace] && !has(&operatorsv1.OperatorGroup{}, namespace, ""))
		}
	}
}

// headTargets returns one for each channel of the given catalogs, or for the given bundle. files are part of every one.
func headTargets(ctx context.Context, session *runner.Session, options runner.Options, files *manifest.Set, namespace string) ([]target, error) {
	options.Set = files
	r, err := session.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	subs, err := r.Heads(ctx, namespace)
	var targets []target
	for _, sub := range subs {
		var sets []*manifest.Set
		// Where the namespace has no OperatorGroup, any that the operator supports will do.
		for _, watched := range [][]string{nil, {sub.Namespace}, {sub.Namespace + "-watched"}} {
			group := &operatorsv1.OperatorGroup{ObjectMeta: sub.ObjectMeta, Spec: operatorsv1.OperatorGroupSpec{TargetNamespaces: watched}}
			set := &manifest.Set{Objects: []manifest.Object{{Object: sub}, {Object: group, Intent: manifest.CreateIfNone}}}
			set.Add(files)
			sets = append(sets, set)
		}
		t := target{set: sets[0], instead: sets[1:]}
		if !slices.ContainsFunc(options.Catalogs, func(c runner.Catalog) bool { return c.Bundle }) {
			t.name = fmt.Sprintf("channel %s of %s", sub.Spec.Channel, sub.Spec.CatalogSource)
		}
		targets = append(targets, t)
	}
	return targets, err
}
