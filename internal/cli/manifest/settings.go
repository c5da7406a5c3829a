package manifest

import (
	"fmt"
	"io/fs"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/cli/confine"
)

// maxSettingsSize is for the files that say how to render, which are parsed outside the worker.
const maxSettingsSize = 1 << 20

// ReadSettings decodes a small YAML file.
func ReadSettings(root confine.Root, path string, into any) error {
	data, err := root.ReadFile(path, maxSettingsSize)
	if err != nil {
		return err
	}
	// The decoder has a limit on the number of aliases, but none on their size.
	var first yaml.Node
	if yaml.Unmarshal(data, &first) == nil && new(aliasBudget).overspentAt(&first) != nil {
		return fmt.Errorf("%s: %w: %w", path, child.ErrStopped, errAliases)
	}
	if err := kyaml.Unmarshal(data, into); err != nil {
		return &fs.PathError{Op: "parse", Path: path, Err: err}
	}
	return nil
}

// ReadIgnoreFile reads patterns as in .gitignore, and adds more. A file that is absent or refused matches nothing, and only the latter is an error.
func ReadIgnoreFile(root confine.Root, path, more string) (gitignore.Matcher, error) {
	data, err := root.ReadFile(path, maxSettingsSize)
	if !confine.Refused(err) {
		err = nil
	}
	var patterns []gitignore.Pattern
	for line := range strings.Lines(string(data) + "\n" + more) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "#") {
			patterns = append(patterns, gitignore.ParsePattern(line, nil))
		}
	}
	return gitignore.NewMatcher(patterns), err
}
