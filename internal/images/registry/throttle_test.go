package registry

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"golang.org/x/time/rate"

	"github.com/subgate/subgate/internal/memo"
)

func TestOnlyPatientRequestsQueueForAThrottledTokenService(t *testing.T) {
	client := NewStore(memo.NewGroup(logr.Discard())).Client(Network{Hosts: 1})
	h := client.host("127.0.0.1")
	h.tokens = rate.NewLimiter(rate.Every(time.Hour), 1)
	// The request ends before it is sent.
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	queues := func(c *Client) bool {
		response, err := throttled{paced{route{client: c}}}.RoundTrip(httptest.NewRequestWithContext(ctx, http.MethodGet, "https://127.0.0.1/token", nil))
		if !assert.ErrorIs(t, err, context.Canceled) {
			discard(response)
		}
		return h.tokens.Tokens() < 1
	}
	assert.False(t, queues(client.Patient()), "nothing has been refused")
	h.throttle()
	assert.False(t, queues(client))
	assert.True(t, queues(client.Patient()))
}
