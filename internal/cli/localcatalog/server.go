// Package localcatalog serves a file-based catalog from a folder or an image, in memory, with opm's own code.
package localcatalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/operator-framework/operator-registry/alpha/declcfg"
	"github.com/operator-framework/operator-registry/pkg/api"
	"github.com/operator-framework/operator-registry/pkg/cache"
	"github.com/operator-framework/operator-registry/pkg/server"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/test/bufconn"
)

// Server answers the registry's gRPC API without opening a port.
type Server struct {
	work     string
	store    cache.Cache
	grpc     *grpc.Server
	listener *bufconn.Listener
}

// FromFolder serves the catalog in dir.
func FromFolder(ctx context.Context, dir string) (*Server, error) {
	return serve(ctx, func(string) (string, error) { return dir, nil })
}

// serve calls content with a scratch folder, and serves the folder that it returns.
func serve(ctx context.Context, content func(scratch string) (string, error)) (_ *Server, err error) {
	s := &Server{}
	if s.work, err = os.MkdirTemp("", "subgate-catalog-"); err != nil {
		return nil, fmt.Errorf("a catalog needs a writable temporary folder: %w", err)
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	dir, err := content(filepath.Join(s.work, "configs"))
	if err != nil {
		return nil, err
	}
	if err := s.load(ctx, dir); err != nil {
		return nil, err
	}
	s.listener, s.grpc = bufconn.Listen(1<<20), grpc.NewServer()
	api.RegisterRegistryServer(s.grpc, server.NewRegistryServer(s.store))
	grpc_health_v1.RegisterHealthServer(s.grpc, server.NewHealthServer())
	go func() { _ = s.grpc.Serve(s.listener) }() // it only ends through Close
	return s, nil
}

func (s *Server) load(ctx context.Context, dir string) (err error) {
	if s.store, err = cache.New(filepath.Join(s.work, "cache")); err != nil {
		return err
	}
	if err := s.store.Build(ctx, textFS{os.DirFS(dir)}); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return fmt.Errorf("not a valid file-based catalog: %w", blame(dir, err))
	}
	if err := s.store.Load(ctx); err != nil {
		return err
	}
	if packages, err := s.store.ListPackages(ctx); err != nil || len(packages) == 0 {
		return errors.Join(err, errors.New("it holds no packages"))
	}
	return nil
}

// Channels returns each package's channels.
func (s *Server) Channels(ctx context.Context) (map[string][]string, error) {
	names, err := s.store.ListPackages(ctx)
	channels := map[string][]string{}
	for _, name := range names {
		pkg, err := s.store.GetPackage(ctx, name)
		if err != nil {
			return nil, err
		}
		for _, channel := range pkg.Channels {
			channels[name] = append(channels[name], channel.Name)
		}
	}
	return channels, err
}

// Dial connects to the server, whatever the address.
func (s *Server) Dial(ctx context.Context, _ string) (net.Conn, error) {
	return s.listener.DialContext(ctx)
}

// Close stops the server and removes its files.
func (s *Server) Close() {
	if s.grpc != nil {
		s.grpc.Stop()
	}
	if s.store != nil {
		_ = s.store.Close()
	}
	_ = os.RemoveAll(s.work)
}

// blame finds the file behind a failed build, which opm's error does not name.
func blame(dir string, cause error) error {
	err := declcfg.WalkFS(textFS{os.DirFS(dir)}, func(path string, _ *declcfg.DeclarativeConfig, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w (list other files in .indexignore)", path, err)
		}
		return nil
	})
	return cmp.Or(err, cause)
}
