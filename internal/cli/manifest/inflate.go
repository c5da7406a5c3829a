package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/subgate/subgate/internal/cli/confine"
	"github.com/subgate/subgate/internal/cli/remote"
)

// madeFile is one that kustomize finds beside a kustomization, and that is not on the disk.
type madeFile struct {
	data  []byte
	start Location
}

func (t *tracingFS) makeFile(dir string, file madeFile) (name string) {
	name = fmt.Sprintf(".subgate-%d.yaml", len(t.made))
	t.made[filepath.Join(dir, name)] = file
	return name
}

// fetchBases replaces each URL of a kustomization by its download. It goes on after a failure, so that all are asked for at once.
func (t *tracingFS) fetchBases(k *types.Kustomization, dir string) (err error) {
	for _, entries := range [][]string{k.Resources, k.Components, k.Generators, k.Transformers, k.Validators} {
		for i, entry := range entries {
			source, within, isRemote := remote.ParseBase(entry)
			if isRemote && !t.loader.rootOf(dir).Exists(filepath.Join(dir, entry)) {
				var failure error
				entries[i], failure = t.fetchBase(source, within, dir)
				err = cmp.Or(err, failure)
			}
		}
	}
	return cmp.Or(err, t.fetchFiles(k, dir))
}

// fetchFiles does the same for patches, and for the files of ConfigMaps.
func (t *tracingFS) fetchFiles(k *types.Kustomization, dir string) (err error) {
	var files []*string
	for i := range k.Patches {
		files = append(files, &k.Patches[i].Path)
	}
	for _, generator := range k.ConfigMapGenerator {
		for i, entry := range generator.FileSources {
			if strings.HasPrefix(entry, "https://") {
				generator.FileSources[i] = path.Base(entry) + "=" + entry
			}
			files = append(files, &generator.FileSources[i])
		}
	}
	for _, file := range files {
		if key, address, isRemote := strings.Cut(*file, "https://"); isRemote && (key == "" || strings.HasSuffix(key, "=")) {
			name, failure := t.fetchBase(remote.Source{Kind: remote.File, URL: "https://" + address}, remote.FileName, dir)
			*file, err = key+name, cmp.Or(err, failure)
		}
	}
	return err
}

func (t *tracingFS) fetchBase(source remote.Source, within, dir string) (entry string, err error) {
	top, err := t.loader.download(source)
	if err != nil {
		return "", err
	}
	file, root := filepath.Join(top, within), confine.Root(top)
	if info, err := root.Stat(file); err != nil {
		return "", err
	} else if info.IsDir() {
		return filepath.Rel(dir, file)
	}
	data, err := root.ReadFile(file, maxFileSize)
	return t.makeFile(dir, madeFile{data, Location{File: t.shown(file), Line: 1}}), err
}

// inflateCharts replaces a kustomization's helmCharts by what they render.
func (t *tracingFS) inflateCharts(k *types.Kustomization, dir string) error {
	home := types.HelmDefaultHome
	if k.HelmGlobals != nil {
		home = cmp.Or(k.HelmGlobals.ChartHome, home)
	}
	// The loader shows and records paths as the user wrote them.
	shown := dir
	if t.loader.rootOf(dir) == t.loader.root {
		shown = t.shown(dir)
	}
	for _, h := range k.HelmCharts {
		chart, err := t.loader.kustomizeChart(h, shown, filepath.Join(shown, home))
		if err != nil {
			return err
		}
		chart.Namespace = cmp.Or(h.Namespace, k.Namespace)
		objects, err := t.loader.renderChart(chart)
		if err != nil {
			return err
		}
		for _, object := range objects {
			data, _ := json.Marshal(object.data) // it came from YAML
			k.Resources = append(k.Resources, t.makeFile(dir, madeFile{data, object.at}))
		}
	}
	k.HelmCharts, k.HelmGlobals = nil, nil
	return nil
}

func (l *loader) kustomizeChart(h types.HelmChart, dir, home string) (c Chart, err error) {
	c = Chart{
		Dir: filepath.Join(home, h.Name), Release: cmp.Or(h.ReleaseName, h.NameTemplate), SkipCRDs: !h.IncludeCRDs, SkipHooks: h.SkipHooks,
		Capabilities: Capabilities{h.KubeVersion, h.ApiVersions},
	}
	if h.Repo != "" && h.Version != "" {
		c.Dir = filepath.Join(home, h.Name+"-"+h.Version, h.Name)
	}
	if h.Repo != "" && !l.rootOf(dir).Exists(c.Dir) {
		c.Dir, err = l.download(remote.Source{Kind: remote.Chart, URL: h.Repo, Name: h.Name, Version: h.Version})
	}
	file := Values{File: filepath.Join(dir, h.ValuesFile)}
	if h.ValuesFile == "" {
		file = Values{File: filepath.Join(c.Dir, "values.yaml")}
	}
	if h.ValuesFile == "" && !l.rootOf(c.Dir).Exists(file.File) {
		file = Values{}
	}
	inline, _ := json.Marshal(h.ValuesInline) // it came from YAML
	switch {
	case len(h.ValuesInline) == 0:
		c.Values = []Values{file}
	case h.ValuesMerge == "merge":
		c.Values = []Values{{Text: string(inline)}, file}
	case h.ValuesMerge == "replace":
		c.Values = []Values{{Text: string(inline)}}
	default:
		c.Values = []Values{file, {Text: string(inline)}}
	}
	for _, name := range h.AdditionalValuesFiles {
		c.Values = append(c.Values, Values{File: filepath.Join(dir, name)})
	}
	return c, err
}
