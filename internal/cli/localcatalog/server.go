// Package localcatalog serves a file-based catalog from a folder or an image, without opening a port.
// It validates and converts with opm's own code, and keeps the result in the user's cache folder.
package localcatalog

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/operator-framework/operator-registry/pkg/api"
	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"
)

// Server answers the part of the registry's gRPC API that the engine uses.
type Server struct {
	work     string
	store    *store
	grpc     *grpc.Server
	listener *bufconn.Listener
}

// FromFolder serves the catalog in dir.
func FromFolder(ctx context.Context, dir string) (*Server, error) {
	identify := func() (string, error) { return contentHash(ctx, dir) }
	return serve(ctx, identify, func(string) (string, error) { return dir, nil })
}

// serve takes the catalog from the cache if identify is set and it is there.
// Otherwise it calls content with a scratch folder, and reads the folder that it returns.
func serve(ctx context.Context, identify func() (string, error), content func(scratch string) (string, error)) (_ *Server, err error) {
	s, id := &Server{}, ""
	if identify != nil {
		id, err = identify()
		if err != nil {
			return nil, err
		}
		s.store = openCached(id)
	}
	if s.store == nil {
		if err := s.build(ctx, content); err != nil {
			s.Close()
			return nil, err
		}
		if identify != nil {
			// A file may have changed while it was read.
			if again, _ := identify(); again == id {
				keep(id, s.archivePath())
			}
		}
	}
	s.listener, s.grpc = bufconn.Listen(1<<20), grpc.NewServer()
	api.RegisterRegistryServer(s.grpc, s.store)
	go func() { _ = s.grpc.Serve(s.listener) }() // it only ends through Close
	return s, nil
}

func (s *Server) archivePath() string { return filepath.Join(s.work, "catalog.zip") }

func (s *Server) build(ctx context.Context, content func(scratch string) (string, error)) (err error) {
	s.work, err = os.MkdirTemp("", "subgate-catalog-")
	if err != nil {
		return fmt.Errorf("a catalog needs a writable temporary folder: %w", err)
	}
	dir, err := content(filepath.Join(s.work, "configs"))
	if err != nil {
		return err
	}
	if err := convert(ctx, dir, s.archivePath()); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	s.store, err = openStore(s.archivePath())
	return err
}

// Channels returns each package's channels.
func (s *Server) Channels() map[string][]string {
	channels := map[string][]string{}
	for name, pkg := range s.store.packages {
		for _, channel := range pkg.Channels {
			channels[name] = append(channels[name], channel.Name)
		}
	}
	return channels
}

// Dial connects to the server, whatever the address.
func (s *Server) Dial(ctx context.Context, _ string) (net.Conn, error) {
	return s.listener.DialContext(ctx)
}

// Close stops the server and removes its temporary files.
func (s *Server) Close() {
	if s.grpc != nil {
		s.grpc.Stop()
	}
	if s.store != nil {
		_ = s.store.archive.Close()
	}
	_ = os.RemoveAll(s.work)
}
