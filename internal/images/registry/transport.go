package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/subgate/subgate/internal/version"
)

var userAgent = "subgate/" + version.String()

// route carries every hop of the requests to one registry: its own, its token service's and its redirects'.
type route struct {
	client   *Client
	address  string
	insecure bool
}

func (c *Client) route(repo Repository) route {
	return route{c, repo.address(), c.network.Insecure.Cover(repo.Host+"/"+repo.Path) || (c.network.InsecureLoopback && isLoopback(repo.Host))}
}

func isLoopback(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	return host == "localhost" || net.ParseIP(host).IsLoopback()
}

// RoundTrip implements http.RoundTripper.
func (r route) RoundTrip(req *http.Request) (*http.Response, error) {
	network := &r.client.network
	own := url.URL{Host: r.address}
	key := transportKey{
		registry: r.address,
		hop:      req.URL.Host,
		insecure: (r.insecure && req.URL.Hostname() == own.Hostname()) || network.Insecure.Cover(req.URL.Host),
	}
	if req.URL.Scheme != "https" && !key.insecure {
		return nil, fail(TLS, "it leads to a host without TLS")
	}
	if network.Proxy != nil {
		proxy, err := network.Proxy(req.URL)
		if err != nil {
			return nil, fail(Connection, "the proxy's address is invalid")
		}
		key.proxied = proxy != nil
	}
	if key.proxied {
		port := cmp.Or(req.URL.Port(), map[string]string{"http": "80", "https": "443"}[req.URL.Scheme])
		if err := network.Guard.CheckProxied(req.Context(), req.URL.Hostname(), port); err != nil {
			return nil, err
		}
	}
	req = req.Clone(req.Context())
	req.Header.Set("User-Agent", userAgent)
	return r.client.transport(key).RoundTrip(req)
}

// checkRedirect is stricter than net/http, which passes credentials on to subdomains and other ports.
func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fail(Limit, "more redirects than the limit of %d", maxRedirects)
	}
	if !sameOrigin(req.URL, via[0].URL) {
		req.Header.Del("Authorization")
	}
	req.Header.Del("Referer")
	return nil
}

func sameOrigin(a, b *url.URL) bool { return a.Scheme == b.Scheme && a.Host == b.Host }

type transportKey struct {
	registry, hop     string
	insecure, proxied bool
}

func (c *Client) transport(key transportKey) *http.Transport {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t, ok := c.transports.Get(key); ok {
		return t
	}
	t := &http.Transport{
		TLSClientConfig: &tls.Config{
			MinVersion: tls.VersionTLS12, RootCAs: c.roots(key), InsecureSkipVerify: key.insecure,
			ClientSessionCache: tls.NewLRUClientSessionCache(1),
		},
		ForceAttemptHTTP2:      true,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: headerTimeout, PingTimeout: connectTimeout},
		DisableCompression:     true,
		TLSHandshakeTimeout:    headerTimeout,
		ResponseHeaderTimeout:  headerTimeout,
		MaxResponseHeaderBytes: 64 << 10,
		MaxIdleConnsPerHost:    requestsPerHost,
		IdleConnTimeout:        90 * time.Second,
	}
	dial := c.network.Guard.Dial
	if key.proxied {
		// This transport only ever dials the proxy, and RoundTrip has checked the target.
		dial = c.network.Guard.DialUnchecked
		t.Proxy = func(req *http.Request) (*url.URL, error) { return c.network.Proxy(req.URL) }
		t.OnProxyConnectResponse = func(_ context.Context, _ *url.URL, _ *http.Request, resp *http.Response) error {
			if resp.StatusCode != http.StatusOK {
				return fail(Connection, "HTTP %d from the proxy", resp.StatusCode)
			}
			return nil
		}
	}
	t.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		return dial(ctx, address)
	}
	c.transports.Add(key, t)
	return t
}

// roots trusts a registry's own authority for its token service and storage too, as nodes do. Nil means the system's.
func (c *Client) roots(key transportKey) *x509.CertPool {
	known := c.network.Authorities
	extra := slices.Concat(known[""], known[key.registry], known[key.hop])
	if len(extra) == 0 {
		return nil
	}
	var encoded []byte
	for _, certificate := range extra {
		encoded = append(encoded, certificate.Raw...)
	}
	if pool, ok := c.store.roots.Get(string(encoded)); ok {
		return pool
	}
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	for _, certificate := range extra {
		pool.AddCert(certificate)
	}
	c.store.roots.Add(string(encoded), pool)
	return pool
}
