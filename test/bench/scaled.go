package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"

	"github.com/operator-framework/operator-registry/pkg/api"
	registryclient "github.com/operator-framework/operator-registry/pkg/client"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/subgate/subgate/test/testbed/catalogserver"
)

// realCatalog is what operator-registry's server says of the real data.
type realCatalog struct {
	bundles  []*api.Bundle
	packages map[string]*api.Package
}

func readRealCatalog(ctx context.Context) (*realCatalog, error) {
	folder, _, err := realFolder()
	if err != nil {
		return nil, err
	}
	server, err := catalogserver.Start(os.DirFS(folder))
	if err != nil {
		return nil, err
	}
	defer server.Close()
	client, err := registryclient.NewClient(server.Addr)
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Close() }()

	listing, err := client.ListBundles(ctx)
	if err != nil {
		return nil, err
	}
	c := &realCatalog{packages: map[string]*api.Package{}}
	for bundle := listing.Next(); bundle != nil; bundle = listing.Next() {
		c.bundles = append(c.bundles, bundle)
		c.packages[bundle.PackageName], err = client.GetPackage(ctx, bundle.PackageName)
		if err != nil {
			return nil, err
		}
	}
	return c, listing.Error()
}

// scaledCatalog serves a catalog many times over. Each copy has its own package, bundle, image and API group
// names, so the copies share no text and satisfy none of each other's dependencies.
type scaledCatalog struct {
	api.UnimplementedRegistryServer
	*realCatalog
	copies  int
	address string
	// listing is encoded beforehand, or making it would be most of what a start is timed at.
	listing [][]byte
}

func (c *realCatalog) serve(copies int) (_ *scaledCatalog, stop func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	scaled, server := &scaledCatalog{realCatalog: c, copies: copies, address: listener.Addr().String()}, grpc.NewServer()
	for i := range copies {
		for _, bundle := range c.bundles {
			wire, err := proto.Marshal(scaled.renamed(bundle, copyPrefix(i)))
			if err != nil {
				return nil, nil, errors.Join(err, listener.Close())
			}
			scaled.listing = append(scaled.listing, wire)
		}
	}
	api.RegisterRegistryServer(server, scaled)
	go func() { _ = server.Serve(listener) }()
	return scaled, server.Stop, nil
}

func copyPrefix(i int) string { return fmt.Sprintf("c%d-", i) }

var namesInJSON = regexp.MustCompile(`"(?:packageName|group)":\s*"`)

func (s *scaledCatalog) ListBundles(_ *api.ListBundlesRequest, stream api.Registry_ListBundlesServer) error {
	for _, wire := range s.listing {
		// A message sends its unknown fields as they are.
		var bundle api.Bundle
		bundle.ProtoReflect().SetUnknown(wire)
		if err := stream.Send(&bundle); err != nil {
			return err
		}
	}
	return nil
}

func (s *scaledCatalog) renamed(original *api.Bundle, prefix string) *api.Bundle {
	b := proto.CloneOf(original)
	b.PackageName, b.CsvName = prefix+b.PackageName, prefix+b.CsvName
	// No benchmark fetches these, and one that did would stay on loopback.
	b.BundlePath = s.address + "/" + prefix + b.BundlePath
	if b.Replaces != "" {
		b.Replaces = prefix + b.Replaces
	}
	for i := range b.Skips {
		b.Skips[i] = prefix + b.Skips[i]
	}
	for _, gvks := range [][]*api.GroupVersionKind{b.ProvidedApis, b.RequiredApis} {
		for _, gvk := range gvks {
			gvk.Group = prefix + gvk.Group
		}
	}
	for _, p := range b.Properties {
		p.Value = namesInJSON.ReplaceAllString(p.Value, "${0}"+prefix)
	}
	for _, d := range b.Dependencies {
		d.Value = namesInJSON.ReplaceAllString(d.Value, "${0}"+prefix)
	}
	return b
}

func (s *scaledCatalog) GetPackage(_ context.Context, request *api.GetPackageRequest) (*api.Package, error) {
	_, name, _ := strings.Cut(request.Name, "-")
	if s.packages[name] == nil {
		return nil, errors.New("no such package")
	}
	pkg := proto.CloneOf(s.packages[name])
	pkg.Name = request.Name
	for _, channel := range pkg.Channels {
		channel.CsvName = strings.TrimSuffix(request.Name, name) + channel.CsvName
	}
	return pkg, nil
}

func (s *scaledCatalog) ListPackages(_ *api.ListPackageRequest, stream api.Registry_ListPackagesServer) error {
	for i := range s.copies {
		for name := range s.packages {
			if err := stream.Send(&api.PackageName{Name: copyPrefix(i) + name}); err != nil {
				return err
			}
		}
	}
	return nil
}
