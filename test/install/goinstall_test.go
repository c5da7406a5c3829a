package install_test

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/subgate/subgate"

// snapshot commits the work tree to a new repository, tags it, and returns its URL.
func snapshot(t *testing.T, tag string) string {
	t.Helper()
	dir := t.TempDir()
	files := succeeds(t, attempt(t, nil, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"))
	for file := range strings.SplitSeq(strings.TrimSuffix(files, "\x00"), "\x00") {
		data, err := os.ReadFile(filepath.Join(root, file))
		if errors.Is(err, fs.ErrNotExist) {
			continue // Deleted, and not yet committed.
		}
		require.NoError(t, err)
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, file), data, 0o600))
	}
	for _, command := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com commit -m snapshot", "tag " + tag} {
		succeeds(t, attempt(t, []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}, "git", append([]string{"-C", dir}, strings.Fields(command)...)...))
	}
	return "file://" + dir
}

// TestGoInstall catches what works only inside a checkout: a replace line, or
// a needed file that git ignores or that a module's zip leaves out.
func TestGoInstall(t *testing.T) {
	if testing.Short() {
		t.Skip("links both commands")
	}
	t.Parallel()
	version := "v0.0.1-test" + strings.ToLower(rand.Text())
	outside, fetched, bin := t.TempDir(), t.TempDir(), t.TempDir()
	succeeds(t, attempt(t, []string{
		"GOMODCACHE=" + fetched, "GOFLAGS=-modcacherw", "GOPRIVATE=" + module, "GOPROXY=off", "GOTOOLCHAIN=local",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url." + snapshot(t, version) + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "-C", outside, "mod", "download", module+"@"+version))

	// The build cache is keyed by the dependencies' paths, so installing uses the usual module cache.
	cache := strings.TrimSpace(succeeds(t, attempt(t, nil, "go", "env", "GOMODCACHE")))
	t.Cleanup(func() {
		versions := filepath.Join(cache, "cache", "download", module, "@v")
		downloads, _ := filepath.Glob(filepath.Join(versions, version+".*"))
		for _, path := range append(downloads, filepath.Join(versions, "list"), filepath.Join(cache, module+"@"+version)) {
			assert.NoError(t, os.RemoveAll(path))
		}
	})
	succeeds(t, attempt(t, nil, "go", "mod", "graph")) // Leaves every dependency's go.mod in that cache.
	succeeds(t, attempt(t, []string{
		"GOBIN=" + bin, "CGO_ENABLED=0", "GOFLAGS=-modcacherw " + os.Getenv("GOFLAGS"), "GOSUMDB=off",
		"GOPROXY=file://" + fetched + "/cache/download,file://" + cache + "/cache/download",
	}, "go", "-C", outside, "install", "-ldflags=-w", module+"/cmd/webhook@"+version, module+"/cmd/kubectl-subgate@"+version))

	for _, command := range []string{"webhook", "kubectl-subgate"} {
		assert.Contains(t, succeeds(t, attempt(t, nil, filepath.Join(bin, command), "--version")), version)
	}
}
