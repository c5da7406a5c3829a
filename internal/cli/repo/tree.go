package repo

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/subgate/subgate/internal/cli/confine"
	"github.com/subgate/subgate/internal/cli/manifest"
)

// listing is the repository's files. Every path in it starts with Options.Dir, as the user wrote that.
type listing struct {
	// Top is where the paths of Argo CD and Flux start, and Remotes are the last parts of its Git URLs.
	Top            confine.Root
	Remotes        []string
	Files, Folders []string
	// Hidden are the files whose own name starts with a dot.
	Hidden []string
}

// tree adds what the files are for.
type tree struct {
	listing
	excluded       []glob.Glob
	charts         []string
	kustomizations map[string]*kustomization
}

// kustomization is as much of one as says what it includes.
type kustomization struct {
	Kind                         string
	Resources, Bases, Components []string
}

// included returns the paths that the kustomization in dir names, if there is one.
func (t *tree) included(dir string) (paths []string) {
	if k := t.kustomizations[dir]; k != nil {
		for _, name := range slices.Concat(k.Resources, k.Bases, k.Components) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths
}

// reach adds to seen all that the kustomization in dir includes, at any depth.
func (t *tree) reach(dir string, seen map[string]bool) map[string]bool {
	for _, path := range t.included(dir) {
		if !seen[path] {
			seen[path] = true
			t.reach(path, seen)
		}
	}
	return seen
}

func (f *finder) walk() error {
	f.Dir, f.kustomizations = filepath.Clean(f.Dir), map[string]*kustomization{}
	for _, pattern := range f.Exclude {
		compiled, err := glob.Compile(strings.TrimSuffix(strings.TrimPrefix(pattern, "./"), "/"))
		if err != nil {
			return fmt.Errorf("--exclude %q: %w", pattern, err)
		}
		f.excluded = append(f.excluded, compiled)
	}
	f.findTop()
	if _, err := f.Top.ReadDir(f.Dir); err != nil {
		return fmt.Errorf("--repo: %w", err)
	}
	defer func() { slices.Sort(f.Files) }()
	return fs.WalkDir(f.Top.FS(f.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(f.Dir, name)
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			f.skip(name, "%v", err)
		case hidden || f.excludes(name):
			if !hidden {
				f.skip(name, "excluded")
			} else if !entry.IsDir() {
				f.Hidden = append(f.Hidden, path)
			}
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			f.noteFolder(path)
		default:
			f.Files = append(f.Files, path)
			if entry.Type().IsRegular() || manifest.IsManifestFile(name) {
				break
			}
			// It may be a link to a folder of manifests.
			if _, err := f.Top.Stat(path); errors.Is(err, confine.ErrOutside) {
				f.skip(name, "%v", confine.ErrOutside)
			}
		}
		return nil
	})
}

func (f *finder) noteFolder(dir string) {
	f.Folders = append(f.Folders, dir)
	if slices.Contains(f.charts, f.ownerOf(filepath.Join(dir, "file"))) {
		return
	}
	if path := manifest.KustomizationIn(f.Top, dir); path != "" {
		// One that does not parse includes nothing, and its build says why.
		f.kustomizations[dir] = &kustomization{}
		_ = manifest.ReadSettings(f.Top, path, f.kustomizations[dir])
	} else if f.Top.Exists(filepath.Join(dir, "Chart.yaml")) {
		f.charts = append(f.charts, dir)
	}
}

var gitURL = regexp.MustCompile(`(?m)^\s*url\s*=\s*(\S+)`)

// findTop takes Dir for the top if it is in no Git repository.
func (f *finder) findTop() {
	f.Top = cmp.Or(f.Root, confine.Around(f.Dir))
	git := f.fromTop(".git")
	config, _ := confine.Root(git).ReadFile(filepath.Join(git, "config"), 1<<20)
	for _, match := range gitURL.FindAllSubmatch(config, -1) {
		f.Remotes = append(f.Remotes, repositoryName(string(match[1])))
	}
}

func (l *listing) fromTop(name string) string { return filepath.Join(string(l.Top), name) }

// repositoryName leaves out the host and the owner, in which a fork differs.
func repositoryName(url string) string {
	return strings.ToLower(strings.TrimSuffix(path.Base(url), ".git"))
}

func (l *listing) isRemote(url string) bool {
	return url != "" && !strings.Contains(url, manifest.Unknown) && len(l.Remotes) > 0 && !slices.Contains(l.Remotes, repositoryName(url))
}

// folder returns the place of a path that a GitOps object gives.
func (f *finder) folder(name string) (string, error) {
	dir := f.fromTop(name)
	switch absent := !filepath.IsLocal(filepath.Join(".", name)) || !f.Top.Exists(dir); {
	case strings.Contains(name, manifest.Unknown):
		return "", errors.New("its path depends on a generator that needs a cluster or another service")
	case absent && len(f.Remotes) == 0:
		return "", notOurs(fmt.Sprintf("its path %q is not here, and without a Git remote it is taken for another repository's", name))
	case absent:
		return "", fmt.Errorf("its path %q is not in this repository", name)
	}
	for part := f.relative(dir); filepath.IsLocal(part) && part != "."; part = path.Dir(part) {
		if f.excludes(part) {
			return "", notOurs(fmt.Sprintf("its path %q is excluded", name))
		}
	}
	_, err := f.Top.Stat(dir)
	return dir, err
}

func (t *tree) excludes(name string) bool {
	return slices.ContainsFunc(t.excluded, func(pattern glob.Glob) bool { return pattern.Match(name) })
}

func (f *finder) relative(path string) string { return relativeTo(f.Dir, path) }

func relativeTo(dir, path string) string {
	name, _ := filepath.Rel(confine.Abs(dir), confine.Abs(path))
	return filepath.ToSlash(name)
}

// ownerOf returns the chart or kustomization that a file lies in, or "". One at the top owns only the files beside it.
func (f *finder) ownerOf(path string) string {
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		if slices.Contains(f.charts, dir) || (f.kustomizations[dir] != nil && (dir != f.Dir || dir == filepath.Dir(path))) {
			return dir
		}
		if dir == f.Dir || dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// filesUnder returns a folder's files to the bottom, but for excluded ones.
func (f *finder) filesUnder(root string, hiddenToo bool) (files []string) {
	if _, err := f.Top.Stat(root); err != nil {
		return nil
	}
	// This follows no link but root itself.
	root += string(filepath.Separator)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		hidden := err == nil && strings.HasPrefix(entry.Name(), ".") && (!hiddenToo || entry.Name() == ".git")
		switch left := err == nil && path != root && (hidden || f.excludes(f.relative(path))); {
		case left && entry.IsDir():
			return fs.SkipDir
		case err == nil && !left && !entry.IsDir():
			files = append(files, path)
		}
		return nil
	})
	return files
}
