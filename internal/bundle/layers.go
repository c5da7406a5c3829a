// Package bundle reads an operator bundle's manifests as OLM's unpack Job and catalog operator would.
package bundle

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"strings"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/zstd"

	"github.com/subgate/subgate/internal/memo"
)

// The limits on a bundle. docs/limits.md lists them.
const (
	maxCompressedBytes = 128 << 20
	maxUnpackedBytes   = 512 << 20
	maxEntries         = 100_000
	maxKeptBytes       = memo.DownloadBytes
	maxManifestBytes   = 8 << 20
	maxManifests       = 2000
	maxZstdWindow      = 32 << 20
)

// ErrLimit marks a bundle that is too large to read.
var ErrLimit = errors.New("over the limit")

func overLimit(what string, limit int, unit string) error {
	return fmt.Errorf("%s is %w of %d%s", what, ErrLimit, limit, unit)
}

var errCorrupt = errors.New("a layer is not a valid archive")

const usualKeptBytes = 2 << 20

type noRoom struct{ error }

func (n noRoom) Unwrap() error { return n.error }

// file is one entry of an image's file system.
type file struct {
	kind  byte // a tar type flag
	layer int
	// data is nil for a file that did not look like a manifest.
	data []byte
}

// tree is an image's file system, by absolute path.
type tree struct {
	files                   map[string]file
	unpacked, kept, entries int
	makeRoom                func() error
}

// Download fetches an image's layers and returns the files that OLM would copy out, in its order.
// It calls makeRoom, at most once, before it keeps more than most bundles need.
func Download(image v1.Image, makeRoom func() error) ([][]byte, error) {
	layers, err := image.Layers()
	if err != nil {
		return nil, err
	}
	var total int64
	for _, layer := range layers {
		size, err := layer.Size()
		if err != nil {
			return nil, err
		}
		total += size
		if size < 0 || size > maxCompressedBytes || total > maxCompressedBytes {
			return nil, overLimit("its size", maxCompressedBytes>>20, " MiB")
		}
	}
	t := tree{files: map[string]file{}, makeRoom: sync.OnceValue(makeRoom)}
	for i, layer := range layers {
		blob, err := layer.Compressed()
		if err != nil {
			return nil, err
		}
		err = t.apply(blob, i)
		_ = blob.Close()
		if err != nil {
			return nil, err
		}
	}
	return t.manifests()
}

// apply lays one layer over the tree. The source's own error, such as a broken connection, outranks the corruption that follows.
func (t *tree) apply(blob io.Reader, layer int) error {
	source := &watched{Reader: blob}
	err := t.extract(source, layer)
	if err == nil {
		// The digest is verified at the end of the blob.
		_, err = io.Copy(io.Discard, source)
	}
	switch {
	case source.err != nil:
		return source.err
	case err == nil, errors.Is(err, ErrLimit), errors.As(err, &noRoom{}):
		return err
	}
	return errCorrupt
}

func (t *tree) extract(blob io.Reader, layer int) error {
	plain, err := decompress(blob)
	if err != nil {
		return err
	}
	defer func() { _ = plain.Close() }()
	archive := tar.NewReader(&counted{plain, &t.unpacked})
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := t.add(header, archive, layer); err != nil {
			return err
		}
	}
}

func (t *tree) add(header *tar.Header, content io.Reader, layer int) error {
	name := path.Join("/", header.Name)
	t.kept += len(name)
	t.entries++
	dir, base := path.Split(name)
	f := file{kind: header.Typeflag, layer: layer}
	switch {
	case base == ".wh..wh..opq":
		t.removeBelow(dir, layer)
	case strings.HasPrefix(base, ".wh."):
		hidden := dir + strings.TrimPrefix(base, ".wh.")
		if old, ok := t.files[hidden]; !ok || old.kind == tar.TypeDir {
			t.removeBelow(hidden+"/", layer)
		}
		delete(t.files, hidden)
	case f.kind == tar.TypeLink:
		target := t.files[path.Join("/", header.Linkname)]
		t.files[name] = file{target.kind, layer, target.data}
	case f.kind == tar.TypeReg && mayMatter(name):
		if header.Size > maxManifestBytes {
			return overLimit("the size of one manifest", maxManifestBytes>>20, " MiB")
		}
		t.kept += int(header.Size)
		if t.kept > usualKeptBytes {
			if err := t.makeRoom(); err != nil {
				return noRoom{err}
			}
		}
		f.data = make([]byte, header.Size)
		if _, err := io.ReadFull(content, f.data); err != nil {
			return err
		}
		fallthrough
	default:
		t.files[name] = f
	}
	if t.entries > maxEntries {
		return overLimit("its number of files", maxEntries, "")
	}
	if t.kept > maxKeptBytes {
		return overLimit("the size of its manifests", maxKeptBytes>>20, " MiB")
	}
	return nil
}

// removeBelow drops what earlier layers put in a folder. It scans the whole tree, so it counts towards the limit on files.
func (t *tree) removeBelow(dir string, layer int) {
	t.entries += len(t.files) / 100
	maps.DeleteFunc(t.files, func(name string, f file) bool { return f.layer < layer && strings.HasPrefix(name, dir) })
}

// mayMatter guesses widely, because the file that names the manifests' folder may come in a later layer.
func mayMatter(name string) bool {
	extension := path.Ext(name)
	return strings.Contains(name, "/manifests/") || extension == ".yaml" || extension == ".yml" || extension == ".json"
}

// decompress goes by the content, as runtimes do, and not by the media type.
func decompress(blob io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReader(blob)
	magic, _ := buffered.Peek(4) // a short blob is for the archive reader to judge
	switch {
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		return gzip.NewReader(buffered)
	case bytes.Equal(magic, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}

type watched struct {
	io.Reader
	err error
}

func (w *watched) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	return n, err
}

type counted struct {
	io.Reader
	total *int
}

func (c *counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	*c.total += n
	if *c.total > maxUnpackedBytes {
		return 0, overLimit("its unpacked size", maxUnpackedBytes>>20, " MiB")
	}
	return n, err
}
