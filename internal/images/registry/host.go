package registry

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

const (
	// A longer Retry-After is not waited for: the host is left alone instead.
	longestWait  = 2 * time.Second
	longestPause = 5 * time.Minute
	// errorBodyBytes is how much of an unwanted body is read so that the connection can be reused.
	errorBodyBytes = 16 << 10
)

// host bounds the requests to one registry, and remembers that it is dead or has asked for a pause.
type host struct {
	slots *semaphore.Weighted

	mu      sync.Mutex
	failure *Failure
	until   time.Time
	// tokens spaces the requests for tokens until throttledUntil.
	tokens         *rate.Limiter
	throttledUntil time.Time
}

func (c *Client) host(address string) *host {
	c.mu.Lock()
	defer c.mu.Unlock()
	h, ok := c.hosts.Get(address)
	if !ok {
		h = &host{slots: semaphore.NewWeighted(int64(requestsPerHost)), tokens: rate.NewLimiter(throttledRate, 1)}
		c.hosts.Add(address, h)
	}
	return h
}

func (h *host) pause(failure *Failure, length time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if until := time.Now().Add(length); until.After(h.until) {
		h.failure, h.until = failure, until
	}
}

func (h *host) paused() *Failure {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Now().Before(h.until) {
		return h.failure
	}
	return nil
}

// paced is a route that keeps to its host's bounds and pauses.
type paced struct{ route }

// RoundTrip holds a slot until the response's body is closed, and gives that body the same fixed errors as the request.
func (p paced) RoundTrip(req *http.Request) (*http.Response, error) { return p.roundTrip(req, false) }

// With mayBurst, a 429 that names no delay is returned as it is, and does not pause the host.
func (p paced) roundTrip(req *http.Request, mayBurst bool) (*http.Response, error) {
	h := p.client.host(req.URL.Host)
	if err := h.slots.Acquire(req.Context(), 1); err != nil {
		return nil, err
	}
	resp, err := p.send(h, req, mayBurst)
	if err != nil {
		h.slots.Release(1)
		return nil, err
	}
	resp.Body = &body{ReadCloser: resp.Body, release: sync.OnceFunc(func() { h.slots.Release(1) })}
	return resp, nil
}

func (p paced) send(h *host, req *http.Request, mayBurst bool) (*http.Response, error) {
	for retried := false; ; retried = true {
		if failure := h.paused(); failure != nil {
			return nil, failure
		}
		resp, err := p.route.RoundTrip(req)
		if err != nil {
			failure := classify(err)
			// Other failures are quick, so there is little to save, and may concern one repository only.
			if (failure.Cause == Timeout || failure.Cause == DNS) && req.Context().Err() == nil {
				h.pause(failure, FailureTTL)
			}
			return nil, failure
		}
		if resp.StatusCode != http.StatusTooManyRequests || (mayBurst && resp.Header.Get("Retry-After") == "") {
			return resp, nil
		}
		discard(resp)
		wait := retryAfter(resp.Header.Get("Retry-After"))
		if retried || wait > longestWait || req.Body != nil {
			failure := statusFailure(resp.StatusCode, "")
			h.pause(failure, min(max(wait, FailureTTL), longestPause))
			return nil, failure
		}
		if err := sleep(req.Context(), wait); err != nil {
			return nil, err
		}
	}
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return FailureTTL
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-time.After(length):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

type body struct {
	io.ReadCloser
	release func()
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, classify(err)
	}
	return n, err
}

func (b *body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

// discard ends a response whose body does not matter, so neither do errors in reading it.
func discard(resp *http.Response) {
	if resp.ContentLength >= 0 && resp.ContentLength <= errorBodyBytes {
		_, _ = io.Copy(io.Discard, resp.Body)
	}
	_ = resp.Body.Close()
}
