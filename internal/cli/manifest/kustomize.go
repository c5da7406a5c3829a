package manifest

import (
	"path/filepath"
	"regexp"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	kyaml "sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/cli/child"
	"github.com/subgate/subgate/internal/cli/confine"
	"github.com/subgate/subgate/internal/text"
)

// Build is a folder for kustomize to build.
type Build struct {
	Dir string
	// Generated says that Resources stand in for a kustomization file.
	Generated bool
	Resources []string
	// Unrestricted lets a kustomization load files from outside its folder.
	Unrestricted bool
	// Edits are what a GitOps tool adds to the kustomization.
	Edits Edits
	// Variables, if set, are filled into each object's YAML.
	Variables *Variables
}

// Edits have the same names in Argo CD and in Flux.
type Edits struct {
	Namespace  string        `json:"namespace"`
	NamePrefix string        `json:"namePrefix"`
	NameSuffix string        `json:"nameSuffix"`
	Components []string      `json:"components"`
	Patches    []types.Patch `json:"patches"`

	IgnoreMissingComponents bool `json:"ignoreMissingComponents"`
}

// build works as kubectl -k does, and traces each object to the file that it came from.
func (l *loader) build(b Build, in scope) {
	root, err := resolve(l.root, b.Dir)
	if err != nil {
		l.failToRead(b.Dir, err)
		return
	}
	files := &tracingFS{FileSystem: filesys.MakeFsInMemory(), loader: l, Build: b, root: root, read: map[string][]value{}, made: map[string]madeFile{}}
	options := krusty.MakeDefaultOptions()
	if b.Unrestricted {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	built, err := krusty.MakeKustomizer(options).Run(files, root)
	var read []string
	for _, path := range files.order {
		read = append(read, files.shown(path))
	}
	l.set.Files = append(l.set.Files, read...)
	switch {
	case files.refusal != nil:
		l.failToRead(b.Dir, files.refusal)
		return
	case len(files.limits) > 0:
		l.problems = append(l.problems, files.limits[0])
		return
	case err != nil:
		// kustomize buries a syntax error under every step that led to it, and gives no line.
		l.problems = append(l.problems, files.faults...)
		l.fail(Location{File: b.Dir}, "kustomize: %s", explainBuild(err))
		return
	}
	l.set.Rendered, in.restricted = append(l.set.Rendered, read...), !b.Unrestricted
	for _, generator := range files.generators {
		in.base = generator.base
		l.object(generator.value, in)
	}
	in.setBy, in.onCluster = files.setBy, b.Variables != nil
	for _, res := range built.Resources() {
		v := files.source(res)
		err = res.SetOrigin(nil)
		if err == nil {
			v.data, err = b.decode(res)
		}
		if err != nil {
			l.fail(v.at, "kustomize: %s", text.Truncate(err.Error(), 200))
			continue
		}
		l.object(v, in)
	}
}

// resolve returns a path of the repository as an absolute one with no links.
func resolve(repository confine.Root, path string) (string, error) {
	if _, err := repository.Stat(path); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(confine.Abs(path))
}

// explainBuild replaces advice about flags that only kustomize itself has.
func explainBuild(err error) string {
	switch message := err.Error(); {
	case strings.Contains(message, "--enable-helm"):
		return "it configures Helm as a plugin; list the chart under helmCharts, or pipe the result of kustomize build to -f -"
	case strings.Contains(message, "external plugins disabled"):
		return "it runs a plugin; pipe the result of kustomize build to -f -"
	case strings.Contains(message, "no 'git' program on path"):
		return child.ErrRemote.Error()
	case strings.Contains(message, "cycle detected"):
		return text.Truncate(message[strings.Index(message, "cycle detected"):], 1000)
	case strings.Contains(message, "is not in or below"):
		return "it loads a file from outside its folder; if your GitOps tool allows that, pass --load-restrictor LoadRestrictionsNone"
	default:
		return text.Truncate(outerSteps.ReplaceAllString(message, "in "), 1000)
	}
}

// outerSteps matches what kustomize says of each folder on the way to the one that failed.
var outerSteps = regexp.MustCompile(`(?s)^.*recursed accumulation of path `)

func (b *Build) decode(res *resource.Resource) (data any, err error) {
	raw, err := res.AsYAML()
	const optOut = "kustomize.toolkit.fluxcd.io/substitute"
	if err == nil && b.Variables != nil && res.GetLabels()[optOut] != "disabled" && res.GetAnnotations()[optOut] != "disabled" {
		var filled string
		filled, err = b.Variables.substitute(string(raw))
		raw = []byte(filled)
	}
	if err == nil {
		raw, err = kyaml.YAMLToJSON(raw)
	}
	if err == nil {
		err = kjson.Unmarshal(raw, &data)
	}
	return data, err
}
