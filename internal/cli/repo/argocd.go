package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/remote"
)

type application struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Project        string
		Destination    struct{ Server, Name, Namespace string }
		Source         *argoSource
		Sources        []*argoSource
		SourceHydrator struct{ DrySource *argoSource }
	}
}

type argoSource struct {
	RepoURL, TargetRevision, Path, Chart, Ref string
	Plugin                                    *struct{}
	Kustomize                                 *manifest.Edits
	Directory                                 *argoDirectory
	Helm                                      *argoHelm
}

type argoDirectory struct {
	Recurse          bool
	Include, Exclude string
}

func (a *application) sources() []*argoSource {
	sources := slices.DeleteFunc(slices.Clone(a.Spec.Sources), func(s *argoSource) bool { return s == nil })
	if len(sources) == 0 {
		return []*argoSource{cmp.Or(a.Spec.Source, a.Spec.SourceHydrator.DrySource, &argoSource{Path: "(none)"})}
	}
	return sources
}

// cluster is empty if the destination is not known. own is the cluster that has the Application.
func (a *application) cluster(own string) string {
	switch destination := strings.TrimSuffix(cmp.Or(a.Spec.Destination.Server, a.Spec.Destination.Name), "/"); {
	case destination == "", destination == "in-cluster", strings.HasPrefix(destination, "https://kubernetes.default.svc"):
		return own
	case strings.Contains(destination, manifest.Unknown):
		return ""
	default:
		return "destination " + destination
	}
}

func (f *finder) addApplication(ctx context.Context, raw []byte, parent *Target) error {
	var app application
	if err := json.Unmarshal(raw, &app); err != nil {
		return err
	}
	input := manifest.Input{Root: f.Top, Namespace: app.Spec.Destination.Namespace}
	var dirs []string
	var foreign error
	for _, source := range app.sources() {
		if source.Ref != "" && source.Path+source.Chart == "" {
			continue
		}
		var own manifest.Input
		dir, err := f.addSource(ctx, &own, &app, source)
		input.Sources = append(input.Sources, own)
		if _, skipped := errors.AsType[notOurs](err); skipped {
			foreign = err
		} else if err != nil {
			return unread{err, append(input.Named(), filepath.Join(dir, "Chart.yaml"), manifest.KustomizationIn(f.Top, dir))}
		} else {
			dirs = append(dirs, dir)
		}
	}
	if len(dirs) > 0 {
		f.add(ctx, &Target{Name: f.deployedName("Application", app.Metadata.Name, parent, dirs...), Cluster: app.cluster(parent.Cluster), parent: parent, input: input})
	}
	return foreign
}

// topOf returns the folder of a source's Git repository.
func (f *finder) topOf(ctx context.Context, source *argoSource) (string, error) {
	if !f.isRemote(source.RepoURL) {
		return string(f.Top), nil
	}
	return f.Renderer.Fetcher.Fetch(ctx, remote.Source{URL: remote.OverHTTPS(source.RepoURL), Version: source.TargetRevision})
}

// addRemoteChart adds a chart from elsewhere, since the values that this repository gives it decide what it holds.
func (f *finder) addRemoteChart(ctx context.Context, input *manifest.Input, app *application, source *argoSource) (dir string, err error) {
	packed := remote.Source{Kind: remote.Chart, URL: source.RepoURL, Name: source.Chart, Version: source.TargetRevision}
	if source.Chart != "" && !strings.Contains(packed.URL, "://") {
		packed.URL = "oci://" + packed.URL
	}
	if source.Chart != "" || strings.HasPrefix(packed.URL, "oci://") {
		dir, err = f.Renderer.Fetcher.Fetch(ctx, packed)
	} else {
		dir, err = f.topOf(ctx, source)
	}
	if err != nil {
		return "", err
	}
	top := dir
	if source.Chart == "" {
		dir = filepath.Join(top, filepath.Join("/", source.Path))
	}
	chart, err := f.argoChart(ctx, app, source, top, dir)
	input.Charts = append(input.Charts, chart)
	return dir, err
}

func (f *finder) addSource(ctx context.Context, input *manifest.Input, app *application, source *argoSource) (dir string, err error) {
	if source.Chart != "" || (source.Helm != nil && f.isRemote(source.RepoURL)) {
		return f.addRemoteChart(ctx, input, app, source)
	} else if f.isRemote(source.RepoURL) {
		return "", notOurs(fmt.Sprintf("it deploys from %s, not from this repository", repositoryName(source.RepoURL)))
	}
	if f.sync == nil && !slices.Contains([]string{"", "HEAD", "main", "master"}, source.TargetRevision) && !f.Top.Exists(f.fromTop(source.Path)) && !strings.Contains(source.Path, manifest.Unknown) {
		return "", notOurs(fmt.Sprintf("its path %q is not in this checkout, and it deploys revision %q", source.Path, source.TargetRevision))
	}
	dir, err = f.folder(source.Path)
	if err != nil {
		return "", err
	}
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + filepath.Base(app.Metadata.Name) + ".yaml"} {
		if err := manifest.ReadSettings(f.Top, filepath.Join(dir, name), source); err != nil && f.Top.Exists(filepath.Join(dir, name)) {
			return dir, err
		}
	}
	implicit := source.Kustomize == nil && source.Helm == nil && source.Directory == nil
	switch {
	case source.Plugin != nil:
		return dir, errors.New("only its plugin can render it")
	case source.Helm != nil, implicit && f.Top.Exists(filepath.Join(dir, "Chart.yaml")) && manifest.KustomizationIn(f.Top, dir) == "":
		chart, err := f.argoChart(ctx, app, source, string(f.Top), dir)
		input.Charts = append(input.Charts, chart)
		return dir, err
	case source.Kustomize != nil, implicit && manifest.KustomizationIn(f.Top, dir) != "":
		input.Builds = append(input.Builds, manifest.Build{Dir: dir, Unrestricted: !f.Restricted, Edits: ptr.Deref(source.Kustomize, manifest.Edits{})})
		return dir, nil
	}
	files, err := f.argoFiles(ctx, source, dir)
	input.Found = append(input.Found, files...)
	return dir, err
}

func (f *finder) argoFiles(ctx context.Context, source *argoSource, dir string) (files []string, err error) {
	directory := ptr.Deref(source.Directory, argoDirectory{})
	var names []string
	for _, path := range f.filesUnder(dir, true) {
		if name := relativeTo(dir, path); directory.Recurse || !strings.Contains(name, "/") {
			names = append(names, name)
		}
	}
	matched, err := matchJob.Call(ctx, &f.Renderer.Worker, matchRequest{directory, names})
	if err != nil {
		return nil, err
	} else if matched.Problem != "" {
		return nil, errors.New(matched.Problem)
	}
	for _, name := range matched.Names {
		switch path := filepath.Join(dir, name); {
		case filepath.Ext(path) == ".jsonnet":
			return files, fmt.Errorf("%s is Jsonnet, which is not evaluated", f.relative(path))
		case !manifest.IsManifestFile(path):
		case !f.readable(path) || !manifest.Mentions(f.Top, path, skipRendering):
			files = append(files, path)
		}
	}
	return files, nil
}

func (f *finder) readable(path string) bool {
	_, err := f.Top.Stat(path)
	return err == nil
}

var skipRendering = regexp.MustCompile(`\+argocd:skip-file-rendering`)

type matchRequest struct {
	Directory argoDirectory
	Names     []string
}

type matchReply struct {
	Names   []string
	Problem string
}

// matchJob picks the names that a directory source includes. It runs in the worker, since a pattern can take any time.
var matchJob = child.Job[matchRequest, matchReply]{Name: "match", Do: func(request matchRequest) matchReply {
	include, err := glob.Compile(cmp.Or(request.Directory.Include, "*"))
	exclude, other := glob.Compile(request.Directory.Exclude)
	if err := cmp.Or(err, other); err != nil {
		return matchReply{Problem: err.Error()}
	}
	return matchReply{Names: slices.DeleteFunc(request.Names, func(name string) bool {
		return !include.Match(name) || (request.Directory.Exclude != "" && exclude.Match(name))
	})}
}}
