package repo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	kyaml "sigs.k8s.io/yaml"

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
	Directory                 *struct {
		Recurse          bool
		Include, Exclude string
	}
	Helm *struct {
		ReleaseName, Values     string
		ValuesObject            json.RawMessage
		ValueFiles              []string
		IgnoreMissingValueFiles bool
		Parameters              []struct {
			Name, Value string
			ForceString bool
		}
	}
}

func (f *finder) addApplication(raw []byte, parent *Target) error {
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
		dir, err := f.addSource(&input, source, app.Metadata.Name)
		if err != nil {
			return err
		}
		dirs = append(dirs, dir)
	}
	f.add(&Target{Name: f.deployedName("Application", &app.Metadata, parent, dirs...), deployed: true, parent: parent, input: input})
	return nil
}

func (f *finder) addSource(input *manifest.Input, source *argoSource, app string) (dir string, err error) {
	if source.Chart != "" || f.isRemote(source.RepoURL) {
		return "", fmt.Errorf("it deploys from %s, not from this repository", repositoryName(source.RepoURL))
	}
	if dir, err = f.folder(source.Path); err != nil {
		return "", err
	}
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + filepath.Base(app) + ".yaml"} {
		if overrides, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
			if err := kyaml.Unmarshal(overrides, source); err != nil {
				return "", fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	implicit := source.Kustomize == nil && source.Helm == nil && source.Directory == nil
	switch {
	case source.Plugin != nil:
		return "", errors.New("only its plugin can render it")
	case source.Kustomize != nil, implicit && manifest.KustomizationIn(dir) != "":
		// Whether Argo CD restricts loading is a setting on the cluster.
		input.Builds = append(input.Builds, manifest.Build{Dir: dir, Unrestricted: true, Edits: ptr.Deref(source.Kustomize, manifest.Edits{})})
	case source.Helm != nil, implicit && exists(filepath.Join(dir, "Chart.yaml")):
		chart, err := f.argoChart(source, dir, app)
		input.Charts = append(input.Charts, chart)
		return dir, err
	default:
		files, err := f.argoFiles(source, dir)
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
			path = filepath.Join(f.top, rest)
		}
		switch {
		case !filepath.IsLocal(relativeTo(f.top, path)) || strings.Contains(name, "://"):
			return chart, fmt.Errorf("its value file %q is not in this repository", name)
		case exists(path) || !helm.IgnoreMissingValueFiles:
			chart.ValueFiles = append(chart.ValueFiles, path)
		}
	}
	for _, p := range helm.Parameters {
		flag := "--set="
		if p.ForceString {
			flag = "--set-string="
		}
		value := p.Value
		if !strings.HasPrefix(value, "{") {
			value = strings.ReplaceAll(strings.ReplaceAll(value, `\,`, ","), ",", `\,`)
		}
		chart.Flags = append(chart.Flags, flag+p.Name+"="+value)
	}
	return chart, nil
}

func (f *finder) argoFiles(source *argoSource, dir string) (files []string, err error) {
	recurse, included, excluded := false, "*", ""
	if d := source.Directory; d != nil {
		recurse, included, excluded = d.Recurse, cmp.Or(d.Include, "*"), d.Exclude
	}
	include, err := glob.Compile(included)
	exclude, other := glob.Compile(excluded)
	if err = cmp.Or(err, other); err != nil {
		return nil, err
	}
	for _, path := range f.filesUnder(dir) {
		switch name := relativeTo(dir, path); {
		case !recurse && strings.Contains(name, "/"), !include.Match(name), excluded != "" && exclude.Match(name):
		case filepath.Ext(path) == ".jsonnet":
			f.skip(f.relative(path), "Jsonnet is not evaluated")
		case manifest.IsManifestFile(path) && !manifest.Mentions(path, skipRendering):
			files = append(files, path)
		}
	}
	return files, nil
}

var skipRendering = regexp.MustCompile(`\+argocd:skip-file-rendering`)
