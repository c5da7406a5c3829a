package testbed

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"k8s.io/client-go/rest"
)

// watchLagVariable holds a duration. Every gate then hears of each change up to that much late, as on a busy cluster.
const watchLagVariable = "SUBGATE_WATCH_LAG"

// watchLagFromEnv returns nil if no lag is asked for.
func watchLagFromEnv() (func() time.Duration, error) {
	value := os.Getenv(watchLagVariable)
	if value == "" {
		return nil, nil
	}
	longest, err := time.ParseDuration(value)
	if err != nil || longest <= 0 {
		return nil, fmt.Errorf("%s is %q, not a duration such as 500ms", watchLagVariable, value)
	}
	// It varies, so that one kind's cache also gets ahead of another's.
	return func() time.Duration { return rand.N(longest) }, nil
}

// lagWatches starts a proxy to server that delays what watches bring, and nothing else. It returns the proxy's URL.
func (c *Cluster) lagWatches(server string, lag func() time.Duration) (string, error) {
	target, err := url.Parse(server)
	if err != nil {
		return "", err
	}
	certs := c.env.ControlPlane.APIServer.CertDir
	certificate, err := tls.LoadX509KeyPair(filepath.Join(certs, "apiserver.crt"), filepath.Join(certs, "apiserver.key"))
	if err != nil {
		return "", err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	if err != nil {
		return "", err
	}
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.ModifyResponse = func(response *http.Response) error {
		if request := response.Request; request.URL.Query().Get("watch") == "true" {
			response.Body = delayed(request.Context(), response.Body, lag)
		}
		return nil
	}
	front := httptest.NewUnstartedServer(proxy)
	front.EnableHTTP2, front.TLS = true, &tls.Config{Certificates: []tls.Certificate{certificate}}
	front.StartTLS()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.servers = append(c.servers, front)
	return front.URL, nil
}

// delayed keeps reading while earlier data waits, so that the delays do not add up.
func delayed(ctx context.Context, body io.ReadCloser, lag func() time.Duration) io.ReadCloser {
	type chunk struct {
		data []byte
		err  error
		due  time.Time
	}
	chunks := make(chan chunk, 1<<14)
	go func() {
		defer close(chunks)
		defer func() { _ = body.Close() }()
		buffer := make([]byte, 32<<10)
		for err := error(nil); err == nil; {
			var n int
			n, err = body.Read(buffer)
			chunks <- chunk{append([]byte(nil), buffer[:n]...), err, time.Now().Add(lag())}
		}
	}()
	reader, writer := io.Pipe()
	go func() {
		for c := range chunks {
			select {
			case <-ctx.Done():
			case <-time.After(time.Until(c.due)):
			}
			// A write fails only once the watch has ended, and then the rest is drained.
			_, _ = writer.Write(c.data)
			if c.err != nil {
				writer.CloseWithError(c.err)
			}
		}
	}()
	return reader
}
