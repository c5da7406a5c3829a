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

	"sigs.k8s.io/kustomize/api/konfig"
)

// Stdin is the file name under which standard input is reported.
const Stdin = "<stdin>"

// Input names the manifests as kubectl's flags do.
type Input struct {
	// Paths are files, folders, or "-" for Stdin.
	Paths     []string
	Recursive bool
	Stdin     io.Reader
	// Kustomization is a folder to build.
	Kustomization string
	// Namespace goes to the objects that name none.
	Namespace string
	// Exported says that the manifests show a cluster as it is, so that ClusterServiceVersions and each Subscription's status count.
	Exported bool
}

// Load reads a set. Its error is Problems, with every fault found and not only the first.
func Load(in Input) (*Set, error) {
	l := &loader{namespace: in.Namespace, exported: in.Exported, seen: map[identity]Object{}}
	for _, path := range in.Paths {
		l.path(path, in)
	}
	if in.Kustomization != "" {
		l.kustomization(in.Kustomization)
	}
	if len(l.problems) > 0 {
		return nil, l.problems
	}
	return &l.set, nil
}

type loader struct {
	namespace string
	exported  bool
	set       Set
	problems  Problems
	seen      map[identity]Object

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
		l.stream(Stdin, in.Stdin, true)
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
		l.file(filepath.Clean(path), true)
	}
}

var manifestExtensions = []string{".yaml", ".yml", ".json"}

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
		case slices.Contains(manifestExtensions, strings.ToLower(filepath.Ext(name))):
			l.file(path, false)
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

func (l *loader) file(path string, named bool) {
	file, err := os.Open(path)
	if err != nil {
		l.failToRead(path, err)
		return
	}
	defer file.Close()
	l.stream(path, file, named)
}

// stream reads one file. One that the user did not name may be something other than a manifest.
func (l *loader) stream(name string, r io.Reader, named bool) {
	content, err := readText(r)
	if err != nil {
		l.failToRead(name, err)
		return
	}
	mustParse := named || manifestKey.MatchString(content)
	for doc := range documents(Location{File: name, Line: 1}, content) {
		switch {
		case len(l.problems) >= maxProblems:
			return
		case doc.fault == nil:
			l.object(doc.value, scope{namespace: l.namespace})
		case mustParse || doc.overLimit:
			l.problems = append(l.problems, *doc.fault)
		default:
			l.note(doc.fault.Location, "left out, as it is no manifest: %s", doc.fault.Message)
			return
		}
	}
}
