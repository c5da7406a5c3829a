package integration

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/distribution/reference"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/operator-framework/operator-registry/alpha/declcfg"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

// realMirror is the real catalog as a disconnected cluster has it: each package's head bundle and its images
// are in one local registry. The images are small stand-ins, so every digest is rewritten to its stand-in's.
type realMirror struct {
	t        *testing.T
	registry *ociregistry.Registry
	catalog  fs.FS
	heads    map[string]*operators.ClusterServiceVersion

	hosts    map[string]bool
	standIns map[string]v1.Image // by their own digests
	digests  map[string]string   // from the real ones to the stand-ins'
}

var imageDigest = regexp.MustCompile(`sha256:[0-9a-f]{64}`)

func newRealMirror(t *testing.T, data fs.FS, registry *ociregistry.Registry) *realMirror {
	m := &realMirror{
		t: t, registry: registry, heads: map[string]*operators.ClusterServiceVersion{},
		hosts: map[string]bool{}, standIns: map[string]v1.Image{}, digests: map[string]string{},
	}
	packages, err := fs.ReadDir(data, "bundles")
	require.NoError(t, err)
	catalog := fstest.MapFS{}
	for _, pkg := range packages {
		catalog[pkg.Name()+".json"] = &fstest.MapFile{Data: m.addPackage(data, pkg.Name())}
	}
	m.catalog = catalog
	return m
}

// addPackage pushes a package's head bundle and images, and returns its rewritten catalog file.
func (m *realMirror) addPackage(data fs.FS, pkg string) []byte {
	files, csv := m.readBundle(data, path.Join("bundles", pkg))
	m.heads[pkg] = csv
	layer, err := files.Layer()
	require.NoError(m.t, err)
	bundleImage, err := fixture.NewImage(fixture.Native, v1.Config{}, layer)
	require.NoError(m.t, err)

	declared, err := fs.Sub(data, path.Join("catalog", pkg))
	require.NoError(m.t, err)
	config, err := declcfg.LoadFS(m.t.Context(), declared)
	require.NoError(m.t, err)
	at := slices.IndexFunc(config.Bundles, func(b declcfg.Bundle) bool { return b.Name == csv.Name })
	require.GreaterOrEqual(m.t, at, 0, "the catalog lacks %s", csv.Name)
	head := &config.Bundles[at]

	realName := head.Image
	head.Image = imageDigest.ReplaceAllString(realName, m.digestOf(bundleImage))
	m.push(head.Image, bundleImage)
	images := operatorImages(csv)
	for _, related := range csv.Spec.RelatedImages {
		images = append(images, related.Image)
	}
	for i := range head.RelatedImages {
		if related := &head.RelatedImages[i]; related.Image == realName {
			related.Image = head.Image
		} else {
			related.Image = m.rewrite(related.Image)
			images = append(images, related.Image)
		}
	}
	for _, image := range images {
		if image != "" && image != head.Image {
			m.pushStandIn(image)
		}
	}

	var file strings.Builder
	require.NoError(m.t, declcfg.WriteJSON(*config, &file))
	return []byte(file.String())
}

func (m *realMirror) readBundle(data fs.FS, dir string) (files fixture.Files, csv *operators.ClusterServiceVersion) {
	files = fixture.Files{}
	require.NoError(m.t, fs.WalkDir(data, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(data, name)
		content = []byte(m.rewrite(string(content)))
		files[strings.TrimPrefix(name, dir+"/")] = content
		if err != nil || !strings.Contains(name, "clusterserviceversion") {
			return err
		}
		return yaml.Unmarshal(content, &csv)
	}))
	require.NotNil(m.t, csv, "%s has no CSV", dir)
	return files, csv
}

func operatorImages(csv *operators.ClusterServiceVersion) (images []string) {
	for _, deployment := range csv.Spec.InstallStrategy.StrategySpec.DeploymentSpecs {
		pod := deployment.Spec.Template.Spec
		for _, container := range slices.Concat(pod.Containers, pod.InitContainers) {
			images = append(images, container.Image)
		}
	}
	return images
}

func (m *realMirror) rewrite(text string) string {
	return imageDigest.ReplaceAllStringFunc(text, func(digest string) string {
		if m.digests[digest] == "" {
			standIn := m.standIn(digest)
			m.digests[digest] = m.digestOf(standIn)
			m.standIns[m.digests[digest]] = standIn
		}
		return m.digests[digest]
	})
}

func (m *realMirror) standIn(id string) v1.Image {
	image, err := fixture.NewImage(fixture.Native, v1.Config{User: "65532", Labels: map[string]string{"stands-in-for": id}})
	require.NoError(m.t, err)
	return image
}

func (m *realMirror) digestOf(image v1.Image) string {
	digest, err := image.Digest()
	require.NoError(m.t, err)
	return digest.String()
}

func (m *realMirror) pushStandIn(image string) {
	standIn := m.standIns[imageDigest.FindString(image)]
	if standIn == nil {
		standIn = m.standIn(image)
	}
	m.push(image, standIn)
}

func (m *realMirror) push(image string, content v1.Image) {
	require.NoError(m.t, m.registry.Push(m.mirrored(image), content))
}

// mirrored is where the rules send an image.
func (m *realMirror) mirrored(image string) string {
	ref, err := reference.ParseDockerRef(image)
	require.NoError(m.t, err, image)
	m.hosts[reference.Domain(ref)] = true
	return m.registry.Host + "/" + ref.String()
}

func (m *realMirror) rules() (rules []v1alpha1.Mirror) {
	for _, host := range slices.Sorted(maps.Keys(m.hosts)) {
		rules = append(rules, v1alpha1.Mirror{Source: host, Mirrors: []string{m.registry.Host + "/" + host}, NeverContactSource: true})
	}
	return rules
}
