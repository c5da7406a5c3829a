package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const metadata = "metadata/annotations.yaml=annotations: {}"

// archive makes a layer of entries written name=content, name/ for a folder, name->target or name=>target for links.
func archive(t testing.TB, entries ...string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, entry := range entries {
		header, content := &tar.Header{Name: entry, Typeflag: tar.TypeDir}, ""
		if name, target, ok := strings.Cut(entry, "->"); ok {
			header = &tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}
		} else if name, target, ok := strings.Cut(entry, "=>"); ok {
			header = &tar.Header{Name: name, Typeflag: tar.TypeLink, Linkname: target}
		} else if name, data, ok := strings.Cut(entry, "="); ok {
			header, content = &tar.Header{Name: name, Size: int64(len(data))}, data
		}
		require.NoError(t, w.WriteHeader(header))
		_, err := io.WriteString(w, content)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

func gzipped(t testing.TB, data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(data)
	require.NoError(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

func zstded(t testing.TB, data []byte) []byte {
	w, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	return w.EncodeAll(data, nil)
}

func imageOf(t testing.TB, layers ...[]byte) v1.Image {
	image := empty.Image
	for _, layer := range layers {
		var err error
		image, err = mutate.AppendLayers(image, static.NewLayer(layer, types.OCILayer))
		require.NoError(t, err)
	}
	return image
}

func TestDownload(t *testing.T) {
	base := archive(t, metadata, "manifests/", "manifests/b.yaml=b", "manifests/a=a", "tests/c.yaml=c")
	for name, c := range map[string]struct {
		layers    [][]byte
		want, err string
	}{
		"sorted by name":     {layers: [][]byte{base}, want: "a b"},
		"gzip and zstd":      {layers: [][]byte{gzipped(t, base), zstded(t, archive(t, "./manifests/z.json=z"))}, want: "a b z"},
		"a later layer wins": {layers: [][]byte{base, archive(t, "/manifests/b.yaml=new")}, want: "a new"},
		"whiteout":           {layers: [][]byte{base, archive(t, "manifests/.wh.a=")}, want: "b"},
		"folder whiteout":    {layers: [][]byte{base, archive(t, ".wh.manifests="), archive(t, "manifests/n=n")}, want: "n"},
		"opaque folder":      {layers: [][]byte{base, archive(t, "manifests/+n=n", "manifests/.wh..wh..opq=")}, want: "n"},
		"hard link":          {layers: [][]byte{base, archive(t, "manifests/c=>tests/c.yaml")}, want: "a b c"},
		"a folder of its own": {
			layers: [][]byte{base, archive(t, "metadata/annotations.yaml=annotations: {"+manifestsLabel+": tests/}")}, want: "c"},
		"symbolic link":  {layers: [][]byte{base, archive(t, "manifests/c->../tests/c.yaml")}, err: "/manifests/c is a link"},
		"nested folder":  {layers: [][]byte{base, archive(t, "manifests/more/d.yaml=d")}, err: "holds a folder"},
		"no annotations": {layers: [][]byte{archive(t, "manifests/a=a")}, err: "no metadata/annotations.yaml"},
		"no manifests":   {layers: [][]byte{archive(t, metadata)}, err: "no manifests in /manifests/"},
		"cut short":      {layers: [][]byte{gzipped(t, base)[:60]}, err: "not a valid archive"},
		"huge manifest":  {layers: [][]byte{archive(t, "manifests/a="+strings.Repeat(" ", maxManifestBytes+1))}, err: "one manifest is over the limit of 8 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			files, err := Download(imageOf(t, c.layers...), ampleRoom)
			if c.err != "" {
				require.ErrorContains(t, err, c.err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, string(bytes.Join(files, []byte(" "))))
		})
	}
}

func TestALayerThatUnpacksWithoutEnd(t *testing.T) {
	var header bytes.Buffer
	require.NoError(t, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: "filler", Size: 1 << 32}))
	// Compressed frames may be joined, so the test never holds what they unpack to.
	bomb := append(zstded(t, header.Bytes()), bytes.Repeat(zstded(t, make([]byte, 1<<20)), maxUnpackedBytes>>20+1)...)
	_, err := Download(imageOf(t, bomb), ampleRoom)
	require.ErrorIs(t, err, ErrLimit)
	assert.ErrorContains(t, err, "unpacked size is over the limit of 512 MiB")
}

func TestLimitsAddUpAcrossLayers(t *testing.T) {
	files := tree{makeRoom: ampleRoom, files: map[string]file{}}
	layer := archive(t, "manifests/a="+strings.Repeat(" ", maxManifestBytes))
	var err error
	for i := 0; err == nil && i < 10; i++ {
		err = files.apply(bytes.NewReader(layer), i)
	}
	require.ErrorContains(t, err, "size of its manifests is over the limit of 32 MiB")

	files = tree{makeRoom: ampleRoom, files: map[string]file{}, entries: maxEntries - 1}
	require.ErrorContains(t, files.apply(bytes.NewReader(archive(t, "a/", "b/")), 0), fmt.Sprint("files is over the limit of ", maxEntries))
}

func TestABrokenDownloadIsNotCalledCorrupt(t *testing.T) {
	broken := errors.New("the connection broke")
	files := tree{files: map[string]file{}}
	whole := gzipped(t, archive(t, metadata))
	for _, length := range []int{20, len(whole)} {
		assert.Equal(t, broken, files.apply(io.MultiReader(bytes.NewReader(whole[:length]), iotest.ErrReader(broken)), 0))
	}
}

func FuzzLayers(f *testing.F) {
	whole := archive(f, metadata, "manifests/csv.yaml="+csv, "manifests/crd.yaml="+crd)
	f.Add(whole, archive(f, "manifests/.wh.crd.yaml=", "../../manifests/x=>manifests/csv.yaml"))
	f.Add(gzipped(f, whole), zstded(f, archive(f, "manifests/.wh..wh..opq=", "manifests/a=a: &a [*a]")))
	f.Add([]byte{0x1f, 0x8b}, []byte{})
	f.Fuzz(func(t *testing.T, lower, upper []byte) {
		files, err := Download(imageOf(t, lower, upper), ampleRoom)
		if err != nil {
			return
		}
		require.NotEmpty(t, files)
		if content, err := Parse(files); err == nil {
			require.LessOrEqual(t, len(content.Objects), len(files))
		}
	})
}

func ampleRoom() error { return nil }
