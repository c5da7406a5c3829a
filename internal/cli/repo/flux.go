package repo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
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

func (f *finder) addFluxKustomization(raw []byte, parent *Target) error {
	var k fluxKustomization
	if err := json.Unmarshal(raw, &k); err != nil {
		return err
	}
	dir, err := f.folder(k.Spec.Path)
	if err != nil {
		return err
	}
	build := manifest.Build{Dir: dir, Unrestricted: true, Edits: k.Spec.Edits}
	if build.Edits.Namespace = k.Spec.TargetNamespace; manifest.KustomizationIn(dir) == "" {
		build.Resources = f.fluxResources(dir)
	}
	if post := k.Spec.PostBuild; post != nil && (len(post.Substitute)+len(post.SubstituteFrom) > 0 || post.SubstituteStrategy == "Always") {
		known := variables{values: map[string]string{}, complete: true}
		for _, from := range post.SubstituteFrom {
			configMap := f.configMap(parent, from.Name)
			if from.Kind != "ConfigMap" || configMap == nil {
				// It may override any value so far.
				known = variables{values: map[string]string{}}
				continue
			}
			maps.Copy(known.values, configMap.Data)
		}
		maps.Copy(known.values, post.Substitute)
		build.Substitute = known.substitute
	}
	f.add(&Target{Name: f.deployedName("Kustomization", &k.Metadata, parent, dir), deployed: true, parent: parent, input: manifest.Input{Builds: []manifest.Build{build}}})
	return nil
}

// fluxResources lists what Flux puts in the kustomization that it generates for a folder without one.
func (f *finder) fluxResources(dir string) []string {
	var patterns []gitignore.Pattern
	ignores, _ := os.ReadFile(filepath.Join(f.top, ".sourceignore"))
	for line := range strings.Lines(string(ignores)) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			patterns = append(patterns, gitignore.ParsePattern(line, nil))
		}
	}
	resources := []string{}
	for _, path := range f.filesUnder(dir) {
		if extension := filepath.Ext(path); extension != ".yaml" && extension != ".yml" ||
			gitignore.NewMatcher(patterns).Match(strings.Split(relativeTo(f.top, path), "/"), false) {
			continue
		}
		// The outermost folder that has a kustomization is built whole.
		resource := relativeTo(dir, path)
		for sub := filepath.Dir(resource); sub != "."; sub = filepath.Dir(sub) {
			if manifest.KustomizationIn(filepath.Join(dir, sub)) != "" {
				resource = sub
			}
		}
		if !slices.Contains(resources, resource) {
			resources = append(resources, resource)
		}
	}
	return resources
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
		if found = in(t); found != nil {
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

// variables are Flux's. complete says that the cluster has no more of them.
type variables struct {
	values   map[string]string
	complete bool
}

var variableUse = regexp.MustCompile(`\$?\$\{([_[:alpha:]]\w*)(:?[=-])?`)

// substitute leaves a variable as it is written if the repository does not give its value.
func (v variables) substitute(text string) (string, error) {
	text = variableUse.ReplaceAllStringFunc(text, func(use string) string {
		parts := variableUse.FindStringSubmatch(use)
		if _, set := v.values[parts[1]]; set || strings.HasPrefix(use, "$$") || v.complete && parts[2] != "" {
			return use
		}
		return "$" + use
	})
	return envsubst.Eval(text, func(name string) (string, bool) { return strings.ReplaceAll(v.values[name], "\n", ""), true })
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

func (f *finder) addHelmRelease(raw []byte, parent *Target) error {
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
		chart.ValueFiles = append(chart.ValueFiles, filepath.Join(f.top, name))
	}
	f.add(&Target{
		Name: f.deployedName("HelmRelease", &release.Metadata, parent, dir), deployed: true, parent: parent,
		input: manifest.Input{Charts: []manifest.Chart{chart}, Namespace: cmp.Or(spec.TargetNamespace, release.Metadata.Namespace)},
	})
	return nil
}
