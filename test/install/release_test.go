package install_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDist(t *testing.T) {
	if testing.Short() {
		t.Skip("links both commands")
	}
	t.Parallel()
	const version = "v1.2.3"
	dist := t.TempDir()
	// This platform, and no flags but those that built this test: anything else would be a cold build.
	succeeds(t, attempt(t, []string{
		kubectlEnv(t), "HELM=" + tool(t, "helm"), "DIST=" + dist, "VERSION=" + version, "IMG=" + image,
		"PLATFORMS=" + runtime.GOOS + "/" + runtime.GOARCH, "GO_BUILD_FLAGS=",
	}, "hack/dist.sh"))

	files, err := os.ReadDir(dist)
	require.NoError(t, err)
	var sums []string
	for _, file := range files {
		if file.Name() != "checksums.txt" {
			sums = append(sums, fmt.Sprintf("%x  %s", sha256.Sum256([]byte(readFile(t, dist, file.Name()))), file.Name()))
		}
	}
	assert.ElementsMatch(t, sums, strings.Split(strings.TrimSpace(readFile(t, dist, "checksums.txt")), "\n"))

	installYAML := readFile(t, dist, "install.yaml")
	plain := succeeds(t, attempt(t, nil, filepath.Join(tool(t, "control-plane"), "kubectl"), "kustomize", "config/webhook"))
	assert.Equal(t, strings.Replace(plain, "image: subgate\n", "image: "+image+"\n", 1), installYAML)
	requireSameInstall(t, installYAML, succeeds(t, helmTemplate(t, filepath.Join(dist, "subgate-1.2.3.tgz"))))

	binaries := []string{"kubectl-subgate"}
	if runtime.GOOS == "linux" {
		binaries = append(binaries, "subgate")
	}
	for _, binary := range binaries {
		dir := t.TempDir()
		archive := fmt.Sprintf("%s_%s_%s_%s.tar.gz", binary, version, runtime.GOOS, runtime.GOARCH)
		succeeds(t, attempt(t, nil, "tar", "-xzf", filepath.Join(dist, archive), "-C", dir))
		assert.FileExists(t, filepath.Join(dir, "LICENSE"))
		assert.Contains(t, succeeds(t, attempt(t, nil, filepath.Join(dir, binary), "--version")), version)
	}
}

func TestDistRejectsBadInput(t *testing.T) {
	for variable, want := range map[string]string{
		"VERSION=1.0":        "VERSION '1.0' is not like v1.2.3",
		"PLATFORMS=linux/pc": "no platform 'linux/pc'",
	} {
		out := attempt(t, []string{kubectlEnv(t), "HELM=" + tool(t, "helm"), "DIST=" + t.TempDir(), variable}, "hack/dist.sh")
		assert.Error(t, out.Err, variable)
		assert.Contains(t, out.Stderr, want)
	}
}
