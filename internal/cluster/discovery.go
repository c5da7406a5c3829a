package cluster

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
)

// Discovery remembers the cluster's version and APIs. Each method returns what was fetched no earlier than since.
type Discovery struct {
	client  discovery.DiscoveryInterfaceWithContext
	version *memo.Cache[struct{}, string]
	apis    *memo.Cache[*time.Time, *facts.APIs]
	// changed is the time of the last change to what is served, and so the key of the current APIs.
	changed atomic.Pointer[time.Time]
}

// NewDiscovery wraps a client, which is nil when there is no cluster.
func NewDiscovery(client discovery.DiscoveryInterface, work *memo.Group) *Discovery {
	d := &Discovery{version: newSingle[struct{}, string](work), apis: newSingle[*time.Time, *facts.APIs](work)}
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
	changed := d.changed.Load()
	return d.apis.Get(ctx, changed, since, func(ctx context.Context) memo.Answer[*facts.APIs] {
		asked := time.Now()
		answer := keep(d.discoverAPIs(ctx))
		if changed != nil {
			// Discovery trails the change, so the sooner after it an answer was asked for, the less it is trusted.
			answer.TTL = min(answer.TTL, asked.Sub(*changed))
		}
		return answer
	})
}

// Follow drops the remembered APIs whenever one may have gone. One that is missing is asked for again before it counts.
func (d *Discovery) Follow(ctx context.Context, cache *Cache) {
	cache.Watch(ctx, apiService(), OnAnyChange(func(_, _ client.Object) { d.expire() }))
	cache.Watch(ctx, CRDMetadata(), OnAnyChange(func(before, after client.Object) {
		if before != nil && (after == nil || before.GetGeneration() != after.GetGeneration()) {
			d.expire()
		}
	}))
}

func (d *Discovery) expire() { d.changed.Store(new(time.Now())) }

func (d *Discovery) discoverAPIs(ctx context.Context) (*facts.APIs, error) {
	apis := &facts.APIs{Versions: map[schema.GroupKind][]string{}, Plurals: map[facts.GroupName]string{}, Failed: map[schema.GroupVersion]bool{}}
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
			if strings.Contains(resource.Name, "/") {
				continue
			}
			kind := version.WithKind(resource.Kind).GroupKind()
			apis.Versions[kind] = append(apis.Versions[kind], version.Version)
			names := apiextensionsv1.CustomResourceDefinitionNames{Kind: resource.Kind, Plural: resource.Name, Singular: resource.SingularName, ShortNames: resource.ShortNames}
			for _, name := range facts.NamesIn(version.Group, names) {
				apis.Plurals[name] = resource.Name
			}
		}
	}
	return apis, nil
}
