package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	helmloader "helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/subgate/subgate/internal/cli/confine"
	"github.com/subgate/subgate/internal/cli/remote"
	"github.com/subgate/subgate/internal/text"
)

const maxChartBytes, maxChartFiles, maxChartDepth = 100 << 20, 20_000, 10

var errChartSize = fmt.Errorf("over the limit of %d MiB, %d files and %d levels of dependencies in a chart", maxChartBytes>>20, maxChartFiles, maxChartDepth)

// chartFiles loads a chart with its dependencies. Helm's own loader would follow links anywhere.
type chartFiles struct {
	*loader
	// paths finds a file by its content, since aliases rename the charts.
	paths        map[string]string
	bytes, files int
	// mayMatter says that some file mentions what is judged, or what deploys more.
	mayMatter bool
}

func (c *chartFiles) load(dir string, depth int) (*chart.Chart, error) {
	if depth > maxChartDepth {
		return nil, errChartSize
	}
	root := c.rootOf(dir)
	c.set.Files = append(c.set.Files, filepath.Join(dir, chartutil.ChartfileName))
	// If it is refused, reading the folder says so.
	written, _ := root.ReadFile(filepath.Join(dir, ignore.HelmIgnore), maxSettingsSize)
	ignored, err := ignore.Parse(bytes.NewReader(written))
	if err != nil {
		return nil, fmt.Errorf("helm: %s: %w", ignore.HelmIgnore, err)
	}
	ignored.AddDefaults()
	files, err := c.read(root, dir, "", ignored)
	if err != nil {
		return nil, err
	}
	loaded, err := helmloader.LoadFiles(files)
	if err != nil {
		return nil, fmt.Errorf("helm: %s", text.Truncate(err.Error(), 300))
	}
	// It goes on after a failure, so that all the downloads are asked for at once.
	for _, wanted := range loaded.Metadata.Dependencies {
		err = cmp.Or(err, c.addDependency(loaded, dir, *wanted, depth))
	}
	return loaded, err
}

// read returns the files below a chart's folder of that name.
func (c *chartFiles) read(root confine.Root, dir, folder string, ignored *ignore.Rules) (files []*archive.BufferedFile, err error) {
	entries, err := root.ReadDir(filepath.Join(dir, folder))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		file := filepath.Join(dir, name)
		info, err := root.Stat(file)
		own, _ := entry.Info()
		c.files++
		switch {
		case c.files > maxChartFiles || c.bytes > maxChartBytes:
			return nil, errChartSize
		case own != nil && ignored.Ignore(name, cmp.Or(info, own)):
		case errors.Is(err, syscall.ELOOP):
			return nil, &fs.PathError{Op: "read", Path: file, Err: errors.New("its links go round in a circle")}
		case err != nil:
			return nil, err
		case info.IsDir():
			below, err := c.read(root, dir, name, ignored)
			if err != nil {
				return nil, err
			}
			files = append(files, below...)
		default:
			data, err := root.ReadFile(file, maxFileSize)
			if err != nil {
				return nil, err
			}
			data = bytes.TrimPrefix(data, []byte("\ufeff"))
			c.bytes, c.paths[path.Base(name)+string(data)] = c.bytes+len(data), file
			c.mayMatter = c.mayMatter || path.Ext(name) == ".tgz" || (judgedGroup.Match(data) && judgedKind.Match(data)) || (deployerKind.Match(data) && deployerObject.Match(data))
			files = append(files, &archive.BufferedFile{Name: name, Data: data})
		}
	}
	return files, nil
}

// addDependency does what helm dependency build would, unless the charts folder has it.
func (c *chartFiles) addDependency(parent *chart.Chart, dir string, wanted chart.Dependency, depth int) (err error) {
	local, isLocal := strings.CutPrefix(wanted.Repository, "file://")
	if slices.ContainsFunc(parent.Dependencies(), func(have *chart.Chart) bool {
		return have.Name() == wanted.Name && (wanted.Alias == "" || isLocal || chartutil.IsCompatibleRange(wanted.Version, have.Metadata.Version))
	}) {
		return nil
	}
	if parent.Lock != nil {
		for _, locked := range parent.Lock.Dependencies {
			if locked != nil && locked.Name == wanted.Name && chartutil.IsCompatibleRange(cmp.Or(wanted.Version, "*"), locked.Version) {
				wanted.Version = locked.Version
			}
		}
	}
	switch {
	case isLocal:
		dir = filepath.Join(dir, local)
	case !strings.Contains(wanted.Repository, "://"):
		return fmt.Errorf("helm: its dependency %q is not in its charts folder, and has no URL as its repository", text.Truncate(wanted.Name, 80))
	default:
		dir, err = c.download(remote.Source{Kind: remote.Chart, URL: wanted.Repository, Name: wanted.Name, Version: wanted.Version})
	}
	if err != nil {
		return err
	}
	dependency, err := c.load(dir, depth+1)
	if err == nil {
		parent.AddDependency(dependency)
	}
	return err
}

// traceTemplates adds the file behind each name of Helm's output.
func (c *chartFiles) traceTemplates(loaded *chart.Chart, sources map[string]string) {
	for _, file := range slices.Concat(loaded.Templates, loaded.Files) {
		sources[path.Join(loaded.ChartFullPath(), file.Name)] = c.paths[path.Base(file.Name)+string(file.Data)]
	}
	for _, dependency := range loaded.Dependencies() {
		c.traceTemplates(dependency, sources)
	}
}

// schemaMayFetch reports whether validating the values could make Helm read a URL, or a file anywhere.
func schemaMayFetch(loaded *chart.Chart) bool {
	return (len(loaded.Schema) > 0 && refersElsewhere(loaded.Schema)) || slices.ContainsFunc(loaded.Dependencies(), schemaMayFetch)
}

var (
	referenceKeys = []string{"$ref", "$dynamicRef", "$recursiveRef", "$schema"}
	// The validator has these drafts built in.
	localReference = regexp.MustCompile(`^#|^https?://json-schema\.org/(draft-0[467]/|draft/(2019-09|2020-12)/)?schema#?$`)
)

// refersElsewhere reports whether a JSON schema may name another document. One that cannot be parsed may.
func refersElsewhere(schema []byte) bool {
	if !json.Valid(schema) {
		return true
	}
	tokens, previous := json.NewDecoder(bytes.NewReader(schema)), ""
	tokens.UseNumber()
	for {
		token, err := tokens.Token()
		if err != nil {
			return false
		}
		word, isString := token.(string)
		if isString && slices.Contains(referenceKeys, previous) && !localReference.MatchString(word) {
			return true
		}
		previous = word
	}
}
