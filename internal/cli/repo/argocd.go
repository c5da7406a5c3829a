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
)

type application struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		Destination    struct{ Namespace string }
		Source         *argoSource
		Sources        []*argoSource
		SourceHydrator struct{ DrySource *argoSource }
	}
}

type argoSource struct {
	RepoURL, Path, Chart, Ref string
	Plugin                    *struct{}
	Kustomize                 *manifest.Edits
	Directory                 *argoDirectory
	Helm                      *struct {
		ReleaseName, Values     string
		ValuesObject            json.RawMessage
		ValueFiles              []string
		IgnoreMissingValueFiles bool
		Parameters              []manifest.Parameter
	}
}

type argoDirectory struct {
	Recurse          bool
	Include, Exclude string
}

func (f *finder) addApplication(ctx context.Context, raw []byte, parent *Target) error {
	var app application
	if err := json.Unmarshal(raw, &app); err != nil {
		return err
	}
	sources := slices.DeleteFunc(app.Spec.Sources, func(s *argoSource) bool { return s == nil })
	if len(sources) == 0 {
		sources = []*argoSource{cmp.Or(app.Spec.Source, app.Spec.SourceHydrator.DrySource, &argoSource{Path: "(none)"})}
	}
	input := manifest.Input{Namespace: app.Spec.Destination.Namespace}
	var dirs []string
	for _, source := range sources {
		if source.Ref != "" && source.Path+source.Chart == "" && !f.isRemote(source.RepoURL) {
			continue
		}
		dir, err := f.addSource(ctx, &input, source, app.Metadata.Name)
		if err != nil {
			return err
		}
		dirs = append(dirs, dir)
	}
	f.add(ctx, &Target{Name: f.deployedName("Application", &app.Metadata, parent, dirs...), deployed: true, parent: parent, input: input})
	return nil
}

func (f *finder) addSource(ctx context.Context, input *manifest.Input, source *argoSource, app string) (dir string, err error) {
	if source.Chart != "" || f.isRemote(source.RepoURL) {
		return "", fmt.Errorf("it deploys from %s, not from this repository", repositoryName(source.RepoURL))
	}
	dir, err = f.folder(source.Path)
	if err != nil {
		return "", err
	}
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + filepath.Base(app) + ".yaml"} {
		if err := manifest.ReadSettings(f.Top, filepath.Join(dir, name), source); err != nil && f.Top.Exists(filepath.Join(dir, name)) {
			return "", err
		}
	}
	implicit := source.Kustomize == nil && source.Helm == nil && source.Directory == nil
	switch {
	case source.Plugin != nil:
		return "", errors.New("only its plugin can render it")
	case source.Kustomize != nil, implicit && manifest.KustomizationIn(f.Top, dir) != "":
		input.Builds = append(input.Builds, manifest.Build{Dir: dir, Edits: ptr.Deref(source.Kustomize, manifest.Edits{})})
	case source.Helm != nil, implicit && f.Top.Exists(filepath.Join(dir, "Chart.yaml")):
		chart, err := f.argoChart(source, dir, app)
		input.Charts = append(input.Charts, chart)
		return dir, err
	default:
		files, err := f.argoFiles(ctx, source, dir)
		input.Found = append(input.Found, files...)
		return dir, err
	}
	return dir, nil
}

func (f *finder) argoChart(source *argoSource, dir, app string) (manifest.Chart, error) {
	chart, helm := manifest.Chart{Dir: dir, Release: app}, source.Helm
	if helm == nil {
		return chart, nil
	}
	chart.Release, chart.Values = cmp.Or(helm.ReleaseName, app), cmp.Or(string(helm.ValuesObject), helm.Values)
	for _, name := range helm.ValueFiles {
		path := filepath.Join(dir, name)
		// $values/a.yaml and /a.yaml both start at the top.
		if first, rest, _ := strings.Cut(name, "/"); first == "" || strings.HasPrefix(first, "$") {
			path = f.fromTop(rest)
		}
		switch {
		case strings.Contains(name, "://"):
			return chart, fmt.Errorf("its value file %q is not in this repository", name)
		case f.Top.Exists(path) || !helm.IgnoreMissingValueFiles:
			chart.ValueFiles = append(chart.ValueFiles, path)
		}
	}
	chart.Parameters = helm.Parameters
	return chart, nil
}

func (f *finder) argoFiles(ctx context.Context, source *argoSource, dir string) (files []string, err error) {
	directory := ptr.Deref(source.Directory, argoDirectory{})
	var names []string
	for _, path := range f.filesUnder(dir) {
		if name := relativeTo(dir, path); directory.Recurse || !strings.Contains(name, "/") {
			names = append(names, name)
		}
	}
	matched, err := matchJob.Call(ctx, f.Worker, matchRequest{directory, names})
	if err != nil {
		return nil, err
	} else if matched.Problem != "" {
		return nil, errors.New(matched.Problem)
	}
	for _, name := range matched.Names {
		switch path := filepath.Join(dir, name); {
		case filepath.Ext(path) == ".jsonnet":
			f.skip(f.relative(path), "Jsonnet is not evaluated")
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
