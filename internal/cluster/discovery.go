package cluster

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
)

// Discovery remembers the cluster's version and APIs. Each method returns what was fetched no earlier than since.
type Discovery struct {
	client  discovery.DiscoveryInterfaceWithContext
	version *memo.Cache[struct{}, string]
	apis    *memo.Cache[int64, *facts.APIs]
	epoch   atomic.Int64
}

// NewDiscovery wraps a client, which is nil when there is no cluster.
func NewDiscovery(client discovery.DiscoveryInterface, work *memo.Group) *Discovery {
	d := &Discovery{version: newSingle[struct{}, string](work), apis: newSingle[int64, *facts.APIs](work)}
	if client != nil {
		d.client = discovery.ToDiscoveryInterfaceWithContext(client)
	}
	return d
}

const answerSize = 1 << 20

// newSingle returns a cache with room for one answer, which keep gives that size.
func newSingle[K comparable, V any](work *memo.Group) *memo.Cache[K, V] {
	return memo.NewCache[K, V]("discovery", work, answerSize*3/2)
}

func keep[V any](value V, err error) memo.Answer[V] {
	if err != nil {
		return memo.Answer[V]{Err: err, TTL: 2 * time.Second}
	}
	return memo.Answer[V]{Value: value, TTL: time.Minute, Bytes: answerSize}
}

// Version returns the API server's version.
func (d *Discovery) Version(ctx context.Context, since time.Time) (string, error) {
	if d.client == nil {
		return "", ErrOffline
	}
	return d.version.Get(ctx, struct{}{}, since, func(ctx context.Context) memo.Answer[string] {
		info, err := d.client.ServerVersionWithContext(ctx)
		if err != nil {
			return keep("", err)
		}
		return keep(info.GitVersion, nil)
	})
}

// APIs returns the served kinds.
func (d *Discovery) APIs(ctx context.Context, since time.Time) (*facts.APIs, error) {
	if d.client == nil {
		return nil, ErrOffline
	}
	return d.apis.Get(ctx, d.epoch.Load(), since, func(ctx context.Context) memo.Answer[*facts.APIs] { return keep(d.discoverAPIs(ctx)) })
}

// Expire drops the remembered APIs.
func (d *Discovery) Expire() { d.epoch.Add(1) }

func (d *Discovery) discoverAPIs(ctx context.Context) (*facts.APIs, error) {
	apis := &facts.APIs{Versions: map[schema.GroupKind][]string{}, Failed: map[schema.GroupVersion]bool{}}
	_, lists, err := d.client.ServerGroupsAndResourcesWithContext(ctx)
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
