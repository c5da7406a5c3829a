package manifest

import (
	"cmp"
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

	"github.com/subgate/subgate/internal/cli/confine"
	"github.com/subgate/subgate/internal/cli/remote"
)

// Stdin is the file name under which standard input is reported.
const Stdin = "<stdin>"

// Input names the manifests of one set.
type Input struct {
	// Root is the repository, outside which nothing is read. For Paths it may be empty, and is then found for each.
	Root confine.Root
	// Paths are files, folders, or "-" for Stdin, as kubectl's -f takes them.
	Paths     []string
	Recursive bool
	Stdin     io.Reader
	// Found are files that nobody named, and that may be something other than manifests.
	Found []string
	// Generators are PolicyGenerators to run.
	Generators []Foreign
	Builds     []Build
	Charts     []Chart
	// Sources are read after the rest, with the same Root and Namespace. An object of one replaces its namesakes so far.
	Sources []Input
	// Namespace goes to the objects that name none.
	Namespace string
	// Exported says that the manifests show a cluster as it is, so that ClusterServiceVersions and each Subscription's status count.
	Exported bool
}

// Load reads a set. Its error is Problems, with every fault found and not only the first. The set then holds what could be read.
// Only Render can stop a build, a chart or a generator, so anything but Paths should go through that.
func Load(in Input) (*Set, error) {
	l := newLoader(in)
	l.read(in)
	return l.result()
}

type loader struct {
	root     confine.Root
	top      scope
	exported bool
	set      Set
	problems Problems
	seen     map[identity]Object

	downloads    remote.Downloads
	wanted       []remote.Source
	capabilities Capabilities

	sawKustomization bool
}

func newLoader(in Input) *loader {
	return &loader{root: in.Root, exported: in.Exported, seen: map[identity]Object{}, top: scope{namespace: in.Namespace}}
}

func (l *loader) read(in Input) {
	for _, path := range in.Paths {
		l.path(path, in)
	}
	l.root = in.Root
	for _, path := range in.Found {
		l.file(path, l.top)
	}
	for _, generator := range in.Generators {
		for doc := range documents(generator.Location, string(generator.JSON)) {
			l.object(doc.value, l.top)
		}
	}
	for _, build := range in.Builds {
		l.build(build, l.top)
	}
	for _, chart := range in.Charts {
		l.chart(chart, l.top)
	}
	for _, source := range in.Sources {
		earlier := l.set.Objects
		source.Root, l.set.Objects, l.seen = in.Root, nil, map[identity]Object{}
		l.read(source)
		l.set.Objects = append(slices.DeleteFunc(earlier, func(o Object) bool {
			_, replaced := l.seen[identity{o.GetObjectKind().GroupVersionKind().Kind, o.GetNamespace(), o.GetName()}]
			return replaced
		}), l.set.Objects...)
	}
}

func (l *loader) result() (*Set, error) {
	if len(l.problems) > 0 {
		l.set.Partial = true
		return &l.set, l.problems
	}
	return &l.set, nil
}

type identity struct{ kind, namespace, name string }

func (l *loader) fail(at Location, format string, args ...any) {
	l.problems = append(l.problems, Remark{at, fmt.Sprintf(format, args...)})
}

func (l *loader) note(at Location, format string, args ...any) {
	l.set.Notes = append(l.set.Notes, Remark{at, fmt.Sprintf(format, args...)})
}

// failToRead blames the file that err names, or else path.
func (l *loader) failToRead(path string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		path, err = pathErr.Path, pathErr.Err
	}
	if _, inGit := confine.GitTop(string(l.root)); errors.Is(err, confine.ErrOutside) && !inGit {
		err = fmt.Errorf("%w; without Git, --root says where the repository starts", err)
	}
	path, _ = l.downloads.Shown(path)
	l.fail(Location{File: path}, "%v", err)
}

func (l *loader) path(path string, in Input) {
	named := l.top
	named.named = true
	if path == "-" {
		l.stream(Stdin, in.Stdin, named)
		return
	}
	if strings.HasPrefix(path, "http://") || strings.HasPrefix(path, "https://") {
		l.fail(Location{File: path}, "URLs are not read; download it and pipe it to -f -")
		return
	}
	path = filepath.Clean(path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		l.root = cmp.Or(in.Root, confine.Around(path))
		l.folder(path, in.Recursive)
		return
	}
	l.set.Files = append(l.set.Files, path)
	file, err := confine.OpenNamed(in.Root, path)
	if err != nil {
		l.failToRead(path, err)
		return
	}
	defer file.Close()
	l.stream(path, file, named)
}

// IsManifestFile goes by the extension.
func IsManifestFile(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

func (l *loader) folder(dir string, recursive bool) {
	entries, err := l.root.ReadDir(dir)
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
			l.file(path, found)
		case entry.Type()&fs.ModeSymlink != 0:
			if info, err := l.root.Stat(path); errors.Is(err, confine.ErrOutside) {
				l.note(Location{File: path}, "%v", confine.ErrOutside)
			} else if err == nil && info.IsDir() {
				l.note(Location{File: path}, "not read: links to folders are not followed")
			}
		}
	}
	if unread > 0 {
		l.note(Location{File: dir}, "its subfolders were not read; -R reads them")
	}
}

func (l *loader) file(path string, in scope) {
	l.set.Files = append(l.set.Files, path)
	file, err := l.root.Open(path)
	if err != nil {
		l.failToRead(path, err)
		return
	}
	defer file.Close()
	l.stream(path, file, in)
}

// stream reads one file. A fault in one that the user did not name counts only if the file may hold something to judge.
func (l *loader) stream(name string, r io.Reader, in scope) {
	l.set.Rendered = append(l.set.Rendered, name)
	matters := sync.OnceValue(func() bool { return in.named || MayMatter(l.root, name) })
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
