package localcatalog

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/subgate/subgate/internal/version"
)

// The cache only saves time. Whatever goes wrong with it, the catalog is read as if there were none.
const (
	// format changes with what convert writes, for builds that have no version.
	format        = 1
	maxCacheBytes = 1 << 30
)

func cachePath(id string) (string, error) {
	dir, err := os.UserCacheDir()
	name := sha256.Sum256(fmt.Append(nil, format, version.String(), id))
	return filepath.Join(dir, "kubectl-subgate", fmt.Sprintf("%x.zip", name)), err
}

// openCached returns nil unless the cache has a sound copy.
func openCached(id string) *store {
	path, err := cachePath(id)
	if err != nil {
		return nil
	}
	s, err := openStore(path)
	if err == nil {
		_ = os.Chtimes(path, time.Time{}, time.Now())
	}
	return s
}

// keep copies a converted catalog into the cache. The rename lets a parallel run see all of it or nothing.
func keep(id, converted string) {
	path, err := cachePath(id)
	if err != nil || os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return
	}
	source, err := os.Open(converted)
	if err != nil {
		return
	}
	defer source.Close()
	partial, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return
	}
	_, err = io.Copy(partial, source)
	if errors.Join(err, partial.Close()) != nil || os.Rename(partial.Name(), path) != nil {
		_ = os.Remove(partial.Name())
	}
	trim(filepath.Dir(path), maxCacheBytes)
}

// trim removes the files that were used longest ago, until the rest fit.
func trim(dir string, room int64) {
	entries, _ := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if file.Size() > room {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		} else {
			room -= file.Size()
		}
	}
}
