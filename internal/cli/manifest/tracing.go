package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	kyaml "sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/cli/confine"
)

// tracingFS holds kustomize to the repository and to the limits, and keeps the lines of what it reads.
type tracingFS struct {
	// FileSystem is empty. A build reaches the disk only through ReadFile and CleanedAbs.
	filesys.FileSystem
	loader *loader
	Build
	// root is Dir with its links resolved.
	root  string
	read  map[string][]value
	order []string
	// generators are the PolicyGenerators that were taken out of the kustomizations.
	generators []generator
	// made are the files that stand in for downloads and charts.
	made           map[string]madeFile
	limits, faults Problems
	// refusal is the first thing that was not read for safety's sake, or could not be fetched or rendered. kustomize would drop or reword the error.
	refusal error
}

type generator struct {
	value
	// base is its kustomization's folder, where its paths start.
	base string
}

// failed notes an error that is a refusal.
func (t *tracingFS) failed(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	err = &fs.PathError{Op: "read", Path: t.shown(path), Err: err}
	if t.refusal == nil && confine.Refused(err) {
		t.refusal = err
	}
	return err
}

func (t *tracingFS) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, made := t.made[path]; made {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	if _, err := t.loader.rootOf(path).Stat(path); err != nil {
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
	if file, made := t.made[path]; made {
		t.trace(path, file.data)
		return file.data, nil
	}
	file, err := t.loader.rootOf(path).Open(path)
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
	if k.CheckEmpty() != nil {
		return data, nil
	}
	return t.edited(&k, filepath.Dir(path))
}

func (t *tracingFS) trace(path string, data []byte) {
	t.read[path], t.order = nil, append(t.order, path)
	content, err := readText(bytes.NewReader(data))
	if err != nil {
		return // A generator's input may be anything.
	}
	isManifest := manifestKey.MatchString(content)
	start := Location{File: t.shown(path), Line: 1}
	if file, made := t.made[path]; made {
		start = file.start
	}
	for doc := range documents(start, content) {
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
	if file, made := t.made[path]; made {
		return file.start.File
	}
	if name, downloaded := t.loader.downloads.Shown(path); downloaded {
		return name
	}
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

// edited does what kustomize would need other programs for: PolicyGenerators, downloads and charts. At the top it adds the edits, and has kustomize record where each object came from.
func (t *tracingFS) edited(k *types.Kustomization, dir string) ([]byte, error) {
	k.Generators = slices.DeleteFunc(k.Generators, func(name string) bool {
		path := filepath.Join(dir, name)
		// kustomize refuses this one, or builds it if it is a folder.
		if resolved, err := resolve(t.loader.rootOf(path), path); err != nil || (!t.Unrestricted && !strings.HasPrefix(resolved, dir+string(filepath.Separator))) {
			return false
		}
		_, err := t.ReadFile(path)
		ours := err == nil && !slices.ContainsFunc(t.read[path], func(doc value) bool {
			return !slices.Contains([]string{generatorKind, ztpKind}, doc.get("kind").string())
		})
		for _, doc := range t.read[path] {
			if ours {
				t.generators = append(t.generators, generator{doc, t.shown(dir)})
			}
		}
		return ours
	})
	if dir == t.root {
		k.Namespace, k.NamePrefix, k.NameSuffix = cmp.Or(t.Edits.Namespace, k.Namespace), cmp.Or(t.Edits.NamePrefix, k.NamePrefix), cmp.Or(t.Edits.NameSuffix, k.NameSuffix)
		components := slices.DeleteFunc(slices.Clone(t.Edits.Components), func(name string) bool {
			return t.Edits.IgnoreMissingComponents && !strings.Contains(name, "://") && !t.loader.root.Exists(filepath.Join(dir, name))
		})
		k.Components, k.Patches = append(k.Components, components...), append(k.Patches, t.Edits.Patches...)
	}
	if err := cmp.Or(t.fetchBases(k, dir), t.inflateCharts(k, dir)); err != nil {
		if _, named := errors.AsType[*fs.PathError](err); !named {
			err = &fs.PathError{Op: "read", Path: t.shown(dir), Err: err}
		}
		t.refusal = cmp.Or(t.refusal, err)
		return nil, err
	}
	// This also keeps one that had only generators from being refused as empty.
	if !slices.Contains(k.BuildMetadata, types.OriginAnnotations) {
		k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
	}
	return kyaml.Marshal(k)
}
