package main

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/subgate/subgate/test/testbed/realdata"
)

// realData is the folder of the unpacked data, or empty if none was given.
var realData string

func unpackRealData(scratch string) (err error) {
	path := os.Getenv(realdata.Variable)
	if path == "" {
		return nil
	}
	// The programs that are measured run in other folders.
	path, err = filepath.Abs(path)
	if err == nil {
		realData, err = realdata.Unpack(path, scratch)
	}
	return err
}

// realFolder returns the real catalog's folder and its packages.
func realFolder() (dir string, packages []string, err error) {
	if realData == "" {
		return "", nil, skipped(realdata.Variable + " is not set")
	}
	dir = filepath.Join(realData, "catalog")
	packages, err = fs.Glob(os.DirFS(dir), "*")
	return dir, packages, err
}
