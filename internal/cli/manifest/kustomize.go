package manifest

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	kyaml "sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/text"
)

// kustomization builds a folder as kubectl -k does, and traces each object to the file that it came from.
func (l *loader) kustomization(dir string) {
	root, err := filepath.EvalSymlinks(dir)
	if err == nil {
		root, err = filepath.Abs(root)
	}
	if err != nil {
		l.failToRead(dir, err)
		return
	}
	files := &tracingFS{FileSystem: filesys.MakeFsOnDisk(), dir: dir, root: root, read: map[string][]value{}}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, root)
	switch {
	case len(files.limits) > 0:
		l.problems = append(l.problems, files.limits[0])
		return
	case err != nil:
		// kustomize buries a syntax error under every step that led to it, and gives no line.
		l.problems = append(l.problems, files.faults...)
		l.fail(Location{File: dir}, "kustomize: %s", text.Truncate(err.Error(), 1000))
		return
	}
	for _, res := range built.Resources() {
		v := files.source(res)
		if err = res.SetOrigin(nil); err == nil {
			v.data, err = decodeResource(res)
		}
		if err != nil {
			l.fail(v.at, "kustomize: %s", text.Truncate(err.Error(), 200))
			continue
		}
		l.object(v, scope{namespace: l.namespace})
	}
}

func decodeResource(res *resource.Resource) (any, error) {
	var data any
	raw, err := res.AsYAML()
	if err != nil {
		return nil, err
	}
	err = kyaml.Unmarshal(raw, &data)
	return data, err
}

// tracingFS holds kustomize to the limits, and keeps the lines of what it reads.
type tracingFS struct {
	filesys.FileSystem
	// dir is root as the user wrote it.
	dir, root      string
	read           map[string][]value
	limits, faults Problems
}

func (t *tracingFS) ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := readLimited(file)
	if errors.Is(err, errFileSize) {
		t.limits = append(t.limits, Remark{Location{File: t.shown(path)}, err.Error()})
	}
	if err != nil {
		return nil, err
	}
	if _, again := t.read[path]; !again {
		t.trace(path, data)
	}
	if len(t.limits) > 0 {
		return nil, t.limits
	}
	if filepath.Dir(path) == t.root && slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path)) {
		return withOrigins(data), nil
	}
	return data, nil
}

func (t *tracingFS) trace(path string, data []byte) {
	t.read[path] = nil
	content, err := readText(bytes.NewReader(data))
	if err != nil {
		return // A generator's input may be anything.
	}
	isManifest := manifestKey.MatchString(content)
	for doc := range documents(Location{File: t.shown(path), Line: 1}, content) {
		switch {
		case doc.overLimit:
			t.limits = append(t.limits, *doc.fault)
		case doc.fault == nil:
			t.read[path] = append(append(t.read[path], doc.value), doc.get("items").items()...)
		case isManifest && len(t.faults) < maxProblems:
			t.faults = append(t.faults, *doc.fault)
		}
	}
}

func (t *tracingFS) shown(path string) string {
	if relative, err := filepath.Rel(t.root, path); err == nil {
		return filepath.Join(t.dir, relative)
	}
	return path
}

// source returns the document that a built object started as. Prefixes and suffixes may have changed its name since.
func (t *tracingFS) source(res *resource.Resource) value {
	origin, err := res.GetOrigin()
	if err != nil || origin == nil || origin.Path == "" || origin.Repo != "" {
		return value{at: Location{File: t.dir}}
	}
	path := filepath.Join(t.root, origin.Path)
	best, bestScore := value{at: Location{File: t.shown(path)}}, 0
	for _, doc := range t.read[path] {
		name := doc.get("metadata", "name").string()
		if doc.get("kind").string() != res.GetKind() || !strings.Contains(res.GetName(), name) {
			continue
		}
		score := 2*len(name) + 1
		if doc.get("metadata", "namespace").string() == res.GetNamespace() {
			score++
		}
		if score > bestScore {
			best, bestScore = doc, score
		}
	}
	return best
}

// withOrigins turns on kustomize's record of where each object came from.
func withOrigins(data []byte) []byte {
	var k types.Kustomization
	if k.Unmarshal(data) != nil || slices.Contains(k.BuildMetadata, types.OriginAnnotations) {
		return data
	}
	k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
	if changed, err := kyaml.Marshal(k); err == nil {
		return changed
	}
	return data
}
