package install_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRelease(t *testing.T) {
	if testing.Short() {
		t.Skip("links both commands")
	}
	t.Parallel()
	const version = "v1.2.3"
	dist := t.TempDir()
	host := startRegistry(t)
	// This platform, and no flags but those that built this test: anything else would be a cold build.
	succeeds(t, attempt(t, []string{kubectlEnv(t), "HELM=" + tool(t, "helm"), "DIST=" + dist, "GO_BUILD_FLAGS=", "HELM_PUSH_FLAGS=--plain-http"},
		"make", "release", "VERSION="+version, "IMG="+host+"/subgate:"+version, "CHARTS=oci://"+host+"/charts", "CA_BUNDLE=LICENSE",
		fmt.Sprintf("PLATFORMS=linux/%s %s/%[1]s", runtime.GOARCH, runtime.GOOS)))
	digest, err := crane.Digest(host + "/subgate:" + version)
	require.NoError(t, err)
	image := host + "/subgate:" + version + "@" + digest
	if runtime.GOOS == "linux" {
		files := unpackImage(t, image, runtime.GOARCH)
		assert.Contains(t, succeeds(t, attempt(t, nil, filepath.Join(files, "subgate"), "--version")), version)
		assert.Contains(t, succeeds(t, attempt(t, nil, filepath.Join(files, "usr/local/bin/kubectl-subgate"), "--version")), version)
	}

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
	requireSameInstall(t, installYAML, succeeds(t, helmTemplate(t, "oci://"+host+"/charts/subgate:1.2.3", "--plain-http")))

	binaries := []string{"kubectl-subgate"}
	if runtime.GOOS == "linux" {
		binaries = append(binaries, "subgate")
	}
	for _, binary := range binaries {
		dir := t.TempDir()
		archive := fmt.Sprintf("%s_%s_%s_%s.tar.gz", binary, version, runtime.GOOS, runtime.GOARCH)
		succeeds(t, attempt(t, nil, "tar", "-xzf", filepath.Join(dist, archive), "-C", dir))
		assert.FileExists(t, filepath.Join(dir, "LICENSE"))
		assert.Contains(t, readFile(t, dist, strings.TrimSuffix(archive, "tar.gz")+"cdx.json"), "pkg:golang/github.com/operator-framework/api@")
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

func TestWorkflowsCallRealTargets(t *testing.T) {
	for _, workflow := range []string{"ci.yaml", "release.yaml"} {
		calls := regexp.MustCompile(`(?:"|run: )make ([\w-]+)`).FindAllStringSubmatch(readFile(t, root, ".github/workflows", workflow), -1)
		require.NotEmpty(t, calls, workflow)
		for _, call := range calls {
			assert.Contains(t, readFile(t, root, "Makefile"), "\n"+call[1]+": ##")
		}
	}
}
