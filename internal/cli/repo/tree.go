package repo

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	kustomize "sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/cli/manifest"
)

// tree is the repository's files. Every path in it starts with Options.Dir, as the user wrote that.
type tree struct {
	// top is where the paths of Argo CD and Flux start, and remotes are the last parts of its Git URLs.
	top     string
	remotes []string

	excluded       []glob.Glob
	files, folders []string
	charts         []string
	kustomizations map[string]*kustomize.Kustomization
}

func (f *finder) walk() error {
	f.Dir, f.kustomizations = filepath.Clean(f.Dir), map[string]*kustomize.Kustomization{}
	for _, pattern := range f.Exclude {
		compiled, err := glob.Compile(strings.TrimSuffix(strings.TrimPrefix(pattern, "./"), "/"))
		if err != nil {
			return fmt.Errorf("--exclude %q: %w", pattern, err)
		}
		f.excluded = append(f.excluded, compiled)
	}
	if _, err := os.ReadDir(f.Dir); err != nil {
		return fmt.Errorf("--repo: %w", err)
	}
	f.findTop()
	defer func() { slices.Sort(f.files) }()
	return fs.WalkDir(os.DirFS(f.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(f.Dir, name)
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil:
			f.skip(name, "%v", err)
		case hidden || f.excludes(name):
			if !hidden {
				f.skip(name, "excluded")
			}
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
			f.noteFolder(path)
		default:
			f.files = append(f.files, path)
		}
		return nil
	})
}

func (f *finder) noteFolder(dir string) {
	f.folders = append(f.folders, dir)
	if slices.Contains(f.charts, f.ownerOf(filepath.Join(dir, "file"))) {
		return
	}
	if path := manifest.KustomizationIn(dir); path != "" {
		// One that does not parse includes nothing, and its build says why.
		k := &kustomize.Kustomization{}
		data, _ := os.ReadFile(path)
		_ = kyaml.Unmarshal(data, k)
		k.FixKustomization()
		f.kustomizations[dir] = k
	} else if exists(filepath.Join(dir, "Chart.yaml")) {
		f.charts = append(f.charts, dir)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

var gitURL = regexp.MustCompile(`(?m)^\s*url\s*=\s*(\S+)`)

// findTop takes Dir for the top if it is in no Git repository.
func (f *finder) findTop() {
	f.top = f.Dir
	absolute, _ := filepath.Abs(f.Dir)
	for dir := f.Dir; absolute != filepath.Dir(absolute); dir, absolute = filepath.Join(dir, ".."), filepath.Dir(absolute) {
		if exists(filepath.Join(dir, ".git")) {
			config, _ := os.ReadFile(filepath.Join(dir, ".git", "config"))
			for _, match := range gitURL.FindAllSubmatch(config, -1) {
				f.remotes = append(f.remotes, repositoryName(string(match[1])))
			}
			f.top = dir
			return
		}
	}
}

// repositoryName leaves out the host and the owner, in which a fork differs.
func repositoryName(url string) string {
	return strings.ToLower(strings.TrimSuffix(path.Base(url), ".git"))
}

func (t *tree) isRemote(url string) bool {
	return url != "" && len(t.remotes) > 0 && !slices.Contains(t.remotes, repositoryName(url))
}

// folder returns the place of a path that a GitOps object gives.
func (f *finder) folder(name string) (string, error) {
	dir := filepath.Join(f.top, name)
	if !filepath.IsLocal(filepath.Join(".", name)) || !exists(dir) {
		return "", fmt.Errorf("its path %q is not in this repository", name)
	}
	for part := f.relative(dir); filepath.IsLocal(part) && part != "."; part = path.Dir(part) {
		if f.excludes(part) {
			return "", fmt.Errorf("its path %q is excluded", name)
		}
	}
	return dir, nil
}

func (t *tree) excludes(name string) bool {
	return slices.ContainsFunc(t.excluded, func(pattern glob.Glob) bool { return pattern.Match(name) })
}

func (f *finder) relative(path string) string { return relativeTo(f.Dir, path) }

func relativeTo(dir, path string) string {
	dir, _ = filepath.Abs(dir)
	path, _ = filepath.Abs(path)
	name, _ := filepath.Rel(dir, path)
	return filepath.ToSlash(name)
}

// ownerOf returns the chart or kustomization that a file lies in, or "". One at the top owns only the files beside it.
func (f *finder) ownerOf(path string) string {
	for dir := filepath.Dir(path); ; dir = filepath.Dir(dir) {
		if slices.Contains(f.charts, dir) || f.kustomizations[dir] != nil && (dir != f.Dir || dir == filepath.Dir(path)) {
			return dir
		}
		if dir == f.Dir || dir == filepath.Dir(dir) {
			return ""
		}
	}
}

// filesUnder returns a folder's files to the bottom, or the file itself, but for hidden and excluded ones.
func (f *finder) filesUnder(root string) (files []string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch left := err == nil && path != root && (strings.HasPrefix(entry.Name(), ".") || f.excludes(f.relative(path))); {
		case left && entry.IsDir():
			return fs.SkipDir
		case err == nil && !left && !entry.IsDir():
			files = append(files, path)
		}
		return nil
	})
	return files
}
