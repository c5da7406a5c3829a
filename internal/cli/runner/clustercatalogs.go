package runner

import (
	"cmp"
	"context"
	"io"
	"net"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cli/manifest"
	"github.com/subgate/subgate/internal/cli/overlay"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olmv1"
)

func subscribedTo(catalog string, objects []manifest.Object) bool {
	return slices.ContainsFunc(objects, func(object manifest.Object) bool {
		sub, is := object.Object.(*operators.Subscription)
		return is && facts.SourceOf(sub).Name == catalog
	})
}

// withGivenClusterCatalogs notes which of the user's catalogs stand for a ClusterCatalog: each that has the name of one.
// Without a cluster it adds one for each that the set's extensions would look in.
func (r *Runner) withGivenClusterCatalogs(ctx context.Context, live client.Reader, objects []manifest.Object) []manifest.Object {
	r.givenV1, r.localV1 = map[string]Catalog{}, map[string]*localCatalog{}
	given := slices.DeleteFunc(slices.Clone(r.Catalogs), func(c Catalog) bool { return c.Namespace != "" })
	if len(given) == 0 {
		return objects
	}
	// Those that cannot be listed are reported for any extension.
	existing, _ := cluster.ExtensionCatalogs(ctx, live)
	var filters []*extensions.Filter
	for _, object := range objects {
		switch typed := object.Object.(type) {
		case *extensions.ClusterCatalog:
			existing = append(existing, *typed)
		case *extensions.ClusterExtension:
			filters = append(filters, &typed.Spec.Source.Catalog)
		}
	}
	// A catalog that Subscriptions name is theirs, unless there is no other.
	noOther := len(existing) == 0 && !slices.ContainsFunc(given, func(c Catalog) bool { return !subscribedTo(c.Name, objects) })
	for _, c := range given {
		added := &extensions.ClusterCatalog{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}
		added.Spec.Source.Image.Ref = c.Image
		wanted := func(f *extensions.Filter) bool {
			return f.Selects(added) && (f.Selector != nil || noOther || !subscribedTo(c.Name, objects))
		}
		if slices.ContainsFunc(existing, func(other extensions.ClusterCatalog) bool { return other.Name == c.Name }) {
			r.givenV1[c.Name] = c
		} else if r.Cluster == nil && slices.ContainsFunc(filters, wanted) {
			r.givenV1[c.Name], objects = c, append(slices.Clip(objects), manifest.Object{Object: added})
		}
	}
	return objects
}

// loadClusterCatalogs reads those that are given, or whose image catalogd has not been asked for yet.
func (r *Runner) loadClusterCatalogs(ctx context.Context) error {
	// Those that cannot be listed are reported for each extension.
	all, _ := cluster.ExtensionCatalogs(ctx, r.view)
	for i := range all {
		c := &all[i]
		given, isGiven := r.givenV1[c.Name]
		if r.localV1[c.Name] != nil || !c.Available() || (!isGiven && !r.isNewImage(ctx, c)) {
			continue
		}
		source := &operators.CatalogSource{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}
		source.Spec.SourceType, source.Spec.Image = operators.SourceTypeGrpc, cmp.Or(given.Image, c.Spec.Source.Image.Ref)
		local := &localCatalog{source: source}
		r.localV1[c.Name] = local
		local.server, local.err = r.load(ctx, local, given, r.engine.V1.OriginOf(c))
		if isGiven && local.err != nil {
			return &GivenError{given, local.err}
		}
	}
	return ctx.Err()
}

func (r *Runner) isNewImage(ctx context.Context, c *extensions.ClusterCatalog) bool {
	wanted, inSet := r.view.Manifest(c)
	if !inSet {
		return false
	}
	_, current, err := r.view.Applied(ctx, wanted.Object)
	return err != nil || current == nil || !overlay.SameImage(c, current.(*extensions.ClusterCatalog))
}

// trustV1InPod trusts no content that the cluster has not stored, but for an image that the user gave.
func (r *Runner) trustV1InPod(c *extensions.ClusterCatalog) facts.Trust {
	if r.localV1[c.Name] != nil && r.givenV1[c.Name].Image == "" {
		return facts.Untrusted
	}
	return facts.AsGlobal
}

// reachV1 tells the engine how to get at a ClusterCatalog.
func (r *Runner) reachV1(ctx context.Context, c *extensions.ClusterCatalog) (route olmv1.Route) {
	if local := r.localV1[c.Name]; local != nil {
		return olmv1.Route{Content: local.content, Image: local.image, Open: func(context.Context) (io.ReadCloser, error) {
			if local.err != nil {
				return nil, local.err
			}
			return local.server.Documents(), nil
		}}
	}
	if r.PortForward && r.Cluster != nil {
		_, direct := r.pulls(ctx).Dialer(facts.Origin{Trust: facts.AsGlobal}, "")
		route.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			return r.forward(ctx, "", address, direct)
		}
	}
	return route
}

// mirroredImages returns the image that each catalog's bundles are mirrored from, and the one that its object names.
func (r *Runner) mirroredImages(s *facts.Snapshot) (read, named map[client.ObjectKey]string) {
	if s.Extension == nil {
		return r.catalogImages, r.namedImages
	}
	read, named = map[client.ObjectKey]string{}, map[client.ObjectKey]string{}
	for _, c := range s.ClusterCatalogs.Value {
		key := client.ObjectKey{Name: c.Name}
		read[key], named[key] = cmp.Or(r.givenV1[c.Name].Image, c.Spec.Source.Image.Ref), c.Spec.Source.Image.Ref
	}
	return read, named
}
