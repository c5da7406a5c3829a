package registry

import (
	"math/rand/v2"
	"net/http"
	"time"
)

// Quay allows a credential 120 requests for tokens a second, with a burst of 2, and refuses the rest without naming a delay.
// The rate here leaves room for a second replica, and for the nodes, which share the credential.
const (
	throttledRate  = 50
	throttledFor   = time.Minute
	tokenAttempts  = 8
	longestBackOff = 50 * time.Millisecond
)

// throttled is the way to a token service. After one such refusal, requests are spaced out.
type throttled struct{ paced }

func (t throttled) RoundTrip(req *http.Request) (*http.Response, error) {
	h := t.client.host(req.URL.Host)
	for attempt := 1; ; attempt++ {
		if h.isThrottled() && t.client.patient {
			if err := sleep(req.Context(), h.tokens.Reserve().Delay()); err != nil {
				return nil, err
			}
		}
		// A request with a body cannot be sent twice.
		resp, err := t.roundTrip(req, attempt < tokenAttempts && req.Body == nil)
		if err != nil || resp.StatusCode != http.StatusTooManyRequests {
			return resp, err
		}
		discard(resp)
		h.throttle()
		if err := sleep(req.Context(), rand.N(time.Duration(attempt)*longestBackOff)); err != nil {
			return nil, err
		}
	}
}

func (h *host) throttle() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.throttledUntil = time.Now().Add(throttledFor)
}

func (h *host) isThrottled() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Now().Before(h.throttledUntil)
}
