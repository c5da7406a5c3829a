package install_test

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/test/testbed"
)

func startRegistry(t *testing.T) (host string) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// unpackImage also requires the settings that the Dockerfile gives.
func unpackImage(t *testing.T, reference, architecture string) (dir string) {
	pulled, err := crane.Pull(reference, crane.WithPlatform(&v1.Platform{OS: "linux", Architecture: architecture}))
	require.NoError(t, err)
	file, err := pulled.ConfigFile()
	require.NoError(t, err)
	config, dockerfile := file.Config, readFile(t, root, "Dockerfile")
	assert.Equal(t, architecture, file.Architecture)
	assert.Contains(t, dockerfile, fmt.Sprintf("ENV %s\nUSER %s\n", strings.Join(config.Env, " "), config.User))
	assert.Contains(t, dockerfile, fmt.Sprintf("ENTRYPOINT %q", config.Entrypoint))
	assert.Len(t, config.Labels, strings.Count(dockerfile, "org.opencontainers.image."))

	dir = t.TempDir()
	archive, err := os.Create(filepath.Join(t.TempDir(), "image.tar"))
	require.NoError(t, err)
	require.NoError(t, errors.Join(crane.Export(pulled, archive), archive.Close()))
	succeeds(t, attempt(t, nil, "tar", "-xf", archive.Name(), "-C", dir))
	assert.DirExists(t, filepath.Join(dir, "tmp"))
	assert.FileExists(t, filepath.Join(dir, "etc/ssl/certs/ca-certificates.crt"))
	return dir
}

// The real commands take minutes to compile for another platform, so two empty ones stand in.
func TestImageHasEachPlatformsOwnPrograms(t *testing.T) {
	t.Parallel()
	source, reference := t.TempDir(), startRegistry(t)+"/subgate:v1"
	program := &fstest.MapFile{Data: []byte("package main\nfunc main() {}")}
	require.NoError(t, os.CopyFS(source, fstest.MapFS{
		"go.mod": {Data: []byte("module empty")}, "LICENSE": {}, "cmd/webhook/main.go": program, "cmd/kubectl-subgate/main.go": program,
	}))
	push := func(platforms, reference string) testbed.Output {
		return attempt(t, nil, "go", "run", "./hack/image", "-source", source, "-ca-bundle", "LICENSE", "-platforms", platforms, reference)
	}
	pushed := succeeds(t, push("linux/amd64,linux/arm64 darwin/arm64", reference))
	for architecture, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		program, err := elf.Open(filepath.Join(unpackImage(t, strings.TrimSpace(pushed), architecture), "subgate"))
		require.NoError(t, err)
		assert.Equal(t, machine, program.Machine)
		require.NoError(t, program.Close())
	}
	assert.Equal(t, pushed, succeeds(t, push("linux/amd64 linux/arm64", reference)), "the digest must not depend on the time")
	assert.Contains(t, push("linux/amd64", "").Stderr, "set IMG")
	assert.Contains(t, push("darwin/arm64", reference).Stderr, "names no Linux platform")
}
