// Package catalogserver serves a file-based catalog on loopback with operator-registry's own
// cache and gRPC server, which is what `opm serve` runs.
package catalogserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/operator-framework/operator-registry/alpha/declcfg"
	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/operator-framework/operator-registry/pkg/cache"
	"github.com/operator-framework/operator-registry/pkg/server"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/subgate/subgate/test/testbed/loopback"
)

// Server is a running catalog.
type Server struct {
	// Addr is its host:port.
	Addr string

	listener *loopback.Listener
	grpc     *grpc.Server
	dir      string

	mu      sync.Mutex
	current *server.RegistryServer
	caches  []cache.Cache // replaced ones too: a call in flight may still read them
	fault   Fault
	calls   map[string]int
}

// Content turns a catalog in memory into the files that Start and Replace take.
func Content(config *declcfg.DeclarativeConfig) (fs.FS, error) {
	var file bytes.Buffer
	if err := declcfg.WriteJSON(*config, &file); err != nil {
		return nil, fmt.Errorf("encode the catalog: %w", err)
	}
	return fstest.MapFS{"catalog.json": {Data: file.Bytes()}}, nil
}

// New serves a catalog until the test ends.
func New(t testing.TB, config *declcfg.DeclarativeConfig) *Server {
	t.Helper()
	content, err := Content(config)
	if err != nil {
		t.Fatal(err)
	}
	return NewFS(t, content)
}

// NewFS serves a folder of catalog files until the test ends.
func NewFS(t testing.TB, content fs.FS) *Server {
	t.Helper()
	s, err := Start(content)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Start serves a folder of catalog files until Close.
func Start(content fs.FS) (*Server, error) {
	dir, err := os.MkdirTemp("", "subgate-catalog-")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, calls: map[string]int{}, grpc: grpc.NewServer(grpc.WaitForHandlers(true))}
	err = s.Swap(content)
	if err == nil {
		s.listener, err = loopback.Listen()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.Addr = s.listener.Addr().String()
	s.grpc.RegisterService(s.service(), nil)
	grpc_health_v1.RegisterHealthServer(s.grpc, server.NewHealthServer())
	go func() { _ = s.grpc.Serve(s.listener) }()
	return s, nil
}

// Building a cache changes the process's umask and restores it, so two must not overlap.
var building sync.Mutex

// Swap serves new content and keeps the connections open, so that a client has no sign of the change.
func (s *Server) Swap(content fs.FS) error {
	dir, err := os.MkdirTemp(s.dir, "")
	if err != nil {
		return err
	}
	building.Lock()
	defer building.Unlock()
	store, err := cache.New(dir)
	if err != nil {
		return err
	}
	if err := cache.LoadOrRebuild(context.Background(), store, content); err != nil {
		return errors.Join(fmt.Errorf("load the catalog: %w", err), store.Close())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current = server.NewRegistryServer(store)
	s.caches = append(s.caches, store)
	return nil
}

// Replace serves new content and breaks the connections, as a new catalog pod does.
func (s *Server) Replace(content fs.FS) error {
	if err := s.Swap(content); err != nil {
		return err
	}
	s.listener.Reset()
	return nil
}

// SetDown makes the catalog reset every connection, or ends that.
func (s *Server) SetDown(down bool) { s.listener.SetDown(down) }

// SetFault puts a fault in front of every later call to the Registry service; nil removes it.
func (s *Server) SetFault(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = fault
}

// Calls counts the calls to a method, such as "ListBundles".
func (s *Server) Calls(method string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[method]
}

// Mend ends every fault, and breaks the connections that one may still hold, as a restart would.
func (s *Server) Mend() {
	s.SetFault(nil)
	s.listener.SetDown(false)
	s.listener.Reset()
}

// Close stops the server and removes its files.
func (s *Server) Close() {
	s.grpc.Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, store := range s.caches {
		_ = store.Close()
	}
	s.caches = nil
	_ = os.RemoveAll(s.dir)
}

// service is the Registry service, with each call sent through dispatch.
func (s *Server) service() *grpc.ServiceDesc {
	desc := api.Registry_ServiceDesc
	desc.Methods, desc.Streams = slices.Clone(desc.Methods), slices.Clone(desc.Streams)
	for i, method := range desc.Methods {
		desc.Methods[i].Handler = func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (reply any, err error) {
			err = s.dispatch(Call{Context: ctx, Method: method.MethodName}, func(registry *server.RegistryServer) (err error) {
				reply, err = method.Handler(registry, ctx, decode, nil)
				return err
			})
			return reply, err
		}
	}
	for i, method := range desc.Streams {
		desc.Streams[i].Handler = func(_ any, stream grpc.ServerStream) error {
			call := Call{Context: stream.Context(), Method: method.StreamName, Stream: stream}
			return s.dispatch(call, func(registry *server.RegistryServer) error { return method.Handler(registry, stream) })
		}
	}
	return &desc
}

func (s *Server) dispatch(call Call, handle func(*server.RegistryServer) error) error {
	s.mu.Lock()
	s.calls[call.Method]++
	fault := s.fault
	s.mu.Unlock()
	serve := func() error {
		s.mu.Lock()
		registry := s.current
		s.mu.Unlock()
		return handle(registry)
	}
	if fault == nil {
		return serve()
	}
	return fault(call, serve)
}
