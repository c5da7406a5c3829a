package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/remote"
)

type helmRelease struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		fluxTarget
		ReleaseName   string
		Values        json.RawMessage
		ValuesFrom    []valuesReference
		PostRenderers []json.RawMessage
		Install       struct{ DisableHooks, DisableSchemaValidation bool }
		ChartRef      fluxReference
		Chart         struct{ Spec chartSpec }
	}
}

// chartSpec is that of a HelmChart, or of a HelmRelease's template for one.
type chartSpec struct {
	Chart, Version           string
	ValuesFiles              []string
	IgnoreMissingValuesFiles bool
	SourceRef                fluxReference
}

type valuesReference struct {
	Kind, Name, ValuesKey, TargetPath string
	Optional                          bool
}

func (f *finder) addHelmRelease(ctx context.Context, raw []byte, parent *Target) error {
	var release helmRelease
	if err := json.Unmarshal(raw, &release); err != nil {
		return err
	}
	spec := &release.Spec
	top, dir, err := f.chartOf(ctx, &release, parent)
	if err != nil {
		return err
	}
	chart := manifest.Chart{
		Dir: dir, Release: cmp.Or(spec.ReleaseName, strings.TrimPrefix(spec.TargetNamespace+"-"+release.Metadata.Name, "-")),
		SkipHooks: spec.Install.DisableHooks, SkipSchemas: spec.Install.DisableSchemaValidation, OnCluster: true,
	}
	// Flux shortens a longer name.
	chart.Release = strings.TrimRight(fmt.Sprintf("%.53s", chart.Release), "-.")
	for _, name := range spec.Chart.Spec.ValuesFiles {
		if path := filepath.Join(top, name); strings.Contains(name, "${") {
			chart.Unknown = "which value files it has depends on a variable that only the cluster has"
		} else if len(f.matching(path)) > 0 || !spec.Chart.Spec.IgnoreMissingValuesFiles {
			chart.Defaults = append(chart.Defaults, manifest.Values{File: path})
		}
	}
	for _, from := range spec.ValuesFrom {
		from.addTo(&chart, f.configMap(ctx, parent, fluxReference{from.Kind, from.Name, release.Metadata.Namespace}))
	}
	chart.Values = append(chart.Values, manifest.Values{Text: string(spec.Values)})
	if len(spec.PostRenderers) > 0 {
		chart.Unknown = "its postRenderers are not applied"
	}
	f.add(ctx, &Target{
		Name: f.deployedName("HelmRelease", release.Metadata.Name, parent, dir), Cluster: spec.cluster(parent.Cluster), parent: parent,
		input: manifest.Input{Charts: []manifest.Chart{chart}, Namespace: cmp.Or(spec.TargetNamespace, release.Metadata.Namespace)},
	})
	return nil
}

// addTo gives a chart the values. configMap is nil if they are not known.
func (from *valuesReference) addTo(chart *manifest.Chart, configMap *corev1.ConfigMap) {
	key := cmp.Or(from.ValuesKey, "values.yaml")
	switch text, has := cmp.Or(configMap, &corev1.ConfigMap{}).Data[key]; {
	case configMap == nil && from.TargetPath != "":
		chart.Parameters = append(chart.Parameters, manifest.Parameter{Name: from.TargetPath, Value: manifest.Unknown})
	case configMap == nil:
		chart.Unknown = fmt.Sprintf("its values come from %s %q, which only the cluster has", from.Kind, from.Name)
	case !has && !from.Optional:
		chart.Unknown = fmt.Sprintf("its values come from ConfigMap %q, which has no key %q", from.Name, key)
	case has && from.TargetPath != "":
		chart.Parameters = append(chart.Parameters, manifest.Parameter{Name: from.TargetPath, Value: text})
	default:
		chart.Values = append(chart.Values, manifest.Values{Text: text})
	}
}

// chartOf returns the folder of a release's chart, and that of the source which holds it.
func (f *finder) chartOf(ctx context.Context, release *helmRelease, parent *Target) (top, dir string, err error) {
	wanted := &release.Spec.Chart.Spec
	ref := cmp.Or(release.Spec.ChartRef, wanted.SourceRef)
	ref.Namespace = cmp.Or(ref.Namespace, release.Metadata.Namespace)
	source := f.source(ctx, parent, ref)
	if ref.Kind == "HelmChart" && source != nil {
		*wanted = source.Spec.chartSpec
		ref.Kind, ref.Name = wanted.SourceRef.Kind, wanted.SourceRef.Name
		source = f.source(ctx, parent, ref)
	}
	switch {
	case ref.Kind == "GitRepository" && !f.isOther(ctx, parent, source):
		dir, err = f.folder(wanted.Chart)
		return string(f.Top), dir, err
	case source == nil:
		return "", "", fmt.Errorf("its chart comes from %s %q, which is not in the repository", ref.Kind, ref.Name)
	case ref.Kind == "GitRepository":
		at := source.Spec.Ref
		top, err = f.Renderer.Fetcher.Fetch(ctx, remote.Source{URL: remote.OverHTTPS(source.Spec.URL), Version: cmp.Or(at.Commit, at.Name, at.Semver, at.Tag, at.Branch)})
		return top, filepath.Join(top, filepath.Join("/", wanted.Chart)), err
	}
	top, err = f.Renderer.Fetcher.Fetch(ctx, remote.Source{
		Kind: remote.Chart, URL: source.Spec.URL, Name: wanted.Chart, Version: cmp.Or(wanted.Version, source.Spec.Ref.Semver, source.Spec.Ref.Tag),
	})
	return top, top, err
}
