package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// TestGettingStarted types the commands of the manual's first page, each until it prints what the page shows.
func TestGettingStarted(t *testing.T) {
	c := connect(t)
	c.deployGate(t)
	dir := t.TempDir()
	files, err := filepath.Glob(filepath.Join(repositoryRoot, "docs/walk/*"))
	require.NoError(t, errors.Join(err, os.MkdirAll(filepath.Join(dir, "docs/walk"), 0o755)))
	for _, file := range files {
		manifest, err := os.ReadFile(file)
		require.NoError(t, err)
		manifest = bytes.ReplaceAll(manifest, []byte("registry.k8s.io/pause:3.10"), []byte(c.env.Site.Public+"/pause:1"))
		require.NoError(t, os.WriteFile(filepath.Join(dir, "docs/walk", filepath.Base(file)), manifest, 0o644))
	}

	page, err := os.ReadFile(filepath.Join(repositoryRoot, "docs/getting-started.md"))
	require.NoError(t, err)
	steps := regexp.MustCompile(`(?m)^\$ (.*)\n((?:[^$\x60].*\n)+)`).FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, steps)
	for _, step := range steps {
		require.NoError(t, await(t.Context(), func() error {
			cmd := exec.CommandContext(t.Context(), "sh", "-c", step[1])
			cmd.Dir = dir
			// A denial is a failure, so only the output counts.
			printed, _ := cmd.CombinedOutput()
			for line := range strings.Lines(step[2]) {
				pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), `\.\.\.`, ".*")
				if !regexp.MustCompile(pattern).Match(printed) {
					return fmt.Errorf("%s did not print %q, but:\n%s", step[1], line, printed)
				}
			}
			return nil
		}))
	}
}
