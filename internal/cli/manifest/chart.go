package manifest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/cli/confine"
)

// Chart is a local Helm chart, for the helm on PATH to render.
type Chart struct {
	Dir, Release string
	ValueFiles   []string
	// Values is YAML, and outranks the files. Parameters outrank both.
	Values     string
	Parameters []Parameter
}

// Parameter is one --set, or one --set-string.
type Parameter struct {
	Name, Value string
	ForceString bool
}

const skipSchemas = "--skip-schema-validation"

// render runs helm template on a copy, since helm follows links anywhere and takes a value file's name for a list or a URL.
// The repository's words reach helm only after = or --, so that none is a flag.
func (c Chart) render(ctx context.Context, root confine.Root, namespace string, limit time.Duration) ([]byte, error) {
	scratch, err := os.MkdirTemp("", "subgate-chart-")
	if err != nil {
		return nil, fmt.Errorf("%w: %v", child.ErrStopped, err)
	}
	defer os.RemoveAll(scratch)
	copied := newChartCopy(root, c.Dir, scratch)
	if err := copied.add(c.Dir, "chart"); err != nil {
		return nil, err
	}
	args := []string{"template", "--namespace=" + namespace, "--no-hooks"}
	if copied.schemaMayFetch {
		args = append(args, skipSchemas)
	}
	for i, file := range c.ValueFiles {
		name := fmt.Sprintf("values-%d.yaml", i)
		if err := copied.addFile(file, name); err != nil {
			return nil, err
		}
		args = append(args, "--values="+name)
	}
	args = append(args, "--values=-")
	for _, p := range c.Parameters {
		args = append(args, p.flag())
	}
	helm := exec.Command("helm", append(args, "--", cmp.Or(c.Release, "release"), "./chart")...)
	helm.Dir, helm.Stdin = scratch, strings.NewReader(c.Values)
	helm.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "HELM_") })
	helm.Env = append(helm.Env, "HELM_PLUGINS="+filepath.Join(scratch, "no-plugins"), "KUBECONFIG="+filepath.Join(scratch, "no-cluster"))
	output, err := child.Output(ctx, helm, limit, maxFileSize)
	if err != nil && strings.Contains(err.Error(), "unknown flag: "+skipSchemas) {
		err = fmt.Errorf("%w: only helm 3.16 or later can be kept from fetching what this chart's schemas name", child.ErrStopped)
	}
	if err != nil {
		return nil, fmt.Errorf("helm: %w", err)
	}
	return output, nil
}

// flag escapes commas as Argo CD does.
func (p Parameter) flag() string {
	value := p.Value
	if !strings.HasPrefix(value, "{") {
		value = strings.ReplaceAll(strings.ReplaceAll(value, `\,`, ","), ",", `\,`)
	}
	if p.ForceString {
		return "--set-string=" + p.Name + "=" + value
	}
	return "--set=" + p.Name + "=" + value
}

type renderedChart struct {
	Dir    string
	Output []byte
}

var renderedFrom = regexp.MustCompile(`(?m)^---\n# Source: [^/\n]*/(.*)\n`)

// chart reads what helm printed.
func (l *loader) chart(c renderedChart) {
	rendered, err := readText(bytes.NewReader(c.Output))
	if err != nil {
		l.fail(Location{File: c.Dir}, "helm: %v", err)
		return
	}
	// The lines of the output are not those of the templates.
	bodies := renderedFrom.Split(rendered, -1)
	for i, source := range renderedFrom.FindAllStringSubmatch(rendered, -1) {
		for doc := range documents(Location{File: filepath.Join(c.Dir, source[1])}, bodies[i+1]) {
			if doc.fault != nil {
				l.problems, l.set.Refused = append(l.problems, *doc.fault), l.set.Refused || doc.overLimit
			} else {
				l.object(doc.value, l.top)
			}
		}
	}
}
