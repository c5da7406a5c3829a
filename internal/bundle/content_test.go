package bundle

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	csv = `apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: app.v1, annotations: {alm-examples: "[]", other: kept}}
spec:
  description: Q&A
  install:
    strategy: deployment
    spec:
      deployments:
      - {name: app, spec: {template: {spec: {containers: [{image: &image a.io/app:v1}]}}}}
  relatedImages: [{image: *image}]
`
	crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: apps.a.io}
spec:
  group: a.io
  names: {kind: App, plural: apps}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`
)

func parse(files ...string) ([]string, error) {
	var data [][]byte
	for _, file := range files {
		data = append(data, []byte(file))
	}
	content, err := Parse(data)
	if err != nil {
		return nil, err
	}
	var objects []string
	for _, o := range content.Objects {
		objects = append(objects, o.Kind+" "+o.Name)
	}
	return objects, nil
}

func TestParseKeepsWhatTheChecksNeed(t *testing.T) {
	content, err := Parse([][]byte{[]byte(csv), []byte(crd), []byte(strings.Replace(crd, "io/v1", "io/v1beta1", 1)),
		[]byte(`{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "app"}, "imagePullSecrets": [{"name": "pull"}]}`)})
	require.NoError(t, err)
	assert.Len(t, content.Objects, 4)
	assert.Equal(t, "a.io/app:v1", content.CSV.Spec.RelatedImages[0].Image)
	assert.Equal(t, map[string]string{"other": "kept"}, content.CSV.Annotations)
	assert.Equal(t, "pull", content.ServiceAccounts[0].ImagePullSecrets[0].Name)
	require.Len(t, content.CRDs, 1)
	spec := content.CRDs[0].Spec
	assert.Equal(t, "a.io App v1 true true", fmt.Sprint(spec.Group, " ", spec.Names.Kind, " ", spec.Versions[0].Name, " ", spec.Versions[0].Served, spec.Versions[0].Storage))
	assert.Nil(t, spec.Versions[0].Schema)
}

func TestParseReadsWhatOLMReads(t *testing.T) {
	objects, err := parse(
		"# README\nSome: prose: here", "", "just: data", "- a list", "Kind: Upper",
		"---\nkind: Service\nmetadata: {name: first}\n---\nkind: Route\nmetadata: {name: second}",
		"kind: Role\r\nmetadata:\r\n  generateName: made-\r\n",
		"kind: Secret\nmetadata: {name: before}\nnote: Q&A\n---\n{{ broken",
	)
	require.NoError(t, err)
	assert.Equal(t, []string{"Service first", "Role made-", "Secret before"}, objects)
}

func TestParseNotesAFileThatIsNotOneObject(t *testing.T) {
	const service = "kind: Service\nmetadata: {name: first}\n"
	for file, want := range map[string]bool{
		service: false, "---\n" + service + "---\n# end\n": false, service + "note: |\n  ---\n  text\n": false,
		service + "---\n" + service: true, "kind: List\nitems: []": true, "Some prose": true,
	} {
		content, err := Parse([][]byte{[]byte(file)})
		require.NoError(t, err)
		assert.Equal(t, want, content.Irregular, file)
	}
}

func TestParseNamesAMalformedFieldButNotItsValue(t *testing.T) {
	_, err := parse(strings.Replace(csv, "[{image: *image}]", "hunter2", 1))
	require.ErrorContains(t, err, `ClusterServiceVersion "app.v1" is malformed: field spec.relatedImages`)
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestParseLimits(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := range 100 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for want, files := range map[string][]string{
		"number of manifests":    make([]string, maxManifests+1),
		"size of one manifest":   {strings.Repeat(" ", maxManifestBytes+1)},
		"fields in one manifest": {"[" + strings.Repeat("a,", maxNodes) + "]"},
		"objects in its CSV":     {"kind: ClusterServiceVersion\nspec: [" + strings.Repeat("{},", maxCSVObjects) + "]"},
		"aliases expanded":       {laughs},
		"its YAML aliases":       {"\xff\xfe" + strings.Join(strings.Split(strings.ReplaceAll("{"+laughs+"}", "\n", ","), ""), "\x00") + "\x00"},
		"YAML aliases":           {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 100) + "]"},
	} {
		_, err := parse(files...)
		assert.ErrorIs(t, err, ErrLimit, want)
		assert.ErrorContains(t, err, want)
	}
}
