package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/cli/manifest"
)

type fluxKustomization struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		manifest.Edits
		Path, TargetNamespace string
		PostBuild             *struct {
			Substitute         map[string]string
			SubstituteFrom     []struct{ Kind, Name string }
			SubstituteStrategy string
		}
	}
}

// deployedName has the path too, since each cluster of a repository may have an object of the same name.
func (f *finder) deployedName(kind string, object *metav1.ObjectMeta, parent *Target, dirs ...string) string {
	for i, dir := range dirs {
		dirs[i] = f.relative(dir)
	}
	root := parent
	for root.parent != nil {
		root = root.parent
	}
	return fmt.Sprintf("%s (%s %s in %s)", strings.Join(dirs, ", "), kind, object.Name, root.Name)
}

func (f *finder) addFluxKustomization(ctx context.Context, raw []byte, parent *Target) error {
	var k fluxKustomization
	if err := json.Unmarshal(raw, &k); err != nil {
		return err
	}
	dir, err := f.folder(k.Spec.Path)
	if err != nil {
		return err
	}
	build := manifest.Build{Dir: dir, Generated: manifest.KustomizationIn(f.Top, dir) == "", Edits: k.Spec.Edits}
	build.Edits.Namespace = k.Spec.TargetNamespace
	if build.Generated {
		build.Resources, err = f.fluxResources(dir)
		if err != nil {
			return err
		}
	}
	if post := k.Spec.PostBuild; post != nil && (len(post.Substitute)+len(post.SubstituteFrom) > 0 || post.SubstituteStrategy == "Always") {
		known := &manifest.Variables{Values: map[string]string{}, Complete: true}
		for _, from := range post.SubstituteFrom {
			configMap := f.configMap(parent, from.Name)
			if from.Kind != "ConfigMap" || configMap == nil {
				// It may override any value so far.
				known = &manifest.Variables{Values: map[string]string{}}
				continue
			}
			maps.Copy(known.Values, configMap.Data)
		}
		maps.Copy(known.Values, post.Substitute)
		build.Variables = known
	}
	f.add(ctx, &Target{Name: f.deployedName("Kustomization", &k.Metadata, parent, dir), deployed: true, parent: parent, input: manifest.Input{Builds: []manifest.Build{build}}})
	return nil
}

// fluxResources lists what Flux puts in the kustomization that it generates for a folder without one.
func (f *finder) fluxResources(dir string) (resources []string, err error) {
	ignored, err := manifest.ReadIgnoreFile(f.Top, f.fromTop(".sourceignore"))
	if err != nil {
		return nil, err
	}
	for _, path := range f.filesUnder(dir) {
		if extension := filepath.Ext(path); (extension != ".yaml" && extension != ".yml") ||
			ignored.Match(strings.Split(relativeTo(string(f.Top), path), "/"), false) {
			continue
		}
		// The outermost folder that has a kustomization is built whole.
		resource := relativeTo(dir, path)
		for sub := filepath.Dir(resource); sub != "."; sub = filepath.Dir(sub) {
			if manifest.KustomizationIn(f.Top, filepath.Join(dir, sub)) != "" {
				resource = sub
			}
		}
		if !slices.Contains(resources, resource) {
			resources = append(resources, resource)
		}
	}
	return resources, nil
}

// configMap looks among the targets that lead to this one, and then takes the repository's only one of that name.
func (f *finder) configMap(from *Target, name string) (found *corev1.ConfigMap) {
	in := func(t *Target) *corev1.ConfigMap {
		for _, object := range t.Set.Objects {
			if configMap, ok := object.Object.(*corev1.ConfigMap); ok && configMap.Name == name {
				return configMap
			}
		}
		return nil
	}
	for t := from; t != nil; t = t.parent {
		found = in(t)
		if found != nil {
			return found
		}
	}
	for _, t := range f.targets {
		other := in(t)
		if other != nil && found != nil && !maps.Equal(other.Data, found.Data) {
			return nil
		}
		found = cmp.Or(found, other)
	}
	return found
}

type helmRelease struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		ReleaseName, TargetNamespace string
		Values                       json.RawMessage
		ValuesFrom, PostRenderers    []json.RawMessage
		Chart                        struct {
			Spec struct {
				Chart       string
				ValuesFiles []string
				SourceRef   struct{ Kind string }
			}
		}
	}
}

func (f *finder) addHelmRelease(ctx context.Context, raw []byte, parent *Target) error {
	var release helmRelease
	if err := json.Unmarshal(raw, &release); err != nil {
		return err
	}
	spec, source := &release.Spec, &release.Spec.Chart.Spec
	if source.SourceRef.Kind != "GitRepository" {
		return errors.New("its chart is not in this repository")
	}
	dir, err := f.folder(source.Chart)
	if err != nil {
		return err
	}
	if len(spec.ValuesFrom)+len(spec.PostRenderers) > 0 {
		return errors.New("valuesFrom and postRenderers are not applied")
	}
	chart := manifest.Chart{Dir: dir, Release: cmp.Or(spec.ReleaseName, release.Metadata.Name), Values: string(spec.Values)}
	for _, name := range source.ValuesFiles {
		chart.ValueFiles = append(chart.ValueFiles, f.fromTop(name))
	}
	f.add(ctx, &Target{
		Name: f.deployedName("HelmRelease", &release.Metadata, parent, dir), deployed: true, parent: parent,
		input: manifest.Input{Charts: []manifest.Chart{chart}, Namespace: cmp.Or(spec.TargetNamespace, release.Metadata.Namespace)},
	})
	return nil
}
