package registry

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
)

// Image returns a manifest that Lookup has found, for reading its files. Its layers are fetched under ctx, and verified.
// Of an index it takes any Linux image that the registry holds, since bundles and catalogs are the same on all.
func (c *Client) Image(ctx context.Context, repo Repository, found Descriptor, since time.Time) (v1.Image, error) {
	const deepestIndex = 3
	for range deepestIndex + 1 {
		m, err := c.manifest(ctx, repo, found, since)
		if err != nil {
			return nil, err
		}
		if m.children == nil {
			parsed, err := v1.ParseManifest(bytes.NewReader(m.raw))
			if err != nil {
				return nil, fail(Protocol, "an answer that is not a manifest")
			}
			return partial.CompressedToImage(&image{ctx, c, repo, m.raw, parsed})
		}
		children := slices.Concat(childrenFor(Platform{OS: "linux", Architecture: "amd64"}, m.children), childrenFor(Platform{OS: "linux"}, m.children))
		found, err = c.firstPresent(ctx, repo, children, since)
		if CauseOf(err) == NotFound {
			return nil, fail(Protocol, "its index has no Linux image that the registry holds")
		} else if err != nil {
			return nil, err
		}
	}
	return nil, fail(Limit, "its indexes are nested deeper than the limit of %d", deepestIndex)
}

// image implements partial.CompressedImageCore, whose methods take no context.
type image struct {
	ctx      context.Context
	client   *Client
	repo     Repository
	raw      []byte
	manifest *v1.Manifest
}

func (i *image) RawManifest() ([]byte, error) { return i.raw, nil }

func (i *image) MediaType() (types.MediaType, error) {
	if i.manifest.MediaType == "" {
		return types.OCIManifestSchema1, nil
	}
	return i.manifest.MediaType, nil
}

func (i *image) RawConfigFile() ([]byte, error) {
	return i.client.configuration(i.ctx, i.repo, i.manifest.Config.Digest)
}

func (i *image) LayerByDigest(hash v1.Hash) (partial.CompressedLayer, error) {
	at := slices.IndexFunc(i.manifest.Layers, func(d v1.Descriptor) bool { return d.Digest == hash })
	if at < 0 || digest.Digest(hash.String()).Validate() != nil {
		return nil, fail(Protocol, "a layer without a valid digest")
	}
	return &layer{i, i.manifest.Layers[at]}, nil
}

type layer struct {
	image      *image
	descriptor v1.Descriptor
}

func (l *layer) Digest() (v1.Hash, error)            { return l.descriptor.Digest, nil }
func (l *layer) Size() (int64, error)                { return l.descriptor.Size, nil }
func (l *layer) MediaType() (types.MediaType, error) { return l.descriptor.MediaType, nil }

func (l *layer) Compressed() (io.ReadCloser, error) {
	resp, err := l.image.client.blob(l.image.ctx, l.image.repo, l.descriptor.Digest)
	if err != nil {
		return nil, err
	}
	return &verified{resp.Body, digest.Digest(l.descriptor.Digest.String()).Verifier(), l.descriptor.Size}, nil
}

// verified fails a blob that runs past its stated size, or that ends with another digest.
type verified struct {
	io.ReadCloser
	verifier digest.Verifier
	left     int64
}

func (v *verified) Read(p []byte) (int, error) {
	n, err := v.ReadCloser.Read(p)
	_, _ = v.verifier.Write(p[:n]) // a hash never fails
	v.left -= int64(n)
	if v.left < 0 || (errors.Is(err, io.EOF) && !v.verifier.Verified()) {
		return 0, fail(Protocol, "a layer that does not match its digest")
	}
	return n, err
}
