// Package ociregistry runs go-containerregistry's OCI registry over TLS on loopback.
package ociregistry

import (
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/subgate/subgate/test/testbed/loopback"
)

// Registry is a running registry.
type Registry struct {
	// Host is its host:port.
	Host string
	// CA is the PEM certificate that a client must trust. It is the same for every Registry.
	CA string

	listener *loopback.Listener
	server   *httptest.Server
	store    http.Handler

	mu       sync.Mutex
	fault    Fault
	requests []Request
}

// Request is one request that reached the registry over the network.
type Request struct {
	Method, Path string
}

// New runs a registry until the test ends.
func New(t testing.TB) *Registry {
	t.Helper()
	r, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

// Start runs a registry until Close.
func Start() (*Registry, error) {
	listener, err := loopback.Listen()
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	r := &Registry{Host: listener.Addr().String(), listener: listener, store: registry.New(registry.Logger(quiet))}
	r.server = &httptest.Server{
		Listener: listener,
		Config:   &http.Server{Handler: http.HandlerFunc(r.serve), ErrorLog: quiet},
	}
	r.server.StartTLS()
	r.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.server.Certificate().Raw}))
	return r, nil
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, Request{Method: request.Method, Path: request.URL.Path})
	fault := r.fault
	r.mu.Unlock()
	if fault == nil {
		r.store.ServeHTTP(w, request)
		return
	}
	fault(w, request, r.store)
}

// Transport reaches the store with no network, fault or count, whatever host a request names.
func (r *Registry) Transport() http.RoundTripper { return handlerTransport{r.store} }

// Push stores an image or an index under a full reference.
func (r *Registry) Push(reference string, artifact remote.Taggable) error {
	ref, err := name.ParseReference(reference)
	if err != nil {
		return err
	}
	if err := remote.Push(ref, artifact, remote.WithTransport(r.Transport())); err != nil {
		return fmt.Errorf("push %s: %w", reference, err)
	}
	return nil
}

// Delete removes one tag or digest.
func (r *Registry) Delete(reference string) error {
	ref, err := name.ParseReference(reference)
	if err != nil {
		return err
	}
	return remote.Delete(ref, remote.WithTransport(r.Transport()))
}

// Requests lists the requests so far, oldest first.
func (r *Registry) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// SetFault puts a fault in front of every later request; nil removes it.
func (r *Registry) SetFault(fault Fault) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fault = fault
}

// SetDown makes the registry reset every connection, or ends that.
func (r *Registry) SetDown(down bool) { r.listener.SetDown(down) }

// Mend ends every fault, and breaks the connections that one may still hold, as a restart would.
func (r *Registry) Mend() {
	r.SetFault(nil)
	r.listener.SetDown(false)
	r.listener.Reset()
}

// Close stops the registry.
func (r *Registry) Close() {
	r.listener.SetDown(true)
	r.server.Close()
}

type handlerTransport struct{ http.Handler }

func (t handlerTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	served := request.Clone(request.Context())
	if served.Body == nil {
		served.Body = http.NoBody
	}
	recorder := httptest.NewRecorder()
	t.ServeHTTP(recorder, served)
	response := recorder.Result()
	response.Request = request
	return response, served.Body.Close()
}
