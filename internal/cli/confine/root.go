// Package confine reads the files of a repository that nobody vouches for: nothing outside it, and only regular files.
package confine

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

var (
	// ErrOutside marks a path that leaves the repository, by .. or by a link. Git's own folder is outside, as CI keeps tokens there.
	ErrOutside = errors.New("it leads outside the repository, so it is not read")
	// ErrIrregular marks a device, a pipe or a socket, which may never end.
	ErrIrregular = errors.New("it is not a regular file, so it is not read")
	// ErrTooLarge marks a file that is over the limit of ReadFile.
	ErrTooLarge = errors.New("over the file size limit")
)

// Refused reports whether err says that something is there, and was not read.
func Refused(err error) bool {
	return errors.Is(err, ErrOutside) || errors.Is(err, ErrIrregular) || errors.Is(err, ErrTooLarge)
}

// Root is the top folder of a repository. Its methods take paths as the os package does, from the working directory.
type Root string

// Around returns the Git repository that holds a folder, or else the folder itself.
func Around(dir string) Root {
	if top, found := GitTop(dir); found {
		return top
	}
	return Root(dir)
}

// GitTop returns the top of the Git repository that holds a path, written as the path is.
// A link in one repository does not lead into another.
func GitTop(path string) (top Root, found bool) {
	absolute := Abs(path)
	viaLink := false
	for dir := filepath.Clean(path); absolute != filepath.Dir(absolute); dir, absolute = filepath.Join(dir, ".."), filepath.Dir(absolute) {
		if _, err := os.Stat(filepath.Join(dir, ".git")); err == nil && (!found || viaLink) {
			top, found, viaLink = Root(dir), true, false
		}
		if info, err := os.Lstat(dir); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			viaLink = true
		}
	}
	return top, found
}

// Stat follows links, as long as they stay in the repository. It fails for what is neither a file nor a folder.
func (r Root) Stat(path string) (fs.FileInfo, error) {
	root, _, info, err := r.find(path)
	if err != nil {
		return nil, err
	}
	return info, root.Close()
}

// Exists is also true of what is refused, so that the attempt to read it reports that.
func (r Root) Exists(path string) bool {
	_, err := r.Stat(path)
	return err == nil || Refused(err)
}

// Open opens a file or a folder.
func (r Root) Open(path string) (*os.File, error) {
	root, name, _, err := r.find(path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return root.Open(name)
}

// OpenNamed opens a file that the user named. That may be a pipe, and may lie anywhere, but a repository's link may not lead out of it.
// given is the repository, if the user named that too.
func OpenNamed(given Root, path string) (*os.File, error) {
	root, inRepository := GitTop(filepath.Dir(path))
	if given != "" {
		top := Abs(string(given))
		absolute := Abs(path)
		if _, inside := below(top, absolute); inside {
			root, inRepository = given, true
		}
	}
	if inRepository {
		if _, err := root.Stat(path); errors.Is(err, ErrOutside) {
			return nil, err
		}
	}
	return os.Open(path)
}

// ReadFile reads a file of at most limit bytes.
func (r Root) ReadFile(path string, limit int) ([]byte, error) {
	file, err := r.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(data) > limit {
		return nil, failure(path, fmt.Errorf("%w of %d MiB", ErrTooLarge, limit>>20))
	}
	return data, err
}

// ReadDir lists a folder in order of name.
func (r Root) ReadDir(path string) ([]fs.DirEntry, error) { return fs.ReadDir(r.FS(path), ".") }

// FS returns a folder as a file system, whose links may lead anywhere in the repository.
func (r Root) FS(dir string) fs.FS { return folder{r, dir} }

type folder struct {
	root Root
	dir  string
}

func (f folder) Open(name string) (fs.File, error) {
	file, err := f.root.Open(filepath.Join(f.dir, name))
	if err != nil {
		return nil, err
	}
	return withoutGit{file}, nil
}

// withoutGit leaves Git's own folder out of a listing.
type withoutGit struct{ *os.File }

func (f withoutGit) ReadDir(n int) ([]fs.DirEntry, error) {
	entries, err := f.File.ReadDir(n)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return isGit(entry.Name()) }), err
}

func isGit(name string) bool { return strings.EqualFold(name, ".git") }

// Abs is filepath.Abs from the real working directory. $PWD may go through a link, and .. would then mean another folder than it does to the system.
func Abs(path string) string {
	if here, err := syscall.Getwd(); err == nil && !filepath.IsAbs(path) && runtime.GOOS != "windows" {
		return filepath.Join(here, path)
	}
	absolute, _ := filepath.Abs(path)
	return absolute
}

// find returns the opened root, which the caller must close, and the path's name in it.
// Its errors say nothing of what exists outside.
func (r Root) find(path string) (root *os.Root, name string, info fs.FileInfo, err error) {
	top := Abs(string(r))
	resolvedTop, err := filepath.EvalSymlinks(top)
	if err != nil {
		return nil, "", nil, failure(path, err)
	}
	absolute := Abs(path)
	name, inside := below(top, absolute)
	if !inside {
		// kustomize asks for paths with their links resolved.
		name, inside = below(resolvedTop, absolute)
	}
	if !inside {
		return nil, "", nil, failure(path, ErrOutside)
	}
	root, err = os.OpenRoot(resolvedTop)
	if err != nil {
		return nil, "", nil, failure(path, err)
	}
	info, err = statIn(root, name)
	if err != nil {
		_ = root.Close()
		return nil, "", nil, failure(path, err)
	}
	return root, name, info, nil
}

func statIn(root *os.Root, name string) (fs.FileInfo, error) {
	info, err := root.Stat(name)
	if _, fromSystem := errors.AsType[syscall.Errno](err); fromSystem {
		return nil, err
	} else if err != nil {
		// os.Root does not export its error for a link that escapes.
		return nil, ErrOutside
	}
	resolved, err := filepath.EvalSymlinks(filepath.Join(root.Name(), name))
	if err != nil {
		return nil, err
	}
	if _, inside := below(root.Name(), resolved); !inside {
		return nil, ErrOutside
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return nil, ErrIrregular
	}
	return info, nil
}

// below returns a path's name from top, and whether that is in the repository.
func below(top, path string) (name string, inside bool) {
	name, err := filepath.Rel(top, path)
	inGit := slices.ContainsFunc(strings.Split(name, string(filepath.Separator)), isGit)
	return name, err == nil && filepath.IsLocal(name) && !inGit
}

func failure(path string, err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: "read", Path: path, Err: err}
}
