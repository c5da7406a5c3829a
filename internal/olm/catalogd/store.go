package catalogd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/subgate/subgate/internal/memo"
)

// Source says how to read one revision of a catalog.
type Source struct {
	// Key names the catalog. The store keeps one revision for each.
	Key, Revision string
	Open          func(context.Context) (io.ReadCloser, error)
}

// Store keeps the index of each catalog until its content changes. It is safe for concurrent use.
type Store struct {
	withRelatedImages bool
	loads             *memo.Cache[[2]string, *Index]
	// reading bounds the documents that are in memory at once.
	reading *semaphore.Weighted

	mu   sync.Mutex
	kept map[string]revision
}

type revision struct {
	name  string
	index *Index
}

// NewStore reads in the background of work. Related images are most of an index, and only a list for a mirror needs them.
func NewStore(work *memo.Group, withRelatedImages bool) *Store {
	return &Store{
		withRelatedImages: withRelatedImages, kept: map[string]revision{}, reading: semaphore.NewWeighted(2),
		loads: memo.NewCache[[2]string, *Index]("cluster-catalog", work, 64<<10),
	}
}

// Index returns the source's. When ctx ends first, the read goes on for the next caller.
func (s *Store) Index(ctx context.Context, source Source) (*Index, error) {
	s.mu.Lock()
	kept, found := s.kept[source.Key]
	s.mu.Unlock()
	if found && kept.name == source.Revision {
		return kept.index, nil
	}
	return s.loads.Get(ctx, [2]string{source.Key, source.Revision}, time.Time{}, func(ctx context.Context) memo.Answer[*Index] {
		index, err := s.read(ctx, source)
		if err != nil {
			return memo.Answer[*Index]{Err: err, TTL: 2 * time.Second}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.kept[source.Key] = revision{source.Revision, index}
		return memo.Answer[*Index]{Value: index}
	})
}

func (s *Store) read(ctx context.Context, source Source) (*Index, error) {
	if err := s.reading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.reading.Release(1)
	body, err := source.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return Read(body, s.withRelatedImages)
}

// Forget drops a catalog that has been deleted.
func (s *Store) Forget(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.kept, key)
}

// Fetch asks catalogd for all of a catalog, as OLM v1's manager does. base is the catalog's status.urls.base, and ca that of the server.
func Fetch(ctx context.Context, base *url.URL, ca []byte, dial func(context.Context, string) (net.Conn, error)) (io.ReadCloser, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base.JoinPath("api/v1/all").String(), nil)
	if err != nil {
		return nil, err
	}
	// A transport follows no redirect.
	response, err := (&http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true, TLSHandshakeTimeout: 10 * time.Second, ResponseHeaderTimeout: 30 * time.Second,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) { return dial(ctx, address) },
	}).RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		_ = response.Body.Close()
		return nil, fmt.Errorf("catalogd answers %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return response.Body, nil
}
