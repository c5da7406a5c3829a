package olmv1

import (
	"cmp"
	"context"
	"io"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/gatepolicy"
	"github.com/subgate/subgate/internal/images"
	"github.com/subgate/subgate/internal/olm/catalogd"
	"github.com/subgate/subgate/pkg/policy"
)

// gatherCatalogs lists the cluster's catalogs, and reads those that the filter selects. It reports whether it has read them all.
func (g *gathering) gatherCatalogs(ctx context.Context, filter *extensions.Filter) (complete bool) {
	stored, err := cluster.ExtensionCatalogs(ctx, g.Reads)
	catalogs, indexes := make([]facts.ClusterCatalog, len(stored)), make([]*catalogd.Index, len(stored))
	g.Snapshot.ClusterCatalogs = engine.ToFact(g, "catalogs", catalogs, err)
	g.Within(ctx, engine.ShareOfCatalogs, func(ctx context.Context) {
		g.Each(len(stored), func(i int) {
			c := &catalogs[i]
			c.ClusterCatalog, c.Selected, c.Offers.Gap = &stored[i], stored[i].Available() && filter.Selects(&stored[i]), facts.NotNeeded()
			if c.Selected {
				indexes[i] = g.examine(ctx, c, filter.PackageName)
			}
		})
	})
	complete = err == nil
	for i := range catalogs {
		if c := &catalogs[i]; indexes[i] != nil {
			g.selected = append(g.selected, catalogd.Catalog{Index: indexes[i], Name: c.Name, Priority: c.Spec.Priority})
		} else if c.Selected {
			complete = false
		}
	}
	return complete
}

// examine returns a catalog's index, or nil. It notes what it finds out in c.
func (g *gathering) examine(ctx context.Context, c *facts.ClusterCatalog, pkg string) *catalogd.Index {
	var route Route
	if g.Reach != nil {
		route = g.Reach(ctx, c.ClusterCatalog)
	}
	c.Standalone, c.Image = route.Open != nil, route.Image
	if !c.Serves() {
		if extensions.Failure(c.Status.Conditions, c.Generation) != nil {
			c.Image = g.checkImage(ctx, g.OriginOf(c.ClusterCatalog), c.ClusterCatalog)
		}
		return nil
	}
	index, err := g.catalogs.Index(ctx, g.sourceOf(c.ClusterCatalog, route, g.Pulls))
	if err != nil {
		c.Offers.Gap = cluster.GapOf(err)
		return nil
	}
	c.Offers = facts.Known(index.Offers(pkg))
	return index
}

// checkImage asks for a catalog's image. Only a quick answer is worth having.
func (g *gathering) checkImage(ctx context.Context, origin facts.Origin, c *extensions.ClusterCatalog) facts.Image {
	ctx, cancel := context.WithTimeout(ctx, min(3*time.Second, engine.TimeLeft(ctx, engine.ShareOfOptional)))
	defer cancel()
	return g.Pulls.CheckCatalogImage(ctx, origin, c.Spec.Source.Image.Ref)
}

// lookElsewhere finds out which of the catalogs that are not selected have the package. It is only for a hint, so it does not wait long.
func (g *gathering) lookElsewhere(ctx context.Context, pkg string) {
	limit := 500 * time.Millisecond
	if g.Workstation {
		limit = engine.TimeLeft(ctx, engine.ShareOfOptional)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	catalogs := g.Snapshot.ClusterCatalogs.Value
	g.Each(len(catalogs), func(i int) {
		if c := &catalogs[i]; !c.Selected && c.Available() && (c.Serving() || g.Reach != nil) {
			g.examine(ctx, c, pkg)
		}
	})
}

// sourceOf tells the store how to read a catalog. Like OLM v1's manager, it takes the content to be the same for as long as the digest is.
func (i *Installer) sourceOf(c *extensions.ClusterCatalog, route Route, pulls engine.Pulls) catalogd.Source {
	if route.Open != nil {
		return catalogd.Source{Key: "given " + route.Content + c.Name, Open: route.Open}
	}
	source := catalogd.Source{Key: c.Name, Revision: string(c.UID) + c.Status.ResolvedSource.Image.Ref}
	base, err := url.Parse(c.Status.URLs.Base)
	dial := route.Dial
	if err == nil && dial == nil {
		// Only catalogd writes the status.
		_, dial = pulls.Dialer(facts.Origin{Trust: facts.AsGlobal}, base.Host)
	}
	source.Open = func(ctx context.Context) (io.ReadCloser, error) {
		if err != nil {
			return nil, err
		}
		ca, err := cluster.ServiceCA(ctx, i.engine.Live, base.Hostname())
		if err != nil {
			return nil, err
		}
		return catalogd.Fetch(ctx, base, ca, dial)
	}
	return source
}

// awaitCatalogs waits for a selected catalog that catalogd has not got to yet. It reports whether to judge again.
func (g *gathering) awaitCatalogs(ctx context.Context, report engine.Report, until time.Time) bool {
	awaited := slices.DeleteFunc(slices.Clone(report.Facts.ClusterCatalogs.Value), func(c facts.ClusterCatalog) bool { return !c.Selected || c.Standalone || c.Seen() })
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	return len(awaited) > 0 && wait.PollUntilContextCancel(ctx, 200*time.Millisecond, false, func(ctx context.Context) (bool, error) {
		return slices.ContainsFunc(awaited, func(c facts.ClusterCatalog) bool {
			var current extensions.ClusterCatalog
			return g.Cached.Get(ctx, client.ObjectKey{Name: c.Name}, &current) == nil && current.Generation >= c.Generation && current.Seen()
		}), nil
	}) == nil
}

// IndexInBackground has every replica index each catalog as its content changes, so that no request pays for that.
func (i *Installer) IndexInBackground(ctx context.Context, cache *cluster.Cache, policies *gatepolicy.Loader) {
	cache.Watch(ctx, &extensions.ClusterCatalog{}, cluster.OnAnyChange(func(before, after *extensions.ClusterCatalog) {
		if after == nil || !after.Serving() {
			i.catalogs.Forget(cmp.Or(after, before).Name)
			return
		}
		i.engine.Work.Go(time.Minute, func(ctx context.Context) {
			pulls := i.engine.BeginPulls(ctx, images.Env{Reader: cache, Policy: policies.Load(ctx, cache).Spec()})
			// A read that fails is left to the next judgement, which reports it.
			_, _ = i.catalogs.Index(ctx, i.sourceOf(after, Route{}, pulls))
		}, func(error) {})
	}))
}

// Survey finds the manager, and asks every available catalog as a judgement would. Both facts are NotNeeded on a cluster without OLM v1.
func (i *Installer) Survey(ctx context.Context, p *policy.Policy) facts.V1 {
	g := i.extend(ctx, i.engine.NewGathering(facts.Subject{}, engine.Request{Policy: p}, engine.Reads{Reader: i.engine.Cached}))
	if _, err := cluster.ExtensionCatalogs(ctx, g.Reads); meta.IsNoMatchError(err) {
		g.Snapshot.Manager.Gap, g.Snapshot.ClusterCatalogs.Gap = facts.NotNeeded(), facts.NotNeeded()
		return g.Snapshot.V1
	}
	g.gatherManager(ctx)
	g.gatherCatalogs(ctx, &extensions.Filter{})
	return g.Snapshot.V1
}
