package cluster

import (
	"context"
	"errors"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/subgate/subgate/internal/facts"
)

// Discovery remembers the cluster's version and APIs. Each method returns what was fetched no earlier than since.
type Discovery struct {
	version memo[string]
	apis    memo[*facts.APIs]
}

// NewDiscovery wraps a client, which is nil when there is no cluster.
func NewDiscovery(client discovery.DiscoveryInterface) *Discovery {
	d := &Discovery{}
	d.version.refreshAfter, d.apis.refreshAfter = time.Minute, 30*time.Second
	d.version.fetch = func(context.Context) (string, error) {
		if client == nil {
			return "", ErrOffline
		}
		info, err := client.ServerVersion()
		if err != nil {
			return "", err
		}
		return info.GitVersion, nil
	}
	d.apis.fetch = func(context.Context) (*facts.APIs, error) {
		if client == nil {
			return nil, ErrOffline
		}
		return discoverAPIs(client)
	}
	return d
}

// Version returns the API server's version.
func (d *Discovery) Version(ctx context.Context, since time.Time) (string, error) {
	return d.version.get(ctx, since)
}

// APIs returns the served kinds.
func (d *Discovery) APIs(ctx context.Context, since time.Time) (*facts.APIs, error) {
	return d.apis.get(ctx, since)
}

// Expire drops the remembered APIs.
func (d *Discovery) Expire() { d.apis.expire() }

func discoverAPIs(client discovery.DiscoveryInterface) (*facts.APIs, error) {
	apis := &facts.APIs{Versions: map[schema.GroupKind][]string{}, Failed: map[schema.GroupVersion]bool{}}
	_, lists, err := client.ServerGroupsAndResources()
	// An aggregated API that is down fails only its own part of discovery.
	var partial *discovery.ErrGroupDiscoveryFailed
	if errors.As(err, &partial) {
		for version := range partial.Groups {
			apis.Failed[version] = true
		}
	} else if err != nil {
		return nil, err
	}
	for _, list := range lists {
		version, err := schema.ParseGroupVersion(list.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, resource := range list.APIResources {
			if !strings.Contains(resource.Name, "/") {
				kind := version.WithKind(resource.Kind).GroupKind()
				apis.Versions[kind] = append(apis.Versions[kind], version.Version)
			}
		}
	}
	return apis, nil
}
