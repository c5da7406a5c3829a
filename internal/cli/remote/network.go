package remote

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/subgate/subgate/internal/images/netguard"
)

// Network says what may be contacted. Link-local and metadata addresses never may.
type Network struct {
	// InPod refuses private addresses too, but for those in Allow.
	InPod bool
	Allow []string
	// Own is the Git repository of a sync. The cluster vouches for it, so it may be private or plain HTTP.
	Own Repository
}

// Repository is a Git repository with its login, which goes nowhere else.
type Repository struct{ URL, Username, Password string }

var errNotHTTPS = errors.New("only HTTPS is fetched; copy it into the repository, or pipe what it renders to -f -")

func (n Network) client(source Source) (*http.Client, error) {
	t, allow := &transport{}, n.Allow
	if own, err := url.Parse(n.Own.URL); err == nil && own.Host != "" && source.Kind == Git && source.URL == n.Own.URL {
		t.plainHost, allow = own.Host, append(slices.Clone(allow), own.Hostname())
	} else if !strings.HasPrefix(source.URL, "https://") && (source.Kind != Chart || !strings.HasPrefix(source.URL, ociScheme)) {
		return nil, errNotHTTPS
	}
	rules, err := netguard.ParseRules(allow, nil)
	t.guard = &netguard.Guard{Rules: rules, Open: !n.InPod, NeverLinkLocal: true}
	if n.InPod {
		t.guard.Tenant = &netguard.Tenant{}
	}
	return &http.Client{Transport: t}, err
}

// transport holds every request to the rules, and so every redirect.
type transport struct {
	guard *netguard.Guard
	// plainHost may be asked without TLS.
	plainHost string
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && request.URL.Host != t.plainHost {
		return nil, errNotHTTPS
	}
	proxy, err := http.ProxyFromEnvironment(request)
	dial := t.guard.Dial
	if proxy != nil {
		dial, err = t.guard.DialUnchecked, t.guard.CheckProxied(request.Context(), request.URL.Hostname(), cmp.Or(request.URL.Port(), "443"))
	}
	if err != nil {
		return nil, err
	}
	response, err := (&http.Transport{
		Proxy: http.ProxyURL(proxy), DisableKeepAlives: true, TLSHandshakeTimeout: connectTime, ResponseHeaderTimeout: time.Minute,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			ctx, cancel := context.WithTimeout(ctx, connectTime)
			defer cancel()
			return dial(ctx, address)
		},
	}).RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxBytes)
	}
	return response, err
}

const connectTime = 10 * time.Second
