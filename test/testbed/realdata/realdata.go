// Package realdata finds the real catalog that SUBGATE_REAL_DATA names.
package realdata

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Variable holds the path of community-operators.tar.xz, of its folder, or of an unpacked copy.
const Variable = "SUBGATE_REAL_DATA"

// Dir returns a folder with catalog/ and bundles/, which the test must not change. It skips the test if there is no data.
func Dir(t testing.TB) string {
	t.Helper()
	path := os.Getenv(Variable)
	if path == "" {
		t.Skip(Variable + " is not set")
	}
	dir, err := Unpack(path, t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Unpack returns path if it is an unpacked copy, and otherwise unpacks it into scratch.
func Unpack(path, scratch string) (string, error) {
	if _, err := os.Stat(filepath.Join(path, "catalog")); err == nil {
		return path, nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "community-operators.tar.xz")
	}
	if output, err := exec.Command("tar", "-xJf", path, "-C", scratch).CombinedOutput(); err != nil {
		return "", fmt.Errorf("unpack %s from %s: %w: %s", path, Variable, err, output)
	}
	return scratch, nil
}
