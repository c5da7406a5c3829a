package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	kyaml "sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/cli/confine"
	"github.com/subgate/subgate/internal/text"
)

// tracingFS holds kustomize to the repository and to the limits, and keeps the lines of what it reads.
type tracingFS struct {
	// FileSystem is empty. A build reaches the disk only through ReadFile and CleanedAbs.
	filesys.FileSystem
	repository confine.Root
	Build
	// root is Dir with its links resolved.
	root  string
	read  map[string][]value
	order []string
	// generators are the PolicyGenerators that were taken out of the kustomizations.
	generators     []value
	limits, faults Problems
	// refusal is the first thing that was not read for safety's sake. kustomize would drop or reword the error.
	refusal error
}

// failed notes an error that is a refusal.
func (t *tracingFS) failed(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	err = &fs.PathError{Op: "read", Path: t.shown(path), Err: err}
	if t.refusal == nil && Refused(err) {
		t.refusal = err
	}
	return err
}

func (t *tracingFS) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, err := t.repository.Stat(path); err != nil {
		return "", "", t.failed(path, err)
	}
	return filesys.MakeFsOnDisk().CleanedAbs(path)
}

func (t *tracingFS) ReadFile(path string) ([]byte, error) {
	isKustomization := slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
	if isKustomization && t.Generated && filepath.Dir(path) == t.root {
		if filepath.Base(path) != konfig.DefaultKustomizationFileName() {
			return nil, fs.ErrNotExist
		}
		return t.edited(&types.Kustomization{Resources: t.Resources}, t.root)
	}
	file, err := t.repository.Open(path)
	if err != nil {
		return nil, t.failed(path, err)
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
	var k types.Kustomization
	if !isKustomization || k.Unmarshal(data) != nil {
		return data, nil
	}
	k.FixKustomization()
	if err := t.refuseRemote(path, filepath.Dir(path), slices.Concat(k.Resources, k.Components, k.Generators, k.Transformers, k.Validators)); err != nil {
		return nil, err
	}
	if filepath.Dir(path) == t.root || len(k.Generators) > 0 {
		return t.edited(&k, filepath.Dir(path))
	}
	return data, nil
}

// refuseRemote blames a file for the first of the names that is not a path from dir.
func (t *tracingFS) refuseRemote(file, dir string, names []string) error {
	for _, name := range names {
		if remoteBase.MatchString(name) && !t.repository.Exists(filepath.Join(dir, name)) {
			return t.failed(file, fmt.Errorf("it names %s, and %w; %s", text.Truncate(name, 200), child.ErrRemote, remoteAdvice))
		}
	}
	return nil
}

const remoteAdvice = "copy it into the repository, or pipe the result of kustomize build to -f -"

// remoteBase matches what kustomize would clone or download. It only serves to name that: the worker has neither git nor HTTP.
var remoteBase = regexp.MustCompile(`(?i)^(git::)?((https?|ssh|file)://|github\.com[/:]|[a-z][a-z0-9-]*@[^/:]+[/:])`)

func (t *tracingFS) trace(path string, data []byte) {
	t.read[path], t.order = nil, append(t.order, path)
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
		return filepath.Join(t.Dir, relative)
	}
	return path
}

// source returns the document that a built object started as. Prefixes and suffixes may have changed its name since.
func (t *tracingFS) source(res *resource.Resource) value {
	origin, err := res.GetOrigin()
	if err != nil || origin == nil || origin.Path == "" || origin.Repo != "" {
		return value{at: Location{File: t.Dir}}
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

// edited takes out the PolicyGenerators, which are programs to kustomize. At the top it adds the edits, and has kustomize record where each object came from.
func (t *tracingFS) edited(k *types.Kustomization, dir string) ([]byte, error) {
	k.Generators = slices.DeleteFunc(k.Generators, func(name string) bool {
		path := filepath.Join(dir, name)
		// kustomize refuses this one, or builds it if it is a folder.
		if resolved, err := resolve(t.repository, path); err != nil || (!t.Unrestricted && !strings.HasPrefix(resolved, dir+string(filepath.Separator))) {
			return false
		}
		_, err := t.ReadFile(path)
		ours := err == nil && !slices.ContainsFunc(t.read[path], func(doc value) bool { return doc.get("kind").string() != generatorKind })
		if ours {
			t.generators = append(t.generators, t.read[path]...)
		}
		return ours
	})
	if dir == t.root {
		if err := t.refuseRemote(dir, dir, t.Edits.Components); err != nil {
			return nil, err
		}
		k.Namespace, k.NamePrefix, k.NameSuffix = cmp.Or(t.Edits.Namespace, k.Namespace), cmp.Or(t.Edits.NamePrefix, k.NamePrefix), cmp.Or(t.Edits.NameSuffix, k.NameSuffix)
		k.Components, k.Patches = append(k.Components, t.Edits.Components...), append(k.Patches, t.Edits.Patches...)
	}
	// This also keeps one that had only generators from being refused as empty.
	if !slices.Contains(k.BuildMetadata, types.OriginAnnotations) {
		k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
	}
	return kyaml.Marshal(k)
}
