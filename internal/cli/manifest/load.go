package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/konfig"
)

// Stdin is the file name under which standard input is reported.
const Stdin = "<stdin>"

// Input names the manifests of one set.
type Input struct {
	// Paths are files, folders, or "-" for Stdin, as kubectl's -f takes them.
	Paths     []string
	Recursive bool
	Stdin     io.Reader
	// Found are files that nobody named, and that may be something other than manifests.
	Found  []string
	Builds []Build
	Charts []Chart
	// Namespace goes to the objects that name none.
	Namespace string
	// Exported says that the manifests show a cluster as it is, so that ClusterServiceVersions and each Subscription's status count.
	Exported bool
}

// Load reads a set. Its error is Problems, with every fault found and not only the first. The set then holds what could be read.
func Load(in Input) (*Set, error) {
	l := &loader{exported: in.Exported, seen: map[identity]Object{}, top: scope{namespace: in.Namespace}}
	for _, path := range in.Paths {
		l.path(path, in)
	}
	for _, path := range in.Found {
		l.file(path, false, l.top)
	}
	for _, build := range in.Builds {
		l.build(build, l.top)
	}
	for _, chart := range in.Charts {
		l.chart(chart)
	}
	if len(l.problems) > 0 {
		return &l.set, l.problems
	}
	return &l.set, nil
}

type loader struct {
	top      scope
	exported bool
	set      Set
	problems Problems
	seen     map[identity]Object

	sawKustomization bool
}

type identity struct{ kind, namespace, name string }

func (l *loader) fail(at Location, format string, args ...any) {
	l.problems = append(l.problems, Remark{at, fmt.Sprintf(format, args...)})
}

func (l *loader) note(at Location, format string, args ...any) {
	l.set.Notes = append(l.set.Notes, Remark{at, fmt.Sprintf(format, args...)})
}

func (l *loader) failToRead(path string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	l.fail(Location{File: path}, "%v", err)
}

func (l *loader) path(path string, in Input) {
	if path == "-" {
		l.stream(Stdin, in.Stdin, true, l.top)
		return
	}
	if strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://") {
		l.fail(Location{File: path}, "URLs are not read; download it and pipe it to -f -")
		return
	}
	switch info, err := os.Stat(path); {
	case err != nil:
		l.failToRead(path, err)
	case info.IsDir():
		l.folder(filepath.Clean(path), in.Recursive)
	default:
		l.file(filepath.Clean(path), true, l.top)
	}
}

// IsManifestFile goes by the extension.
func IsManifestFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func (l *loader) folder(dir string, recursive bool) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		l.failToRead(dir, err)
		return
	}
	unread := 0
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case strings.HasPrefix(name, "."):
			// Not only .git: a mounted ConfigMap holds every file a second time under a hidden name.
		case entry.IsDir() && recursive:
			l.folder(path, true)
		case entry.IsDir():
			unread++
		case slices.Contains(konfig.RecognizedKustomizationFileNames(), name):
			if !l.sawKustomization {
				l.note(Location{File: path}, "not built: -f reads files as they are, and only -k applies a kustomization")
			}
			l.sawKustomization = true
		case IsManifestFile(name):
			found := l.top
			found.inFolder = true
			l.file(path, false, found)
		case entry.Type()&fs.ModeSymlink != 0:
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				l.note(Location{File: path}, "not read: links to folders are not followed")
			}
		}
	}
	if unread > 0 {
		l.note(Location{File: dir}, "its subfolders were not read; -R reads them")
	}
}

func (l *loader) file(path string, named bool, in scope) {
	l.set.Files = append(l.set.Files, path)
	file, err := os.Open(path)
	if err != nil {
		l.failToRead(path, err)
		return
	}
	defer file.Close()
	l.stream(path, file, named, in)
}

// stream reads one file. A fault in one that the user did not name counts only if the file may hold something to judge.
func (l *loader) stream(name string, r io.Reader, named bool, in scope) {
	matters := sync.OnceValue(func() bool { return named || MayMatter(name) })
	content, err := readText(r)
	if err != nil && matters() {
		l.failToRead(name, err)
	} else if err != nil {
		l.note(Location{File: name}, "left out, as it holds nothing to judge: %v", err)
	}
	for doc := range documents(Location{File: name, Line: 1}, content) {
		switch {
		case len(l.problems) >= maxProblems:
			return
		case doc.fault == nil:
			l.object(doc.value, in)
		case matters():
			l.problems = append(l.problems, *doc.fault)
		default:
			l.note(doc.fault.Location, "left out, as it holds nothing to judge: %s", doc.fault.Message)
		}
	}
}
