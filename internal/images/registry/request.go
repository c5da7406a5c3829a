package registry

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/types"
)

var accepted = strings.Join([]string{
	string(types.OCIImageIndex), string(types.DockerManifestList),
	string(types.OCIManifestSchema1), string(types.DockerManifestSchema2), "*/*",
}, ", ")

// request sends an authenticated request for a path below the repository. The caller closes the response.
// A refusal never rests on a token from before since, which is when the look-up began.
func (c *Client) request(ctx context.Context, method string, repo Repository, path string, since time.Time) (*http.Response, error) {
	r := c.route(repo)
	pingResult, err := c.ping(ctx, r)
	if err != nil {
		return nil, err
	}
	target := &url.URL{Scheme: pingResult.urlScheme, Host: r.address, Path: "/v2/" + repo.Path + "/" + path}
	if repo.Origin != "" {
		target.RawQuery = url.Values{"ns": {repo.Origin}}.Encode()
	}
	// Any kept token will do at first. A kept refusal may not.
	authorization, err := c.authorization(ctx, repo, pingResult.authChallenge, time.Time{})
	if CauseOf(err) == Unauthorized {
		authorization, err = c.authorization(ctx, repo, pingResult.authChallenge, since)
	}
	if err != nil {
		return nil, err
	}
	resp, err := r.do(ctx, method, target, authorization)
	if err != nil || resp.StatusCode != http.StatusUnauthorized {
		return resp, err
	}
	discard(resp)
	if !sameOrigin(resp.Request.URL, target) {
		return nil, fail(Protocol, "it redirects to a host that asks for credentials")
	}

	// The token may have ended or predate a new grant, or this repository may ask for what /v2/ did not.
	renewed, err := c.authorization(ctx, repo, challengeOf(resp), since)
	if err != nil {
		return nil, err
	}
	if renewed == "" || renewed == authorization {
		return nil, statusFailure(resp.StatusCode, "")
	}
	return r.do(ctx, method, target, renewed)
}

func (r route) do(ctx context.Context, method string, target *url.URL, authorization string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, target.String(), nil)
	if err != nil {
		return nil, fail(Protocol, "its name is not a valid host")
	}
	req.Header.Set("Accept", accepted)
	if authorization != "" {
		req.Header.Set("Authorization", authorization)
	}
	client := http.Client{Transport: paced{r}, CheckRedirect: checkRedirect}
	resp, err := client.Do(req)
	if err != nil {
		return nil, classify(err)
	}
	return resp, nil
}

// readDocument reads and closes a manifest or a configuration.
func (c *Client) readDocument(resp *http.Response, what string, limit int64) ([]byte, error) {
	const usual = 64 << 10
	defer func() { _ = resp.Body.Close() }()
	var data bytes.Buffer
	_, err := io.CopyN(&data, resp.Body, usual)
	if err == nil {
		err = c.large.Acquire(resp.Request.Context(), 1)
		if err == nil {
			defer c.large.Release(1)
			_, err = io.CopyN(&data, resp.Body, limit+1-usual)
		}
	}
	switch {
	case err == nil:
		return nil, fail(Limit, "its %s is larger than the limit of %d KiB", what, limit>>10)
	case errors.Is(err, io.EOF):
		return data.Bytes(), nil
	}
	return nil, classify(err)
}
