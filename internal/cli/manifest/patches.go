package manifest

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
)

// setBy finds the patch that gave a field of the built object's spec its value. If there is none to be found, it names the folder that was built.
func (t *tracingFS) setBy(object value, name string) Location {
	// kustomize reads the outermost kustomization first, and applies its patches last.
	for _, path := range t.order {
		if !slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) || len(t.read[path]) == 0 {
			continue
		}
		k := t.read[path][0]
		for _, entry := range slices.Backward(slices.Concat(k.get("patchesStrategicMerge").items(), k.get("patches").items(), k.get("patchesJson6902").items())) {
			for _, patch := range t.patchesOf(entry, filepath.Dir(path)) {
				if at, sets := setsField(patch, entry.get("target"), object, name); sets {
					return at
				}
			}
		}
	}
	return Location{File: t.Dir}
}

// patchesOf returns the documents of an entry, which names a file or holds its text.
func (t *tracingFS) patchesOf(entry value, dir string) (patches []value) {
	if inFile, named := t.read[filepath.Join(dir, cmp.Or(entry.get("path").string(), entry.string()))]; named {
		return inFile
	}
	inline := entry
	if entry.string() == "" {
		inline = entry.get("patch")
	}
	for doc := range documents(inline.at.line(2), inline.string()) {
		patches = append(patches, doc.value)
	}
	return patches
}

func setsField(patch, target, object value, name string) (Location, bool) {
	kind, wanted := target.get("kind").string(), target.get("name").string()
	if target.data == nil {
		kind, wanted = patch.get("kind").string(), patch.get("metadata", "name").string()
	}
	// A target's name is a pattern, and prefixes may have been added since.
	if named, _ := regexp.MatchString(wanted, object.get("metadata", "name").string()); !named || (kind != "" && kind != object.get("kind").string()) {
		return Location{}, false
	}
	field := patch.get("spec", name)
	for _, operation := range patch.items() {
		if operation.get("path").string() == "/spec/"+name {
			field = operation.get("value")
		}
	}
	return field.at, field.string() == object.get("spec", name).string()
}
