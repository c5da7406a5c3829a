// Package compat builds the last release beside the checkout, and checks that whatever worked with it still does.
// make compat runs it.
package compat

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/subgate/subgate/test/testbed"
)

const checkout = "../.."

// release returns the folder of the release's source.
func release(t *testing.T) string {
	t.Helper()
	source := os.Getenv("SUBGATE_RELEASE")
	if source == "" {
		t.Skip("needs the release's source; run make compat")
	}
	return source
}

// binaries returns a command as it was released, and as it is now.
func binaries(t *testing.T, command string) (released, current string) {
	t.Helper()
	released, err := testbed.BuildFrom(release(t), command)
	require.NoError(t, err)
	current, err = testbed.Build(command)
	require.NoError(t, err)
	return released, current
}

func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := testbed.Tool(name)
	require.NoError(t, err)
	return path
}

// run returns both output streams of a program that must succeed.
func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return string(output)
}

// leaves lists a YAML or JSON document's values, each as "path=value". A list's items share one path.
func leaves(t *testing.T, document string) (found []string) {
	t.Helper()
	var walk func(path string, node *yaml.Node)
	walk = func(path string, node *yaml.Node) {
		switch {
		case len(node.Content) == 0:
			found = append(found, path+"="+node.Tag+" "+node.Value)
		case node.Kind == yaml.MappingNode:
			for pair := range slices.Chunk(node.Content, 2) {
				walk(path+"/"+pair[0].Value, pair[1])
			}
		default:
			for _, item := range node.Content {
				walk(path, item)
			}
		}
	}
	var root yaml.Node
	require.NoError(t, yaml.Unmarshal([]byte(document), &root), document)
	walk("", &root)
	return found
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

// assertKept fails for each released item that is gone, and if there were none to look for.
func assertKept(t *testing.T, released, current []string) {
	t.Helper()
	require.NotEmpty(t, released)
	assert.Empty(t, slices.DeleteFunc(released, func(item string) bool { return slices.Contains(current, item) }), "these were released, and are gone")
}
