package bundle

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/subgate/subgate/internal/text"
)

const (
	annotationsFile = "annotations.yaml"
	manifestsLabel  = "operators.operatorframework.io.bundle.manifests.v1"
	longestPath     = 100
)

// manifests returns the files of the folder that annotations.yaml names, sorted by name.
func (t *tree) manifests() ([][]byte, error) {
	names := slices.Sorted(maps.Keys(t.files))
	dir, err := t.manifestDir(names)
	if err != nil {
		return nil, err
	}
	var documents [][]byte
	for _, name := range names {
		below, ok := strings.CutPrefix(name, dir)
		if !ok || below == "" || below == annotationsFile {
			continue
		}
		f := t.files[name]
		switch {
		case f.kind == tar.TypeDir || strings.Contains(below, "/"):
			return nil, fmt.Errorf("%s holds a folder, which OLM cannot unpack", text.Truncate(dir, longestPath))
		case f.data == nil:
			return nil, fmt.Errorf("%s is a link, or not named like a manifest", text.Truncate(name, longestPath))
		}
		documents = append(documents, f.data)
	}
	if len(documents) == 0 {
		return nil, fmt.Errorf("it has no manifests in %s", text.Truncate(dir, longestPath))
	}
	return documents, nil
}

// manifestDir follows OLM's copier, which searches the whole image and lets the last annotations.yaml win.
func (t *tree) manifestDir(names []string) (string, error) {
	dir, found := "manifests", false
	for _, name := range names {
		if path.Base(name) != annotationsFile || t.files[name].kind == tar.TypeDir {
			continue
		}
		var metadata struct{ Annotations map[string]json.RawMessage }
		document, err := firstDocument(t.files[name].data)
		if errors.Is(err, ErrLimit) {
			return "", err
		}
		if err != nil || json.Unmarshal(document, &metadata) != nil || metadata.Annotations == nil {
			return "", fmt.Errorf("%s holds no annotations, so OLM cannot unpack it", text.Truncate(name, longestPath))
		}
		if value, ok := metadata.Annotations[manifestsLabel]; ok && json.Unmarshal(value, &dir) != nil {
			return "", fmt.Errorf("%s does not name the manifests' folder", text.Truncate(name, longestPath))
		}
		found = true
	}
	if !found {
		return "", errors.New("it has no metadata/annotations.yaml, so OLM cannot unpack it")
	}
	return strings.TrimSuffix(path.Join("/", dir), "/") + "/", nil
}
