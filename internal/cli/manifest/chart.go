package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/subgate/subgate/internal/text"
)

// Chart is a Helm chart, in the repository or downloaded, and what a tool tells Helm about it.
type Chart struct {
	Dir, Release string
	// Namespace is the release's, if that is not the input's.
	Namespace string
	// Defaults, if set, stand in for the chart's values.yaml.
	Defaults []Values
	// Of Values the later outrank the earlier. Parameters outrank them all.
	Values     []Values
	Parameters []Parameter
	// Capabilities, where set, replace the cluster's.
	Capabilities                     Capabilities
	SkipCRDs, SkipHooks, SkipSchemas bool
	// Unknown says why not all of the values are known. The chart then cannot be read, unless it holds nothing of OLM's, Argo CD's or Flux's.
	Unknown string
	// OnCluster says that the values may hold variables which the cluster fills in.
	OnCluster bool
}

// Values are in a file, or given as YAML.
type Values struct{ File, Text string }

// Parameter is one --set, --set-string or, with a Path, --set-file.
type Parameter struct {
	Name, Value, Path string
	ForceString       bool
}

// Capabilities are what a chart is told of the cluster.
type Capabilities struct {
	KubeVersion string
	APIVersions []string
}

// assumedAPIs are added to Kubernetes' own where there is no cluster to ask.
var assumedAPIs = []string{
	"operators.coreos.com/v1alpha1", "operators.coreos.com/v1alpha1/Subscription", "operators.coreos.com/v1alpha1/CatalogSource",
	"operators.coreos.com/v1alpha1/ClusterServiceVersion", "operators.coreos.com/v1", "operators.coreos.com/v1/OperatorGroup",
	"config.openshift.io/v1", "project.openshift.io/v1", "route.openshift.io/v1", "route.openshift.io/v1/Route", "security.openshift.io/v1",
}

func (l *loader) chart(c Chart, in scope) {
	objects, err := l.renderChart(c)
	if err != nil {
		l.failToRead(c.Dir, err)
	}
	in.onCluster = c.OnCluster
	for _, object := range objects {
		l.set.Rendered = append(l.set.Rendered, object.at.File)
		l.object(object, in)
	}
}

// renderChart returns what helm template would print, but for the hooks that no install runs. A template that gives bad YAML is a problem of its own.
func (l *loader) renderChart(c Chart) (objects []value, err error) {
	files := &chartFiles{loader: l, paths: map[string]string{}}
	loaded, err := files.load(c.Dir, 0)
	if err != nil {
		return nil, err
	}
	values, err := l.chartValues(c.Values, c.Parameters)
	if err != nil {
		return nil, err
	}
	given := fmt.Sprint(values)
	partlyUnknown := strings.Contains(given, Unknown)
	c.SkipSchemas = c.SkipSchemas || partlyUnknown
	switch {
	case c.Unknown != "" && (files.mayMatter || judgedGroup.MatchString(given) || deployerKind.MatchString(given)):
		return nil, errors.New(c.Unknown)
	case c.Unknown != "":
		return nil, nil
	}
	rendered, err := l.runHelm(c, loaded, values)
	if err != nil {
		return nil, err
	}
	guessed := partlyUnknown && l.decidesByUnknown(c, rendered)
	sources, size := map[string]string{}, 0
	files.traceTemplates(loaded, sources)
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		size += len(rendered[name])
		if size > maxFileSize {
			return nil, fmt.Errorf("over the limit of %d MiB of output", maxFileSize>>20)
		}
		// The lines of the output are not those of the template.
		at := Location{File: cmp.Or(sources[name], filepath.Join(c.Dir, name[strings.Index(name, "/")+1:]))}
		at.File, _ = l.downloads.Shown(at.File)
		for _, object := range l.chartObjects(at, rendered[name]) {
			if guessed && installs(object.get("kind").string()) {
				l.set.Unjudged = append(l.set.Unjudged, Unjudged{Kind: object.get("kind").string(), Remark: Remark{at, "its template decides by a value that only a cluster can fill in"}})
				l.set.Rendered = append(l.set.Rendered, at.File)
			} else if c.installs(object) {
				objects = append(objects, object)
			}
		}
	}
	return objects, nil
}

// helmSeparator needs no space after it, since a template often trims that away.
var helmSeparator = regexp.MustCompile(`(?m)^---`)

// chartObjects splits a template's output as Helm does.
func (l *loader) chartObjects(at Location, output string) (objects []value) {
	for _, part := range helmSeparator.Split(lineEnds.Replace(output), -1) {
		for doc := range documents(at, strings.TrimSpace(part)+"\n") {
			if doc.fault != nil {
				l.problems = append(l.problems, *doc.fault)
			} else if doc.data != nil {
				objects = append(objects, doc.value)
			}
		}
	}
	return objects
}

func (c *Chart) installs(object value) bool {
	hook := object.get("metadata", "annotations", "helm.sh/hook").string()
	return hook == "" || (!c.SkipHooks && (strings.Contains(hook, "-install") || strings.Contains(hook, "-upgrade")))
}

// runHelm returns the text of each template and CRD file.
func (l *loader) runHelm(c Chart, loaded *chart.Chart, values common.Values) (map[string]string, error) {
	release := common.ReleaseOptions{Name: cmp.Or(c.Release, "release-name"), Namespace: cmp.Or(c.Namespace, l.top.namespace), Revision: 1, IsInstall: true}
	if err := chartutil.ValidateReleaseName(release.Name); err != nil {
		return nil, fmt.Errorf("helm: release name %q: %w", text.Truncate(release.Name, 80), err)
	}
	if len(c.Defaults) > 0 {
		defaults, err := l.chartValues(c.Defaults, nil)
		if err != nil {
			return nil, err
		}
		loaded.Values = defaults
	}
	capabilities, err := c.Capabilities.over(l.capabilities)
	if err == nil {
		err = chartutil.ProcessDependencies(loaded, values)
	}
	var top common.Values
	if err == nil {
		top, err = commonutil.ToRenderValuesWithSchemaValidation(loaded, values, release, capabilities, c.SkipSchemas || schemaMayFetch(loaded))
	}
	var rendered map[string]string
	if err == nil {
		// An Engine that is given no cluster looks nothing up, in DNS either.
		rendered, err = engine.Engine{}.RenderWithContext(context.Background(), loaded, top)
	}
	if err != nil {
		return nil, fmt.Errorf("helm: %s", text.Truncate(err.Error(), 500))
	}
	maps.DeleteFunc(rendered, func(name, _ string) bool { return path.Base(name) == "NOTES.txt" })
	for _, crd := range loaded.CRDObjects() {
		// Real CRDs are large, and are not judged.
		if !c.SkipCRDs && judgedKind.Match(crd.File.Data) {
			rendered[filepath.ToSlash(crd.Filename)] = string(crd.File.Data)
		}
	}
	return rendered, nil
}

func (c Capabilities) over(cluster Capabilities) (all *common.Capabilities, err error) {
	all = common.DefaultCapabilities.Copy()
	added := assumedAPIs
	if len(c.APIVersions) > 0 {
		added = c.APIVersions
	} else if len(cluster.APIVersions) > 0 {
		added = cluster.APIVersions
	}
	all.APIVersions = slices.Concat(all.APIVersions, added)
	if written := cmp.Or(c.KubeVersion, cluster.KubeVersion); written != "" {
		version, err := common.ParseKubeVersion(written)
		if err != nil {
			return nil, err
		}
		all.KubeVersion = *version
	}
	return all, nil
}
