package localcatalog

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

func catalogOf(pkg string) string {
	return strings.ReplaceAll(`{"schema": "olm.package", "name": "P", "defaultChannel": "stable"}
{"schema": "olm.channel", "package": "P", "name": "stable", "entries": [{"name": "P.v1"}]}
{"schema": "olm.bundle", "package": "P", "name": "P.v1", "image": "registry.test/P:1",
 "properties": [{"type": "olm.package", "value": {"packageName": "P", "version": "1.0.0"}}]}`, "P", pkg)
}

// archive takes names and contents in turn. A content that starts with -> makes a symbolic link.
func archive(t *testing.T, entries ...string) []byte {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for i := 0; i < len(entries); i += 2 {
		header, content := &tar.Header{Name: entries[i], Mode: 0o644, Size: int64(len(entries[i+1]))}, entries[i+1]
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			header.Typeflag, header.Linkname, header.Size, content = tar.TypeSymlink, target, 0, ""
		}
		require.NoError(t, w.WriteHeader(header))
		_, err := io.WriteString(w, content)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

func imageOf(t *testing.T, config v1.Config, layers ...[]byte) v1.Image {
	image, err := mutate.Config(empty.Image, config)
	require.NoError(t, err)
	for _, content := range layers {
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil })
		require.NoError(t, err)
		image, err = mutate.AppendLayers(image, layer)
		require.NoError(t, err)
	}
	return image
}

func packagesOf(t *testing.T, s *Server) (names []string) {
	t.Cleanup(s.Close)
	conn, err := grpc.NewClient("passthrough:///catalog", grpc.WithContextDialer(s.Dial), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	stream, err := api.NewRegistryClient(conn).ListPackages(t.Context(), &api.ListPackageRequest{})
	require.NoError(t, err)
	for {
		pkg, err := stream.Recv()
		if err != nil {
			require.ErrorIs(t, err, io.EOF)
			return names
		}
		names = append(names, pkg.Name)
	}
}

func TestLayersAreFlattened(t *testing.T) {
	image := imageOf(t, v1.Config{Labels: map[string]string{configsLabel: "/fbc/"}},
		archive(t, "bin/opm", "binary", "./fbc/a/index.json", catalogOf("a"), "fbc/b.json", catalogOf("b"), "fbc-old/x.json", catalogOf("x")),
		archive(t, "fbc/.wh.b.json", "", "fbc/.indexignore", "*.txt", "fbc/c.txt", catalogOf("c"), "fbc/c.json", "->c.txt"),
	)
	server, err := FromImage(t.Context(), image, "")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"a", "c"}, packagesOf(t, server))

	server, err = FromImage(t.Context(), image, "/fbc-old")
	require.NoError(t, err)
	assert.Equal(t, []string{"x"}, packagesOf(t, server))
}

func TestImagesThatCannotBeServed(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	for want, image := range map[string]v1.Image{
		"SQLite":                 imageOf(t, v1.Config{Labels: map[string]string{databaseLabel: "/index.db"}, Entrypoint: []string{"opm", "registry", "serve"}}),
		"no files in /configs/":  imageOf(t, v1.Config{}, archive(t, "bin/sh", "binary")),
		"no files in /srv/fbc/":  imageOf(t, v1.Config{Cmd: []string{"opm", "serve", "fbc"}, WorkingDir: "/srv"}, archive(t, "configs/a.json", catalogOf("a"))),
		"is a link to something": imageOf(t, v1.Config{}, archive(t, "configs/a.json", "->/data/a.json")),
		"b.yaml":                 imageOf(t, v1.Config{}, archive(t, "configs/a.json", catalogOf("a"), "configs/b.yaml", "a: [")),
		"holds no packages":      imageOf(t, v1.Config{}, archive(t, "configs/a.json", `{"schema": "other"}`)),
	} {
		_, err := FromImage(t.Context(), image, "")
		assert.ErrorContains(t, err, want)
	}
	left, err := os.ReadDir(scratch)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestUnpackStaysInsideItsFolderAndLimit(t *testing.T) {
	root := t.TempDir()
	entries := archive(t, "configs/../../outside", "x", "configs/sub/../a.json", "x")
	require.NoError(t, unpack(tar.NewReader(bytes.NewReader(entries)), "/configs", filepath.Join(root, "in", "side")))
	assert.FileExists(t, filepath.Join(root, "in", "side", "a.json"))
	assert.NoFileExists(t, filepath.Join(root, "outside"))

	var huge bytes.Buffer
	require.NoError(t, tar.NewWriter(&huge).WriteHeader(&tar.Header{Name: "configs/a.json", Size: maxCatalogSize + 1}))
	assert.ErrorContains(t, unpack(tar.NewReader(&huge), "/configs", root), "catalog size limit")
}
