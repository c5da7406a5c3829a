package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/remote"
)

type argoHelm struct {
	manifest.Capabilities
	ReleaseName, Namespace, Values                          string
	ValuesObject                                            json.RawMessage
	ValueFiles                                              []string
	IgnoreMissingValueFiles, SkipCrds, SkipSchemaValidation bool
	Parameters, FileParameters                              []manifest.Parameter
}

// withBuildVariables expands what Argo CD does in parameters and in the names of value files. Any other variable is empty.
func withBuildVariables(text string, app *application, source *argoSource) string {
	return os.Expand(text, func(name string) string {
		if strings.HasPrefix(name, "ARGOCD_APP_REVISION") {
			return manifest.Unknown
		}
		return map[string]string{
			"$": "$", "ARGOCD_APP_NAME": app.Metadata.Name, "ARGOCD_APP_NAMESPACE": app.Spec.Destination.Namespace, "ARGOCD_APP_PROJECT_NAME": app.Spec.Project,
			"ARGOCD_APP_SOURCE_REPO_URL": source.RepoURL, "ARGOCD_APP_SOURCE_PATH": source.Path, "ARGOCD_APP_SOURCE_TARGET_REVISION": source.TargetRevision,
		}[name]
	})
}

// argoChart is the chart in dir, of the repository at top.
func (f *finder) argoChart(ctx context.Context, app *application, source *argoSource, top, dir string) (manifest.Chart, error) {
	helm := cmp.Or(source.Helm, &argoHelm{})
	chart := manifest.Chart{
		Dir: dir, Release: cmp.Or(helm.ReleaseName, app.Metadata.Name), Namespace: helm.Namespace,
		Capabilities: helm.Capabilities, SkipCRDs: helm.SkipCrds, SkipSchemas: helm.SkipSchemaValidation,
	}
	if strings.Contains(chart.Release, manifest.Unknown) {
		// The stand-in could make the name too long.
		chart.Release = manifest.Unknown
	}
	for _, name := range helm.ValueFiles {
		if strings.Contains(name, manifest.Unknown) {
			chart.Unknown = "which value files it has depends on a generator that needs a cluster or another service"
			continue
		}
		path, err := f.valueFile(ctx, app, source, name, top, dir)
		if err != nil {
			return chart, err
		}
		paths := f.matching(path)
		if len(paths) == 0 && !helm.IgnoreMissingValueFiles {
			paths = []string{path}
		}
		for _, path := range paths {
			chart.Values = append(chart.Values, manifest.Values{File: path})
		}
	}
	if inline := cmp.Or(string(helm.ValuesObject), helm.Values); strings.Trim(inline, "\" \n") == manifest.Unknown {
		chart.Unknown = "its values depend on a generator that needs a cluster or another service"
	} else {
		chart.Values = append(chart.Values, manifest.Values{Text: inline})
	}
	for _, p := range helm.Parameters {
		chart.Parameters = append(chart.Parameters, manifest.Parameter{Name: p.Name, Value: withBuildVariables(p.Value, app, source), ForceString: p.ForceString})
	}
	for _, p := range helm.FileParameters {
		path, err := f.valueFile(ctx, app, source, p.Path, top, dir)
		if err != nil {
			return chart, err
		}
		chart.Parameters = append(chart.Parameters, manifest.Parameter{Name: p.Name, Path: path})
	}
	return chart, nil
}

// valueFile finds a file that is named from the chart, from the top with /, from the top of another source with $ref/, or by a URL.
func (f *finder) valueFile(ctx context.Context, app *application, source *argoSource, name, top, dir string) (path string, err error) {
	first, rest, _ := strings.Cut(name, "/")
	sources := app.sources()
	if at := slices.IndexFunc(sources, func(s *argoSource) bool { return s.Ref != "" && "$"+s.Ref == first }); at >= 0 {
		top, err = f.topOf(ctx, sources[at])
		return filepath.Join(top, withBuildVariables(rest, app, source)), err
	}
	switch name := withBuildVariables(name, app, source); {
	case strings.Contains(name, "://"):
		dir, err = f.Renderer.Fetcher.Fetch(ctx, remote.Source{Kind: remote.File, URL: name})
		return filepath.Join(dir, remote.FileName), err
	case strings.HasPrefix(name, "/"):
		return filepath.Join(top, name), nil
	case name == "":
		return "", errors.New("one of its value files has no name")
	default:
		return filepath.Join(dir, name), nil
	}
}

// matching returns the file if it exists, or else the repository's files that it is a pattern for.
func (f *finder) matching(path string) (files []string) {
	if f.Renderer.Fetcher.Downloads.RootOf(path, f.Top).Exists(path) {
		return []string{path}
	}
	// With many stars, matching could take any time.
	pattern, err := glob.Compile(strings.ReplaceAll(filepath.ToSlash(path), "**/", "**"), '/')
	if stars := strings.Count(path, "*"); err != nil || stars == 0 || stars > 4 || strings.Contains(path, "{") {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(f.Files), func(file string) bool { return !pattern.Match(filepath.ToSlash(file)) })
}
