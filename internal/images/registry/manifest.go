package registry

import (
	"context"
	_ "crypto/sha256" // The digest package verifies only with hashes that are linked in.
	_ "crypto/sha512"
	"encoding/json"
	"mime"
	"net/http"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"

	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/metrics"
)

// Descriptor says that a manifest exists.
type Descriptor struct {
	Digest string
	// Metered is set by a registry that counts manifest GETs against a quota, which the nodes share.
	Metered bool
	// asked is the tag or digest that was looked up.
	asked string
	// fetched is kept when the look-up had to GET the manifest.
	fetched *manifest
}

// manifest is an index, which has children, or an image, which has a configuration.
type manifest struct {
	digest   string
	raw      []byte
	children []v1.Descriptor
	config   v1.Descriptor
}

func (m *manifest) bytes() int {
	if m == nil {
		return 0
	}
	return 2 * len(m.raw)
}

type lookupKey struct {
	scope   string
	repo    Repository
	version string
}

// Lookup asks whether the repository has a tag or digest. A tag's answer and a refusal are no older than since.
func (c *Client) Lookup(ctx context.Context, repo Repository, version string, since time.Time) (Descriptor, error) {
	return c.store.lookups.Get(ctx, lookupKey{c.network.Scope, repo, version}, since, func(ctx context.Context) memo.Answer[Descriptor] {
		found, err := c.lookup(ctx, repo, version)
		if err != nil {
			return failed[Descriptor](err)
		}
		return memo.Answer[Descriptor]{Value: found, TTL: foundTTL, Settled: isDigest(version), Bytes: found.fetched.bytes()}
	})
}

// failed keeps a failure briefly. One that says nothing about the image cannot lead to a denial, so it needs no confirming.
func failed[V any](err error) memo.Answer[V] {
	cause := CauseOf(err)
	telling := cause == NotFound || cause == Unauthorized
	if !telling && cause != "" {
		metrics.RegistryErrors.WithLabelValues(string(cause)).Inc()
	}
	return memo.Answer[V]{Err: err, TTL: FailureTTL, Settled: !telling}
}

func isDigest(version string) bool { return strings.Contains(version, ":") }

// lookup believes only a complete and positive answer to HEAD. Registries and their proxies get the others wrong.
func (c *Client) lookup(ctx context.Context, repo Repository, version string) (Descriptor, error) {
	since := time.Now()
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	resp, err := c.request(ctx, http.MethodHead, repo, "manifests/"+version, since)
	if cause := CauseOf(err); cause == Timeout || cause == RateLimited {
		return Descriptor{}, err
	}
	if err == nil {
		discard(resp)
		mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
		kind, claimed := types.MediaType(mediaType), digest.Digest(resp.Header.Get("Docker-Content-Digest"))
		if resp.StatusCode == http.StatusOK && (kind.IsImage() || kind.IsIndex()) &&
			claimed.Validate() == nil && (!isDigest(version) || claimed.String() == version) {
			return Descriptor{Digest: claimed.String(), asked: version, Metered: resp.Header.Get("RateLimit-Limit") != ""}, nil
		}
	}
	m, err := c.getManifest(ctx, repo, version, since)
	if err != nil {
		return Descriptor{}, err
	}
	return Descriptor{Digest: m.digest, fetched: m}, nil
}

// Fetch gets the content of a manifest that Lookup has found. The result's digest is the content's own.
func (c *Client) Fetch(ctx context.Context, repo Repository, found Descriptor, since time.Time) (Descriptor, error) {
	m, err := c.manifest(ctx, repo, found, since)
	if err != nil {
		return Descriptor{}, err
	}
	return Descriptor{Digest: m.digest, fetched: m}, nil
}

func (c *Client) manifest(ctx context.Context, repo Repository, found Descriptor, since time.Time) (*manifest, error) {
	if found.fetched != nil {
		return found.fetched, nil
	}
	m, err := c.keptManifest(ctx, repo, found.Digest, since)
	if cause := CauseOf(err); (cause == NotFound || cause == Protocol) && !isDigest(found.asked) {
		// HEAD may have given a wrong digest, or the tag may have moved since.
		return c.keptManifest(ctx, repo, found.asked, since)
	}
	return m, err
}

func (c *Client) keptManifest(ctx context.Context, repo Repository, version string, since time.Time) (*manifest, error) {
	return c.store.manifests.Get(ctx, lookupKey{c.network.Scope, repo, version}, since, func(ctx context.Context) memo.Answer[*manifest] {
		m, err := c.getManifest(ctx, repo, version, time.Now())
		switch {
		case err != nil:
			return failed[*manifest](err)
		case isDigest(version):
			return memo.Answer[*manifest]{Value: m, TTL: ContentTTL, Settled: true, Bytes: m.bytes()}
		}
		return memo.Answer[*manifest]{Value: m, TTL: foundTTL, Bytes: m.bytes()}
	})
}

func (c *Client) getManifest(ctx context.Context, repo Repository, version string, since time.Time) (*manifest, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resp, err := c.request(ctx, http.MethodGet, repo, "manifests/"+version, since)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		discard(resp)
		// A 404 at the end of a redirect to a login page or a store says nothing about the image.
		if resp.StatusCode == http.StatusNotFound && strings.HasSuffix(resp.Request.URL.Path, "/manifests/"+version) {
			return nil, fail(NotFound, "HTTP 404")
		}
		return nil, statusFailure(resp.StatusCode, "")
	}
	raw, err := c.readDocument(resp, "manifest", maxManifestBytes)
	if err != nil {
		return nil, err
	}
	return parseManifest(raw, version)
}

func parseManifest(raw []byte, version string) (*manifest, error) {
	// An array of empty objects grows a hundredfold when decoded, so it is counted first.
	var shape struct {
		SchemaVersion     int
		Manifests, Layers []struct{}
	}
	var parsed struct {
		Manifests []v1.Descriptor
		Config    v1.Descriptor
	}
	switch err := json.Unmarshal(raw, &shape); {
	case err == nil && shape.SchemaVersion == 1:
		return nil, fail(Limit, "its manifest is of schema 1, which the gate and newer runtimes do not read")
	case len(shape.Manifests) > maxIndexEntries:
		return nil, fail(Limit, "its index has more entries than the limit of %d", maxIndexEntries)
	case len(shape.Layers) > maxLayers:
		return nil, fail(Limit, "it has more layers than the limit of %d", maxLayers)
	case err != nil, shape.SchemaVersion != 2, json.Unmarshal(raw, &parsed) != nil,
		parsed.Manifests == nil && parsed.Config.Digest.Hex == "":
		return nil, fail(Protocol, "an answer that is not a manifest")
	}
	m := &manifest{digest: version, raw: raw, children: parsed.Manifests, config: parsed.Config}
	if !isDigest(version) {
		m.digest = digest.FromBytes(raw).String()
	} else if !hasDigest(raw, version) {
		return nil, fail(Protocol, "a manifest that does not match its digest")
	}
	return m, nil
}

func hasDigest(data []byte, want string) bool {
	d := digest.Digest(want)
	return d.Validate() == nil && d.Algorithm().FromBytes(data) == d
}
