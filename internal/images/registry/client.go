// Package registry asks OCI registries about images, as sparingly as it can and without trusting what they send.
package registry

import (
	"crypto/x509"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/semaphore"

	"github.com/subgate/subgate/internal/images/mirror"
	"github.com/subgate/subgate/internal/images/netguard"
	"github.com/subgate/subgate/internal/memo"
)

// The limits on a registry's answers. docs/limits.md lists them.
const (
	maxManifestBytes = 512 << 10
	maxConfigBytes   = 4 << 20
	maxRedirects     = 10
	maxIndexEntries  = 256
	maxLayers        = 256
	requestsPerHost  = 32
)

const (
	connectTimeout = 3 * time.Second
	headerTimeout  = 6 * time.Second
	requestTimeout = 10 * time.Second

	// FailureTTL is short, so that a fix shows within seconds.
	FailureTTL = 3 * time.Second
	foundTTL   = time.Minute
	pingTTL    = 10 * time.Minute
	// ContentTTL is for what a digest names, which cannot change.
	ContentTTL = 6 * time.Hour
)

// Store holds the answers of many clients, apart by scope and credential, within one memory budget.
type Store struct {
	pings     *memo.Cache[pingKey, pingResult]
	tokens    *memo.Cache[tokenKey, string]
	lookups   *memo.Cache[lookupKey, Descriptor]
	manifests *memo.Cache[lookupKey, *manifest]
	configs   *memo.Cache[lookupKey, imageConfig]
	// roots lets clients with the same authorities share a pool, since each holds a copy of the system's.
	roots *lru.Cache[string, *x509.CertPool]
}

// NewStore returns an empty store whose look-ups run in group.
func NewStore(group *memo.Group) *Store {
	// The only error is for a size below one.
	roots, _ := lru.New[string, *x509.CertPool](8)
	return &Store{
		roots:     roots,
		pings:     memo.NewCache[pingKey, pingResult]("registry", group, 256<<10),
		tokens:    memo.NewCache[tokenKey, string]("token", group, 2<<20),
		lookups:   memo.NewCache[lookupKey, Descriptor]("image", group, 2<<20),
		manifests: memo.NewCache[lookupKey, *manifest]("manifest", group, 4<<20),
		configs:   memo.NewCache[lookupKey, imageConfig]("platform", group, 1<<20),
	}
}

// Network is how a client reaches registries.
type Network struct {
	// Scope identifies the other fields. Clients of one scope share their answers.
	Scope    string
	Guard    *netguard.Guard
	Insecure mirror.Scopes
	// InsecureLoopback counts localhost as insecure, as Docker does on a workstation.
	InsecureLoopback bool
	// Authorities are trusted beside the system's, by host[:port]. The empty key stands for every host.
	Authorities map[string][]*x509.Certificate
	// Hosts is how many hosts the client keeps connections to. It must be positive.
	Hosts int
	// Proxy may be nil, or return nil, for a direct connection.
	Proxy func(*url.URL) (*url.URL, error)
}

// Client talks to registries over one Network. Every error of its methods is a *Failure, or the context's or the group's.
type Client struct {
	*connections
	// patient requests queue for a token service that limits its rate, and the others go first.
	patient bool
}

// Patient returns the same client, for images that can wait.
func (c *Client) Patient() *Client { return &Client{c.connections, true} }

type connections struct {
	store   *Store
	network Network
	// large bounds how many unusually large documents are read at once.
	large *semaphore.Weighted

	mu         sync.Mutex
	hosts      *simplelru.LRU[string, *host]
	transports *simplelru.LRU[transportKey, *http.Transport]
}

// Client returns a new client that keeps its answers in the store.
func (s *Store) Client(network Network) *Client {
	c := &Client{connections: &connections{store: s, network: network, large: semaphore.NewWeighted(2)}}
	// The only error is for a size below one.
	c.hosts, _ = simplelru.NewLRU[string, *host](network.Hosts, nil)
	c.transports, _ = simplelru.NewLRU(network.Hosts, func(_ transportKey, t *http.Transport) { t.CloseIdleConnections() })
	return c
}

// CloseIdle drops the client's idle connections.
func (c *Client) CloseIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.transports.Purge()
}

// Repository is one repository as one credential sees it.
type Repository struct {
	Host, Path string
	// Auth is zero for an anonymous pull.
	Auth authn.AuthConfig
	// Origin is the registry that this one mirrors. containerd tells a mirror, and some mirrors need to know.
	Origin string
}

// Split returns a reference's repository, and its digest or else its tag.
func Split(ref reference.Named) (repo Repository, version string) {
	repo = Repository{Host: reference.Domain(ref), Path: reference.Path(ref)}
	if digested, ok := ref.(reference.Digested); ok {
		return repo, digested.Digest().String()
	}
	if tagged, ok := ref.(reference.Tagged); ok {
		return repo, tagged.Tag()
	}
	return repo, "latest"
}

// address returns where the repository's API is served.
func (r Repository) address() string {
	if r.Host == "docker.io" {
		return "registry-1.docker.io"
	}
	return r.Host
}

// Scope returns the Scope of the client's Network.
func (c *Client) Scope() string { return c.network.Scope }
