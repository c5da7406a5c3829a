package registry

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/containerd/platforms"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/text"
)

// Platform is what a node runs or an image is built for. An empty field is unknown, and matches everything.
// There is no variant, because nodes do not publish theirs.
type Platform struct {
	OS, Architecture string
	// Exact is set for a node with CRI-O, which takes no 32-bit entry of an index.
	Exact bool `json:"-"`
}

func (p Platform) String() string { return p.OS + "/" + p.Architecture }

// NewPlatform normalises spellings such as x86_64 and aarch64.
func NewPlatform(os, architecture string) Platform {
	const longestName = 32
	architecture = platforms.Normalize(platforms.Platform{Architecture: architecture}).Architecture
	return Platform{OS: text.Truncate(strings.ToLower(os), longestName), Architecture: text.Truncate(architecture, longestName)}
}

// Runs reports whether a node of this platform can run the image. It runs the 32-bit form of its architecture too.
func (p Platform) Runs(image Platform) bool {
	same := func(a, b string) bool { return a == b || a == "" || b == "" }
	return same(p.OS, image.OS) && (same(p.Architecture, image.Architecture) ||
		(p.Architecture == "amd64" && image.Architecture == "386") || (p.Architecture == "arm64" && image.Architecture == "arm"))
}

func platformOf(child v1.Descriptor) Platform {
	if child.Platform == nil {
		return Platform{}
	}
	return NewPlatform(child.Platform.OS, child.Platform.Architecture)
}

// isAttestation recognises the provenance and SBOM entries that builders add to an index.
func isAttestation(child v1.Descriptor) bool { return platformOf(child).OS == "unknown" }

// Support is how an image serves some nodes' platforms.
type Support struct {
	// Offered are the platforms that the image names.
	Offered []Platform
	// Lacking are the wanted platforms that it cannot serve.
	Lacking []Platform
	// Sparse is set when the index lists one of those, but the repository does not hold its manifest.
	Sparse bool
	// Single is set for an image that has no index.
	Single bool
}

// Support compares a manifest that Lookup has found with the wanted platforms. With indexOnly, an image that has no index serves them all.
func (c *Client) Support(ctx context.Context, repo Repository, found Descriptor, wanted []Platform, indexOnly bool, since time.Time) (Support, error) {
	m, err := c.manifest(ctx, repo, found, since)
	if err != nil || (m.children == nil && indexOnly) {
		return Support{}, err
	}
	if m.children == nil {
		config, err := c.configOf(ctx, repo, m.config)
		built := config.Platform
		return Support{
			Single:  true,
			Offered: []Platform{built},
			Lacking: slices.DeleteFunc(slices.Clone(wanted), func(node Platform) bool { return node.Runs(built) }),
		}, err
	}

	var support Support
	for _, child := range m.children {
		if offered := platformOf(child); !isAttestation(child) && !slices.Contains(support.Offered, offered) {
			support.Offered = append(support.Offered, offered)
		}
	}
	for _, node := range wanted {
		candidates := childrenFor(node, m.children)
		_, err := c.firstPresent(ctx, repo, candidates, since)
		if CauseOf(err) == NotFound {
			support.Lacking = append(support.Lacking, node)
			support.Sparse = support.Sparse || len(candidates) > 0
		} else if err != nil {
			return Support{}, err
		}
	}
	return support, nil
}

// childrenFor returns the entries that the node could pick. It takes a fallback only when the index lists nothing better.
func childrenFor(node Platform, children []v1.Descriptor) []v1.Descriptor {
	var exact, usable []v1.Descriptor
	for _, child := range children {
		if offered := platformOf(child); offered.String() == node.String() {
			exact = append(exact, child)
		} else if node.Runs(offered) && !isAttestation(child) && (!node.Exact || offered.Architecture == "" || offered.Architecture == node.Architecture) {
			usable = append(usable, child)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return usable
}

func (c *Client) firstPresent(ctx context.Context, repo Repository, children []v1.Descriptor, since time.Time) (Descriptor, error) {
	for _, child := range children {
		if child.Digest.Hex == "" {
			return Descriptor{}, fail(Protocol, "an index entry without a digest")
		}
		if found, err := c.Lookup(ctx, repo, child.Digest.String(), since); CauseOf(err) != NotFound {
			return found, err
		}
	}
	return Descriptor{}, fail(NotFound, "the index has no manifest that the registry holds")
}

// imageConfig is what the checks need of an image's configuration.
type imageConfig struct {
	Platform
	Config struct{ User string }
}

func (c *Client) configOf(ctx context.Context, repo Repository, config v1.Descriptor) (imageConfig, error) {
	if !config.MediaType.IsConfig() {
		// An artifact, such as a Helm chart, has no platform.
		return imageConfig{}, nil
	}
	key := lookupKey{c.network.Scope, repo, config.Digest.String()}
	return c.store.configs.Get(ctx, key, time.Time{}, func(ctx context.Context) memo.Answer[imageConfig] {
		raw, err := c.configuration(ctx, repo, config.Digest)
		if err != nil {
			return failed[imageConfig](err)
		}
		var parsed imageConfig
		if json.Unmarshal(raw, &parsed) != nil {
			return failed[imageConfig](fail(Protocol, "a configuration that is not JSON"))
		}
		const longestUser = 64
		parsed.Platform, parsed.Config.User = NewPlatform(parsed.OS, parsed.Architecture), strings.Clone(text.Truncate(parsed.Config.User, longestUser))
		return memo.Answer[imageConfig]{Value: parsed, TTL: ContentTTL}
	})
}

func (c *Client) configuration(ctx context.Context, repo Repository, hash v1.Hash) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resp, err := c.blob(ctx, repo, hash)
	if err != nil {
		return nil, err
	}
	raw, err := c.readDocument(resp, "configuration", maxConfigBytes)
	if err == nil && !hasDigest(raw, hash.String()) {
		return nil, fail(Protocol, "a configuration that does not match its digest")
	}
	return raw, err
}

// blob never reports NotFound or Unauthorized: caching proxies and expired storage links give both for images that nodes can pull.
func (c *Client) blob(ctx context.Context, repo Repository, hash v1.Hash) (*http.Response, error) {
	resp, err := c.request(ctx, http.MethodGet, repo, "blobs/"+hash.String(), time.Now())
	if CauseOf(err) == Unauthorized {
		return nil, fail(Protocol, "%v for a blob", err)
	}
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		discard(resp)
		return nil, fail(Protocol, "HTTP %d for a blob", resp.StatusCode)
	}
	return resp, nil
}
