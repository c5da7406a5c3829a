package localcatalog

import (
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"strings"

	"github.com/joelanford/ignore"

	"github.com/subgate/subgate/internal/cli/confine"
)

// catalogFiles lists the files that opm reads.
func catalogFiles(root fs.FS) (paths []string, err error) {
	const ignoreFile = ".indexignore"
	ignored, err := ignore.NewMatcher(root, ignoreFile)
	if err != nil {
		return nil, err
	}
	err = fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != ignoreFile && !ignored.Match(path, false) {
			paths = append(paths, path)
		}
		return err
	})
	return paths, err
}

// contentHash identifies a folder's catalog, wherever it lies and whenever it was written.
func contentHash(ctx context.Context, dir string) (string, error) {
	root := textFS{confine.Around(dir).FS(dir)}
	paths, err := catalogFiles(root)
	if err != nil {
		return "", err
	}
	sums := make([]string, len(paths))
	err = inParallel(ctx, paths, func(i int, path string) error {
		file, err := root.FS.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		sum := sha256.New()
		_, err = io.Copy(sum, file)
		sums[i] = string(sum.Sum(nil))
		return err
	})
	return "files " + strings.Join(sums, ""), err
}
