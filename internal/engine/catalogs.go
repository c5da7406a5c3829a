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

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/facts/cataloghealth"
	"github.com/subgate/subgate/internal/images/netguard"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/internal/olm/resolver"
)

// servedCatalog is a catalog that answered.
type servedCatalog struct {
	source catalog.Source
	index  *catalog.Index
}

// gatherCatalogs examines the catalogs that a namespace can see. named is one that is said to be among them, if any.
func (g *gathering) gatherCatalogs(ctx context.Context, namespace string, named types.NamespacedName) {
	s := g.snapshot
	global, err := g.GlobalNamespace(ctx)
	// Discovery lists Deployments everywhere, so it is repeated only when it could clear the Subscription.
	if g.reads.Live() && named.Namespace != global && named.Namespace != namespace {
		global, err = g.global.Get(ctx, g.reads.Since)
	}
	s.GlobalNamespace = toFact(g, "global catalogs", global, err)

	sources, err := g.visibleCatalogs(ctx, namespace, named)
	catalogs := make([]facts.Catalog, len(sources))
	if s.Catalogs = toFact(g, "catalogs", catalogs, err); err != nil {
		return
	}
	for i := range sources {
		catalogs[i].Source = &sources[i]
		g.history.recall(&catalogs[i])
	}
	g.pulls = g.beginPulls(ctx, g.pullEnv(ctx, g.reads, g.request.Policy))
	g.within(ctx, 0.8, func(ctx context.Context) {
		g.each(len(catalogs), func(i int) { g.examine(ctx, &catalogs[i]) })
	})
	if slices.ContainsFunc(catalogs, func(c facts.Catalog) bool { return cataloghealth.Clientless(&c) }) {
		g.gatherInstaller(ctx)
	}
}

// usableCatalogs returns those whose content is known, and what is doubtful about all of them.
func (g *gathering) usableCatalogs() (usable []resolver.Catalog, doubts facts.Doubts) {
	s := g.snapshot
	if s.GlobalNamespace.State != facts.Present && !s.GlobalCatalogsHidden() {
		doubts.UnreadCatalogs = append(doubts.UnreadCatalogs, types.NamespacedName{})
	}
	for i := range s.Catalogs.Value {
		c := &s.Catalogs.Value[i]
		if skipped, _ := cataloghealth.Skipped(c, s); skipped {
			continue
		}
		health := cataloghealth.Assess(c, s)
		if !health.Usable() {
			doubts.UnreadCatalogs = append(doubts.UnreadCatalogs, c.Key())
			continue
		}
		if health.State == cataloghealth.RollingOut {
			doubts.RollingCatalogs = append(doubts.RollingCatalogs, c.Key())
		}
		usable = append(usable, resolver.Catalog{Index: g.served[c.Key()].index, Priority: c.Source.Spec.Priority})
	}
	return usable, doubts
}

func (g *gathering) visibleCatalogs(ctx context.Context, own string, named types.NamespacedName) ([]operators.CatalogSource, error) {
	s := g.snapshot
	sources, err := cluster.Catalogs(ctx, g.reads, own)
	if err != nil || s.GlobalCatalogsHidden() {
		return sources, err
	}
	global, known := s.GlobalNamespace.Get()
	if !known {
		// The named catalog may be a global one, and can be checked as if it were.
		global = named.Namespace
	}
	if global == own || global == "" {
		return sources, nil
	}
	globals, err := cluster.Catalogs(ctx, g.reads, global)
	if !known {
		globals = slices.DeleteFunc(globals, func(c operators.CatalogSource) bool { return c.Name != named.Name })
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
			c.Packages = facts.Fact[[]string]{State: facts.Absent, Gap: cluster.GapOf(err)}
		}
		if route != nil {
			c.Standalone, c.Image = route.Standalone, route.Image
		}
	}
	if c.Hosted = !c.Standalone && g.isHosted(ctx, c.Source); c.Hosted {
		c.Packages = facts.Fact[[]string]{State: facts.Absent, Gap: facts.Failed("it runs beside the hosted control plane")}
	}
	ready := c.Ready()
	if !c.Standalone && cataloghealth.HasPod(c.Source) {
		pods, err := cluster.ServingPods(ctx, g.reads, c.Source)
		c.Pods = toFact(g, "catalog pods", pods, err)
		if c.Source.Spec.Image != "" && !cataloghealth.UsesConfigMap(c.Source) && cataloghealth.CannotPull(c) {
			// Only a quick answer is worth having: without one, the grace period decides.
			const limit = 2 * time.Second
			ctx, cancel := context.WithTimeout(ctx, min(limit, timeLeft(ctx, 0.5)))
			c.Image = g.pulls.CheckCatalogImage(ctx, c.Source)
			cancel()
		}
	}
	if !c.Standalone && cataloghealth.UsesConfigMap(c.Source) && (!ready || g.reads.Live()) {
		g.gatherConfigMap(ctx, c)
	}
	if c.Packages.State == facts.Absent {
		return
	}

	source := g.sourceOf(c, route, g.pulls, g.snapshot.GlobalNamespace.Value)
	if source.Address == "" {
		c.Packages = facts.Fact[[]string]{State: facts.Absent, Gap: facts.Failed("it has no address")}
		return
	}
	if !ready {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, unreadyQueryTimeout)
		defer cancel()
	}
	hurried := g.request.mayHurryPast(c, g.snapshot)
	if hurried {
		var cancel context.CancelFunc
		// A moment is left for an index that is at hand, or for a listing to start.
		ctx, cancel = context.WithTimeout(ctx, max(time.Until(g.waits.deadline(c.Key())), time.Millisecond))
		defer cancel()
	}
	index, err := g.catalogs.Index(ctx, source, g.reads.Catalogs)
	switch {
	case err == nil:
		if c.Packages = facts.Known(index.Packages()); cataloghealth.Assess(c, g.snapshot).State == cataloghealth.Serving {
			g.waits.end(c.Key())
		}
		if g.options.Pod.Vouches(c.Source) {
			g.history.noteHosts(c.Source, index.BundleHosts())
		}
		g.mu.Lock()
		g.served[c.Key()] = servedCatalog{source, index}
		g.mu.Unlock()
	case ctx.Err() != nil:
		c.Packages.Gap = facts.TimedOut()
		g.hurried.CompareAndSwap(false, hurried)
	case errors.Is(err, catalog.ErrLimit):
		c.Packages.Gap = cluster.GapOf(err)
	default:
		c.Packages, c.Refused = facts.Fact[[]string]{State: facts.Absent, Gap: cluster.GapOf(err)}, errors.Is(err, netguard.ErrRefused)
	}
}

func (g *gathering) gatherConfigMap(ctx context.Context, c *facts.Catalog) {
	if c.Source.Spec.ConfigMap == "" {
		return
	}
	content := &metav1.PartialObjectMetadata{}
	content.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	err := g.reads.Get(ctx, types.NamespacedName{Namespace: c.Source.Namespace, Name: c.Source.Spec.ConfigMap}, content)
	c.ConfigMap = lookUp(g, "catalog ConfigMaps", content.ResourceVersion, err)
	c.ConfigMapCreated = content.CreationTimestamp.Time
}

const standaloneAddress = "standalone:50051"

// sourceOf tells the store how to reach a catalog, and what would show that its content has changed.
func (e *Engine) sourceOf(c *facts.Catalog, route *Route, pulls imageSession, global string) catalog.Source {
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
	source.Route, source.Dial = "caller"+route.Content, route.Dial
	if route.Standalone {
		source.Address = standaloneAddress
	}
	return source
}
