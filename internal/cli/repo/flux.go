package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/cli/manifest"
)

// fluxReference names another object. Its namespace defaults to the referrer's.
type fluxReference struct{ Kind, Name, Namespace string }

// fluxTarget holds the fields that say where a Kustomization or a HelmRelease is applied.
type fluxTarget struct {
	TargetNamespace string
	KubeConfig      struct{ SecretRef, ConfigMapRef struct{ Name string } }
}

func (t *fluxTarget) cluster(own string) string {
	if other := cmp.Or(t.KubeConfig.SecretRef.Name, t.KubeConfig.ConfigMapRef.Name); other != "" {
		return own + " by " + other
	}
	return own
}

type fluxKustomization struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		manifest.Edits
		fluxTarget
		Path      string
		Prune     bool
		SourceRef fluxReference
		PostBuild *struct {
			Substitute         map[string]string
			SubstituteFrom     []struct{ Kind, Name string }
			SubstituteStrategy string
		}
	}
}

// fluxSource is a GitRepository, an OCIRepository, a HelmRepository or a HelmChart.
type fluxSource struct {
	Metadata metav1.ObjectMeta
	Spec     struct {
		chartSpec
		URL, Ignore string
		Ref         struct{ Branch, Tag, Name, Commit, Semver string }
	}
	Status struct{ Artifact struct{ Revision string } }
}

// source looks among the targets that lead to this one, then in all, and then on the cluster of a sync. It returns nil if there is none.
func (f *finder) source(ctx context.Context, from *Target, ref fluxReference) *fluxSource {
	var nearest []*Target
	for t := from; t != nil; t = t.parent {
		nearest = append(nearest, t)
	}
	for _, t := range slices.Concat(nearest, f.targets) {
		for _, object := range t.Set.Foreign {
			source := &fluxSource{}
			if object.Kind == ref.Kind && json.Unmarshal(object.JSON, source) == nil && source.Metadata.Name == ref.Name &&
				(source.Metadata.Namespace == ref.Namespace || source.Metadata.Namespace == "" || ref.Namespace == "") {
				return source
			}
		}
	}
	stored := &fluxSource{}
	if f.sync != nil && f.sync.get(ctx, ref, stored) == nil {
		return stored
	}
	return nil
}

// isOther reports whether a source is another repository than this one. One that is not defined here was made when Flux was set up.
func (f *finder) isOther(ctx context.Context, from *Target, source *fluxSource) bool {
	const own = "flux-system"
	switch {
	case source == nil:
		return false
	case len(f.Remotes) > 0:
		return f.isRemote(source.Spec.URL) && (source.Metadata.Name != own || f.sync != nil)
	}
	first := cmp.Or(f.source(ctx, from, fluxReference{Kind: "GitRepository", Name: own}), &fluxSource{})
	return source.Metadata.Name != own && repositoryName(source.Spec.URL) != repositoryName(first.Spec.URL)
}

func (f *finder) addFluxKustomization(ctx context.Context, raw []byte, parent *Target) error {
	var k fluxKustomization
	if err := json.Unmarshal(raw, &k); err != nil {
		return err
	}
	k.Spec.SourceRef.Namespace = cmp.Or(k.Spec.SourceRef.Namespace, k.Metadata.Namespace)
	source := f.source(ctx, parent, k.Spec.SourceRef)
	if f.isOther(ctx, parent, source) {
		return notOurs(fmt.Sprintf("it deploys from %s, not from this repository", repositoryName(source.Spec.URL)))
	}
	dir, err := f.folder(k.Spec.Path)
	if err != nil {
		return err
	}
	build := manifest.Build{Dir: dir, Unrestricted: !f.Restricted, Generated: manifest.KustomizationIn(f.Top, dir) == "", Edits: k.Spec.Edits, Variables: f.variables(ctx, &k, parent)}
	build.Edits.Namespace = k.Spec.TargetNamespace
	if build.Generated {
		build.Resources, err = f.fluxResources(dir, cmp.Or(source, &fluxSource{}).Spec.Ignore)
		if err != nil {
			return err
		}
	}
	f.add(ctx, &Target{
		Name: f.deployedName("Kustomization", k.Metadata.Name, parent, dir), Cluster: k.Spec.cluster(parent.Cluster), parent: parent,
		input: manifest.Input{Builds: []manifest.Build{build}},
	})
	return nil
}

// variables returns nil if Flux substitutes nothing.
func (f *finder) variables(ctx context.Context, k *fluxKustomization, parent *Target) *manifest.Variables {
	post := k.Spec.PostBuild
	if post == nil || (len(post.Substitute)+len(post.SubstituteFrom) == 0 && post.SubstituteStrategy != "Always") {
		return nil
	}
	known := &manifest.Variables{Values: map[string]string{}, Complete: true}
	for _, from := range post.SubstituteFrom {
		configMap := f.configMap(ctx, parent, fluxReference{from.Kind, from.Name, k.Metadata.Namespace})
		if configMap == nil {
			// It may override any value so far.
			known = &manifest.Variables{Values: map[string]string{}}
			continue
		}
		maps.Copy(known.Values, configMap.Data)
	}
	maps.Copy(known.Values, post.Substitute)
	return known
}

// fluxResources lists what Flux puts in the kustomization that it generates for a folder without one.
func (f *finder) fluxResources(dir, ignore string) (resources []string, err error) {
	ignored, err := manifest.ReadIgnoreFile(f.Top, f.fromTop(".sourceignore"), ignore)
	if err != nil {
		return nil, err
	}
	for _, path := range f.filesUnder(dir, false) {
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

// configMap looks in the targets that lead to this one, in the others of its root, and on the cluster of a sync.
// Failing that it takes one that belongs to no cluster, if the repository has no other. It returns nil for a Secret.
func (f *finder) configMap(ctx context.Context, from *Target, ref fluxReference) (found *corev1.ConfigMap) {
	if ref.Kind != "ConfigMap" {
		return nil
	}
	for t := from; t != nil; t = t.parent {
		found = cmp.Or(found, f.configMapIn(t, ref))
	}
	for _, t := range f.targets {
		if t.root() == from.root() {
			found = cmp.Or(found, f.configMapIn(t, ref))
		}
	}
	stored := &corev1.ConfigMap{}
	if found != nil {
		return found
	} else if f.sync != nil && f.sync.get(ctx, ref, stored) == nil {
		return stored
	}
	for _, t := range f.targets {
		other := f.configMapIn(t, ref)
		if other != nil && (t.parent != nil || len(t.Set.Foreign) > 0 || (found != nil && !maps.Equal(other.Data, found.Data))) {
			return nil
		}
		found = cmp.Or(found, other)
	}
	return found
}

// configMapIn takes an object that was written with no namespace to be in any.
func (f *finder) configMapIn(t *Target, ref fluxReference) *corev1.ConfigMap {
	for _, object := range t.Set.Objects {
		configMap, ok := object.Object.(*corev1.ConfigMap)
		if ok && configMap.Name == ref.Name && (ref.Namespace == "" || configMap.Namespace == ref.Namespace || configMap.Namespace == f.Namespace) {
			return configMap
		}
	}
	return nil
}
