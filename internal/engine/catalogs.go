package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/catalog"
	"github.com/subgate/subgate/internal/cataloghealth"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images"
)

// servedCatalog is a catalog that answered.
type servedCatalog struct {
	source catalog.Source
	index  *catalog.Index
}

func (g *gathering) gatherCatalogs(ctx context.Context) {
	s := g.snapshot
	global, err := g.GlobalNamespace(ctx)
	// Discovery lists Deployments everywhere, so it is repeated only when it could clear the Subscription.
	if named := s.Source().Namespace; !g.freshness.since.IsZero() && named != global && named != s.Subscription.Namespace {
		global, err = g.global.Get(ctx, g.freshness.since)
	}
	s.GlobalNamespace = learn(g, "global catalogs", global, err)

	sources, err := g.visibleCatalogs(ctx)
	catalogs := make([]facts.Catalog, len(sources))
	if s.Catalogs = learn(g, "catalogs", catalogs, err); err != nil {
		return
	}
	for i := range sources {
		catalogs[i].Source = &sources[i]
		g.history.recall(&catalogs[i])
	}
	g.pulls = g.session(ctx, g.reader, g.request.Policy, g.freshness.since)

	g.within(ctx, 0.8, func(ctx context.Context) {
		g.each(len(catalogs), func(i int) { g.examine(ctx, &catalogs[i]) })
	})
}

func (g *gathering) visibleCatalogs(ctx context.Context) ([]operators.CatalogSource, error) {
	s := g.snapshot
	own := s.Subscription.Namespace
	sources, err := cluster.Catalogs(ctx, g.reader, own)
	if err != nil || s.GlobalCatalogsHidden() {
		return sources, err
	}
	global, known := s.GlobalNamespace.Get()
	if !known {
		// The named catalog may be a global one, and can be checked as if it were.
		s.Partial, global = true, s.Source().Namespace
	}
	if global == own || global == "" {
		return sources, nil
	}
	globals, err := cluster.Catalogs(ctx, g.reader, global)
	if !known {
		globals = slices.DeleteFunc(globals, func(c operators.CatalogSource) bool { return c.Name != s.Source().Name })
	}
	return append(sources, globals...), err
}

// A catalog that OLM cannot reach is unlikely to answer the gate, so its query gets little time.
const unreadyQueryTimeout = 500 * time.Millisecond

func (g *gathering) examine(ctx context.Context, c *facts.Catalog) {
	var route *Route
	if g.options.Reach != nil {
		var err error
		if route, err = g.options.Reach(ctx, c.Source); err != nil {
			c.Packages = facts.Fact[[]string]{State: facts.Absent, Why: explain(err)}
		}
		c.Standalone = route != nil && route.Standalone
	}
	ready := c.Ready()
	if !c.Standalone && cataloghealth.HasPod(c.Source) {
		pods, err := cluster.ServingPods(ctx, g.reader, c.Source)
		c.Pods = learn(g, "catalog pods", pods, err)
	}
	if !c.Standalone && cataloghealth.UsesConfigMap(c.Source) && c.Source.Spec.ConfigMap != "" && (!ready || !g.freshness.since.IsZero()) {
		content := &metav1.PartialObjectMetadata{}
		content.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
		err := g.reader.Get(ctx, types.NamespacedName{Namespace: c.Source.Namespace, Name: c.Source.Spec.ConfigMap}, content)
		c.ConfigMap = lookUp(g, "catalog ConfigMaps", content.ResourceVersion, err)
		c.ConfigMapCreated = content.CreationTimestamp.Time
	}
	if c.Packages.State == facts.Absent {
		return
	}

	source := g.sourceOf(c, route, g.pulls, g.snapshot.GlobalNamespace.Value)
	if source.Address == "" {
		c.Packages = facts.Fact[[]string]{State: facts.Absent, Why: "it has no address"}
		return
	}
	if !ready {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, unreadyQueryTimeout)
		defer cancel()
	}
	index, err := g.catalogs.Index(ctx, source, g.freshness.catalogs)
	switch {
	case err == nil:
		c.Packages = facts.Known(index.Packages())
		g.history.noteHosts(c.Source, index.BundleHosts())
		g.mu.Lock()
		g.served[c.Key()] = servedCatalog{source, index}
		g.mu.Unlock()
	case ctx.Err() != nil:
		c.Packages.Why = explain(ctx.Err())
	case errors.Is(err, catalog.ErrLimit):
		c.Packages.Why = err.Error()
	default:
		c.Packages = facts.Fact[[]string]{State: facts.Absent, Why: err.Error()}
	}
}

// sourceOf tells the store how to reach a catalog, and what would show that its content has changed.
func (e *Engine) sourceOf(c *facts.Catalog, route *Route, pulls *images.Session, global string) catalog.Source {
	var revision strings.Builder
	fmt.Fprint(&revision, c.Source.UID, "/", c.Source.Generation)
	// Readiness is left out: it flaps on a busy node, and a pod's content does not change with it.
	for i := range c.Pods.Value {
		revision.WriteString("/" + string(c.Pods.Value[i].UID))
	}
	source := catalog.Source{
		Key: c.Key(), Address: facts.CatalogAddress(c.Source), Revision: revision.String(),
		Fixed:  c.Standalone || len(c.Pods.Value) > 0,
		Ready:  c.Ready(),
		Tenant: c.Source.Namespace != global && !e.options.Workstation,
	}
	if route == nil {
		source.Route, source.Dial = pulls.CatalogDialer(c.Source)
		return source
	}
	source.Route, source.Dial = "caller", route.Dial
	if route.Standalone {
		source.Address = "standalone:50051"
	}
	return source
}
