package bundle

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/operator-framework/operator-registry/pkg/configmap"
	"github.com/sirupsen/logrus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/test/testbed/realdata"
)

func TestRealBundlesReadAsOLMReadsThem(t *testing.T) {
	dirs, err := filepath.Glob(filepath.Join(realdata.Dir(t), "bundles", "*", "manifests"))
	require.NoError(t, err)
	require.NotEmpty(t, dirs)
	var largest, mostNodes int
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		require.NoError(t, err)
		annotations, err := os.ReadFile(filepath.Join(dir, "..", "metadata", annotationsFile))
		require.NoError(t, err)
		files, unpacked := map[string][]byte{"metadata/" + annotationsFile: annotations}, &corev1.ConfigMap{Data: map[string]string{}}
		for _, entry := range entries {
			data, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			require.NoError(t, err)
			files["manifests/"+entry.Name()], unpacked.Data[entry.Name()] = data, string(data)
			largest, mostNodes = max(largest, len(data)), max(mostNodes, roughNodes(data))
		}
		image, err := crane.Image(files)
		require.NoError(t, err)
		documents, err := Download(image, ampleRoom)
		require.NoError(t, err, dir)
		ours, err := Parse(documents)
		require.NoError(t, err, dir)

		quiet := logrus.New()
		quiet.SetOutput(io.Discard)
		theirs, err := configmap.NewBundleLoaderWithLogger(logrus.NewEntry(quiet)).Load(unpacked)
		require.NoError(t, err)
		assert.Equal(t, theirs.CsvName, ours.CSV.Name)
		assert.Len(t, ours.Objects, len(theirs.Object), dir)
	}
	t.Logf("%d bundles; the largest manifest has %d bytes, and the fullest %d fields", len(dirs), largest, mostNodes)
}
