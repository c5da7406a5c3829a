package runner

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	configv1 "github.com/openshift/api/config/v1"
	openshiftoperator "github.com/openshift/api/operator/v1alpha1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/localcatalog"
	"github.com/subgate/subgate/internal/cli/overlay"
	"github.com/subgate/subgate/internal/cli/portforward"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
	"github.com/subgate/subgate/internal/olmv0"
	"github.com/subgate/subgate/internal/text"
)

// localCatalog is a catalog whose server on the cluster, if there is one, does not have the content to judge by.
// With neither a server nor an error, it is asked at its spec.address.
type localCatalog struct {
	source *operators.CatalogSource
	server *localcatalog.Server
	// content identifies what the server has.
	content string
	err     error
	// image is what a node would get for the catalog's own.
	image facts.Image
}

// loadCatalogs reads the catalogs that are new, changed or given, if any of the namespaces can see them.
func (r *Runner) loadCatalogs(ctx context.Context, namespaces []string) error {
	for _, object := range r.view.Manifests() {
		if len(namespaces) == 0 {
			break
		}
		wanted, ok := object.Object.(*operators.CatalogSource)
		key := client.ObjectKeyFromObject(object)
		if !ok || r.local[key] != nil || (key.Namespace != r.global && !slices.Contains(namespaces, key.Namespace)) {
			continue
		}
		applied, current, err := r.view.Applied(ctx, wanted)
		if err != nil {
			return fmt.Errorf("reading CatalogSource %s: %w", key, err)
		}
		source := applied.(*operators.CatalogSource)
		given, isGiven := r.given[key]
		if !isGiven && overlay.AwaitsTemplate(source, current) {
			r.local[key] = &localCatalog{source: source, err: fmt.Errorf("OLM has yet to fill in its image template; give its content with --catalog %s=IMAGE|DIR --with-cluster", text.Quote(source.Name))}
			continue
		}
		if !isGiven && ((current != nil && r.stillServes(ctx, source, current.(*operators.CatalogSource))) || !hasContent(source)) {
			continue
		}
		catalog := &localCatalog{source: source}
		r.local[key] = catalog
		catalog.server, catalog.err = r.load(ctx, catalog, given, r.engine.V0.OriginOf(ctx, source))
		if isGiven && catalog.err != nil {
			return &GivenError{given, catalog.err}
		}
	}
	return ctx.Err()
}

// hasContent is false for a spec that OLM refuses, which is for the engine to report.
func hasContent(source *operators.CatalogSource) bool {
	if cataloghealth.UsesConfigMap(source) {
		return source.Spec.ConfigMap != ""
	}
	return source.Spec.SourceType == operators.SourceTypeGrpc && source.Spec.Image+source.Spec.Address != ""
}

// stillServes reports whether the live catalog shows how this one will be after the sync.
func (r *Runner) stillServes(ctx context.Context, applied, current *operators.CatalogSource) bool {
	if !overlay.SameContent(applied, current) {
		return false
	}
	if cataloghealth.UsesConfigMap(applied) && r.changes(ctx, func(o client.Object) bool {
		_, ok := o.(*corev1.ConfigMap)
		return ok && o.GetNamespace() == applied.Namespace && o.GetName() == applied.Spec.ConfigMap
	}) {
		return false
	}
	if facts.CatalogReady(current) || !cataloghealth.HasPod(applied) {
		return true
	}
	// Its pod is down, and the set may be the repair.
	return equality.Semantic.DeepEqual(applied.Spec, current.Spec) && !r.changes(ctx, func(o client.Object) bool {
		switch o.(type) {
		case *configv1.ImageDigestMirrorSet, *configv1.ImageTagMirrorSet, *openshiftoperator.ImageContentSourcePolicy, *configv1.Image, *configv1.Proxy:
			return true
		case *corev1.Secret:
			return (o.GetNamespace() == applied.Namespace && slices.Contains(applied.Spec.Secrets, o.GetName())) || o.GetNamespace() == "openshift-config"
		}
		return false
	})
}

// changes reports whether the set adds or alters an object that matches.
func (r *Runner) changes(ctx context.Context, matches func(client.Object) bool) bool {
	for _, object := range r.view.Manifests() {
		if matches(object.Object) && r.view.Changes(ctx, object.Object) {
			return true
		}
	}
	return false
}

func (r *Runner) load(ctx context.Context, catalog *localCatalog, given Catalog, origin facts.Origin) (*localcatalog.Server, error) {
	source := catalog.source
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	r.Progress("Reading catalog " + source.Name)
	switch {
	case given.Folder != "":
		catalog.content = given.String()
		return r.serve(catalog.content, func() (*localcatalog.Server, error) {
			if given.Bundle {
				return localcatalog.FromBundleFolder(ctx, given.Folder, "")
			}
			return localcatalog.FromFolder(ctx, given.Folder)
		})
	case cataloghealth.UsesConfigMap(source):
		return nil, errors.New("only OLM can serve a ConfigMap catalog, and it does not have this content yet")
	case source.Spec.Address != "" && r.Cluster == nil:
		return nil, fmt.Errorf("it is served at an address; give its content with --catalog %s=IMAGE|DIR", text.Quote(source.Name))
	case source.Spec.Address != "":
		return nil, nil
	}
	image, pulled, err := r.pulls(ctx).CatalogImage(ctx, origin, source.Spec.Image)
	catalog.image = pulled
	var server *localcatalog.Server
	var digest v1.Hash
	if err == nil {
		digest, err = image.Digest()
	}
	if err == nil {
		catalog.content = digest.String() + contentFolder(source)
		server, err = r.serve(catalog.content, func() (*localcatalog.Server, error) {
			if given.Bundle {
				return localcatalog.FromBundleImage(ctx, image, given.Image)
			}
			return localcatalog.FromImage(ctx, image, contentFolder(source))
		})
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("its image was not read within --timeout %s", r.Timeout)
	}
	return server, err
}

func (r *Runner) pulls(ctx context.Context) engine.Pulls {
	return r.engine.V0.Images(ctx, r.policy, engine.Reads{Reader: r.view})
}

func contentFolder(source *operators.CatalogSource) string {
	if config := source.Spec.GrpcPodConfig; config != nil && config.ExtractContent != nil {
		return config.ExtractContent.CatalogDir
	}
	return ""
}

// reach tells the engine how to get at a catalog. A nil route is the webhook's own way.
func (r *Runner) reach(ctx context.Context, source *operators.CatalogSource) (*olmv0.Route, error) {
	catalog := r.local[client.ObjectKeyFromObject(source)]
	switch {
	case catalog == nil && (!r.PortForward || r.Cluster == nil || !hasContent(source)):
		return nil, nil
	case catalog != nil && catalog.err != nil:
		return &olmv0.Route{Standalone: true, Image: catalog.image}, catalog.err
	case catalog != nil && catalog.server != nil:
		return &olmv0.Route{Dial: catalog.server.Dial, Content: catalog.content, Standalone: true}, nil
	}
	// The engine has no real address to pass for a standalone catalog.
	address, origin := facts.CatalogAddress(source), r.engine.V0.OriginOf(ctx, source)
	_, direct := r.pulls(ctx).Dialer(origin, address)
	// A port-forward goes round the guard.
	forward := r.PortForward && origin.Trust != facts.Untrusted
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		if !forward {
			return direct(ctx, address)
		}
		return r.forward(ctx, source.Namespace, address, direct)
	}
	return &olmv0.Route{Dial: dial, Standalone: catalog != nil}, nil
}

// forward connects to an address in the cluster through the API server, and to any other with direct.
func (r *Runner) forward(ctx context.Context, namespace, address string, direct func(context.Context, string) (net.Conn, error)) (net.Conn, error) {
	// The caller's few seconds are meant for one TCP handshake, not for several requests from far away.
	forwarding, cancel := context.WithTimeout(r.lifetime, defaultRequestTimeout)
	defer cancel()
	switch target, err := portforward.Resolve(forwarding, r.Cluster.Reader, namespace, address); {
	case err != nil:
		return nil, fmt.Errorf("port-forward: %w", err)
	case target == nil:
		return direct(ctx, address)
	default:
		return target.Dial(forwarding, r.Cluster.Config)
	}
}
