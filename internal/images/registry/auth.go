package registry

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/docker/distribution/registry/client/auth/challenge"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/subgate/subgate/internal/memo"
)

// authChallenge is how a registry wants to be authenticated to. Its scheme is "bearer", "basic" or empty.
type authChallenge struct{ scheme, realm, service string }

func challengeOf(resp *http.Response) (d authChallenge) {
	for _, c := range challenge.ResponseChallenges(resp) {
		switch c.Scheme {
		case "bearer":
			return authChallenge{c.Scheme, c.Parameters["realm"], c.Parameters["service"]}
		case "basic":
			d.scheme = c.Scheme
		}
	}
	return d
}

type pingKey struct {
	scope, address string
	insecure       bool
}

// pingResult is what a registry's /v2/ endpoint tells.
type pingResult struct {
	urlScheme     string
	authChallenge authChallenge
}

// ping is shared by all of a registry's images, so a dead one is asked once.
func (c *Client) ping(ctx context.Context, r route) (pingResult, error) {
	key := pingKey{c.network.Scope, r.address, r.insecure}
	return c.store.pings.Get(ctx, key, time.Time{}, func(ctx context.Context) memo.Answer[pingResult] {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		g, err := r.pingOver(ctx, "https")
		if cause := CauseOf(err); r.insecure && (cause == TLS || cause == Connection) {
			g, err = r.pingOver(ctx, "http")
		}
		if err != nil {
			return memo.Answer[pingResult]{Err: err, TTL: FailureTTL}
		}
		return memo.Answer[pingResult]{Value: g, TTL: pingTTL, Bytes: len(g.authChallenge.realm) + len(g.authChallenge.service)}
	})
}

func (r route) pingOver(ctx context.Context, scheme string) (pingResult, error) {
	resp, err := r.do(ctx, http.MethodGet, &url.URL{Scheme: scheme, Host: r.address, Path: "/v2/"}, "")
	if err != nil {
		return pingResult{}, err
	}
	discard(resp)
	switch resp.StatusCode {
	case http.StatusOK, http.StatusForbidden:
		return pingResult{urlScheme: scheme}, nil
	case http.StatusUnauthorized:
		if resp.Request.URL.Host != r.address {
			// Another host's challenge must not draw this one's credentials.
			return pingResult{urlScheme: scheme}, nil
		}
		return pingResult{scheme, challengeOf(resp)}, nil
	}
	return pingResult{}, statusFailure(resp.StatusCode, " from /v2/")
}

// Authenticates reports whether credentials could change the registry's answers. Nodes send none to one that asks for none.
func (c *Client) Authenticates(ctx context.Context, repo Repository) bool {
	g, err := c.ping(ctx, c.route(repo))
	return err != nil || g.authChallenge.scheme != ""
}

type tokenKey struct {
	scope         string
	repo          Repository
	authChallenge authChallenge
}

// authorization returns the header that meets the challenge, or "".
func (c *Client) authorization(ctx context.Context, repo Repository, d authChallenge, since time.Time) (string, error) {
	switch {
	case d.scheme == "bearer" && repo.Auth.RegistryToken != "":
		return "Bearer " + repo.Auth.RegistryToken, nil
	case d.scheme == "bearer":
		return c.store.tokens.Get(ctx, tokenKey{c.network.Scope, repo, d}, since, func(ctx context.Context) memo.Answer[string] {
			token, err := c.exchange(ctx, repo, d)
			if err != nil {
				return memo.Answer[string]{Err: err, TTL: FailureTTL}
			}
			// The protocol promises a minute. A token that ends sooner is renewed on its first 401.
			life := time.Duration(min(max(token.ExpiresIn, 60), 3600)) * time.Second
			header := "Bearer " + cmp.Or(token.Token, token.AccessToken)
			return memo.Answer[string]{Value: header, TTL: life - requestTimeout, Bytes: len(header)}
		})
	case d.scheme == "basic" && repo.Auth.Username+repo.Auth.Password != "":
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(repo.Auth.Username+":"+repo.Auth.Password)), nil
	}
	return "", nil
}

func (c *Client) exchange(ctx context.Context, repo Repository, d authChallenge) (*transport.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	realm, err := url.Parse(d.realm)
	if err != nil || realm.Host == "" {
		return nil, fail(Protocol, "it names no valid token service")
	}
	// The library refuses a realm at a private address other than the registry's, and plain HTTP. The route judges
	// both with more knowledge, so the library is told that the realm is the registry and that HTTP will do.
	asRegistry, err := name.NewRegistry(realm.Host)
	if err != nil {
		return nil, fail(Protocol, "it names no valid token service")
	}
	token, err := transport.Exchange(ctx, asRegistry, authn.FromConfig(repo.Auth), throttled{paced{c.route(repo)}},
		[]string{"repository:" + repo.Path + ":pull"},
		&transport.Challenge{Scheme: d.scheme, Insecure: true, Parameters: map[string]string{"realm": d.realm, "service": d.service}})
	if status, ok := errors.AsType[*transport.Error](err); ok {
		return nil, statusFailure(status.StatusCode, " from its token service")
	}
	if err != nil {
		failure := classify(err)
		return nil, fail(failure.Cause, "its token service: %s", failure.Reason)
	}
	return token, nil
}
