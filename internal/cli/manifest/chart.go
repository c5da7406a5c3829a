package manifest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/subgate/subgate/internal/text"
)

// Chart is a local Helm chart, for the helm on PATH to render.
type Chart struct {
	Dir, Release string
	ValueFiles   []string
	// Values is YAML, and outranks the files. Flags such as --set outrank both.
	Values string
	Flags  []string
}

var renderedFrom = regexp.MustCompile(`(?m)^---\n# Source: [^/\n]*/(.*)\n`)

func (l *loader) chart(c Chart) {
	const timeout = time.Minute
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	args := []string{"template", "--namespace=" + l.top.namespace, "--no-hooks"}
	for _, file := range append(slices.Clip(c.ValueFiles), "-") {
		args = append(args, "--values="+file)
	}
	dir, _ := filepath.Abs(c.Dir) // or helm would take a/b for a chart in the repository a
	helm := exec.CommandContext(ctx, "helm", slices.Concat(args, c.Flags, []string{"--", cmp.Or(c.Release, "release"), dir})...)
	helm.Stdin = strings.NewReader(c.Values)
	l.set.Files = append(append(l.set.Files, filepath.Join(c.Dir, "Chart.yaml")), c.ValueFiles...)
	output, err := helm.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(text.Truncate(string(exit.Stderr), 500))
	}
	var rendered string
	if err == nil {
		rendered, err = readText(bytes.NewReader(output))
	}
	if err != nil {
		l.fail(Location{File: c.Dir}, "helm: %v", err)
		return
	}
	// The lines of the output are not those of the templates.
	bodies := renderedFrom.Split(rendered, -1)
	for i, source := range renderedFrom.FindAllStringSubmatch(rendered, -1) {
		for doc := range documents(Location{File: filepath.Join(c.Dir, source[1])}, bodies[i+1]) {
			if doc.fault != nil {
				l.problems = append(l.problems, *doc.fault)
			} else {
				l.object(doc.value, l.top)
			}
		}
	}
}
