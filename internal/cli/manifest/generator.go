package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	kustomize "sigs.k8s.io/kustomize/api/types"

	"github.com/subgate/subgate/internal/cli/confine"
)

const (
	generatorKind = "PolicyGenerator"
	ztpKind       = "PolicyGenTemplate"
	// A generator's input may be a kustomization that names that generator.
	maxGeneratorDepth = 4
)

// policyGenerator reads the manifests that Open Cluster Management's kustomize plugin would wrap in policies.
func (l *loader) policyGenerator(v value, in scope) {
	switch {
	case in.inFolder:
		l.note(v.at, "this PolicyGenerator was not run; give its file with -f, or its kustomization with -k")
		return
	case in.named:
		raw, _ := json.Marshal(v.data) // it came from YAML
		l.set.Generators = append(l.set.Generators, Foreign{generatorKind, v.at, raw})
		return
	case in.depth >= maxGeneratorDepth:
		l.fail(v.at, "PolicyGenerators are nested more than %d deep", maxGeneratorDepth)
		return
	}
	for _, policy := range v.get("policies").items() {
		for _, entry := range policy.get("manifests").items() {
			setting := func(name string) value {
				levels := []value{entry.get(name), policy.get(name), v.get("policyDefaults", name)}
				return levels[max(slices.IndexFunc(levels, func(level value) bool { return level.data != nil }), 0)]
			}
			inner, acts := scope{inPolicy: true, restricted: in.restricted, depth: in.depth + 1, remediation: setting("remediationAction").string()}.complying(setting("complianceType"))
			inner.namespace = selectedNamespace(setting("namespaceSelector"))
			if acts && setting("disabled").data != true {
				l.generatorInput(filepath.Join(cmp.Or(in.base, filepath.Dir(v.at.File)), entry.get("path").string()), entry.get("patches").items(), inner)
			}
		}
	}
}

func (l *loader) generatorInput(path string, patches []value, in scope) {
	b := Build{Dir: filepath.Dir(path), Generated: true, Resources: []string{filepath.Base(path)}, Unrestricted: !in.restricted}
	if entries, err := l.root.ReadDir(path); err == nil {
		b.Dir, b.Resources = path, nil
		for _, entry := range entries {
			if !entry.IsDir() && IsManifestFile(entry.Name()) {
				b.Resources = append(b.Resources, entry.Name())
			}
		}
		b.Generated = KustomizationIn(l.root, path) == ""
	}
	if len(patches) == 0 && b.Generated {
		for _, name := range b.Resources {
			l.file(filepath.Join(b.Dir, name), in)
		}
		return
	}
	if b.Generated && !slices.ContainsFunc(b.Resources, func(name string) bool { return MayMatter(l.root, filepath.Join(b.Dir, name)) }) {
		return
	}
	if len(patches) == 1 && b.Dir != path && l.holdsOneObject(path) {
		b.Edits.Patches = renaming(patches[0])
	}
	for _, patch := range patches {
		b.Edits.Patches = append(b.Edits.Patches, mergePatch(patch))
	}
	l.build(b, in)
}

func (l *loader) holdsOneObject(path string) bool {
	// If it cannot be read, the build says so.
	data, _ := l.root.ReadFile(path, maxFileSize)
	return len(slices.Collect(documents(Location{}, string(data)))) == 1
}

// renaming gives the only manifest of a file the name and namespace of its only patch.
func renaming(patch value) (patches []kustomize.Patch) {
	for _, field := range []string{"name", "namespace"} {
		if name := patch.get("metadata", field).string(); name != "" {
			quoted, _ := json.Marshal(name) // a string
			patches = append(patches, kustomize.Patch{Patch: fmt.Sprintf(`[{"op": "add", "path": "/metadata/%s", "value": %s}]`, field, quoted), Target: &kustomize.Selector{}})
		}
	}
	return patches
}

// mergePatch completes a generator's patch, which need not say what it is for if there is only one manifest.
func mergePatch(patch value) kustomize.Patch {
	target := &kustomize.Selector{}
	target.Kind, target.Name = patch.get("kind").string(), regexp.QuoteMeta(patch.get("metadata", "name").string())
	target.Namespace = regexp.QuoteMeta(patch.get("metadata", "namespace").string())
	fields, metadata := map[string]any{"kind": "Any"}, map[string]any{"name": "any"}
	maps.Copy(fields, patch.fields())
	maps.Copy(metadata, patch.get("metadata").fields())
	fields["metadata"] = metadata
	encoded, _ := json.Marshal(fields) // it came from YAML
	return kustomize.Patch{Patch: string(encoded), Target: target}
}

// KustomizationIn returns the path of a folder's kustomization file, or "".
func KustomizationIn(root confine.Root, dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if root.Exists(filepath.Join(dir, name)) {
			return filepath.Join(dir, name)
		}
	}
	return ""
}
