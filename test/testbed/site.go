package testbed

import (
	"context"
	"net/http"

	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed/catalogserver"
	"github.com/subgate/subgate/test/testbed/ociregistry"
)

// Site is a fixture.Site whose registries run on loopback.
type Site struct {
	fixture.Site
	// Registry is the public one.
	Registry *ociregistry.Registry

	all []*ociregistry.Registry
}

// StartSite runs the registries until Close.
func StartSite() (*Site, error) {
	s := &Site{}
	for range 4 {
		registry, err := ociregistry.Start()
		if err != nil {
			s.Close()
			return nil, err
		}
		s.all = append(s.all, registry)
	}
	public, private, mirrored, unreachable := s.all[0], s.all[1], s.all[2], s.all[3]
	private.SetFault(ociregistry.BasicAuth(fixture.Username, fixture.Password))
	mirrored.SetDown(true)
	unreachable.SetDown(true)
	s.Registry = public
	s.Site = fixture.Site{
		Public: public.Host, Private: private.Host, Mirrored: mirrored.Host, Unreachable: unreachable.Host,
		Options: []remote.Option{remote.WithTransport(byHost{public.Host: public.Transport(), private.Host: private.Transport()})},
	}
	return s, nil
}

// Policy is the least with which the gate can use the site, and any other catalog or registry of the test bed.
func (s *Site) Policy() v1alpha1.GatePolicySpec {
	return v1alpha1.GatePolicySpec{
		Network: v1alpha1.Network{Allow: []string{"127.0.0.0/8"}},
		Images: v1alpha1.Images{
			CertificateAuthorities: []v1alpha1.CertificateAuthority{{PEM: s.Registry.CA}},
			Mirrors:                []v1alpha1.Mirror{{Source: s.Mirrored, Mirrors: []string{s.Mirror()}, NeverContactSource: true}},
		},
	}
}

// Publish builds packages and pushes their images.
func (s *Site) Publish(ctx context.Context, packages ...fixture.Package) (*fixture.Content, error) {
	content, err := s.Build(packages...)
	if err != nil {
		return nil, err
	}
	return content, content.Push(ctx)
}

// Serve starts a catalog server for published content. The caller closes it.
func Serve(content *fixture.Content, form fixture.Form) (*catalogserver.Server, error) {
	config, err := content.Config(form)
	if err != nil {
		return nil, err
	}
	files, err := catalogserver.Content(config)
	if err != nil {
		return nil, err
	}
	return catalogserver.Start(files)
}

// Close stops the registries.
func (s *Site) Close() {
	for _, registry := range s.all {
		registry.Close()
	}
}

type byHost map[string]http.RoundTripper

func (hosts byHost) RoundTrip(request *http.Request) (*http.Response, error) {
	if transport, ok := hosts[request.URL.Host]; ok {
		return transport.RoundTrip(request)
	}
	return nil, http.ErrNotSupported
}
