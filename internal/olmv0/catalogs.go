package olmv0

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
	"github.com/subgate/subgate/internal/engine"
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
	s := g.Snapshot
	global, err := g.GlobalNamespace(ctx)
	// Discovery lists Deployments everywhere, so it is repeated only when it could clear the Subscription.
	if g.Reads.Confirming() && named.Namespace != global && named.Namespace != namespace {
		global, err = g.global.Get(ctx, g.Reads.Since)
	}
	g.noteGlobalNamespace(global, err)

	sources, err := g.visibleCatalogs(ctx, namespace, named)
	catalogs := make([]facts.Catalog, len(sources))
	s.Catalogs = engine.ToFact(g, "catalogs", catalogs, err)
	if err != nil {
		return
	}
	for i := range sources {
		catalogs[i].Source = &sources[i]
		g.history.recall(&catalogs[i])
	}
	g.Pulls, g.Subscriber = g.Images(ctx, g.Request.Policy, g.Reads), g.originIn(ctx, namespace)
	g.Within(ctx, engine.ShareOfCatalogs, func(ctx context.Context) {
		g.Each(len(catalogs), func(i int) { g.examine(ctx, &catalogs[i]) })
	})
	if slices.ContainsFunc(catalogs, func(c facts.Catalog) bool { return cataloghealth.Clientless(&c) }) {
		g.gatherRelease(ctx)
	}
}

// usableCatalogs returns those whose content is known, and what is doubtful about all of them.
func (g *gathering) usableCatalogs() (usable []resolver.Catalog, doubts facts.Doubts) {
	s := g.Snapshot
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
	s := g.Snapshot
	sources, err := cluster.Catalogs(ctx, g.Reads, own)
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
	globals, err := cluster.Catalogs(ctx, g.Reads, global)
	if !known {
		globals = slices.DeleteFunc(globals, func(c operators.CatalogSource) bool { return c.Name != named.Name })
	}
	return append(sources, globals...), err
}

// A catalog that OLM cannot reach is unlikely to answer the gate, so its query gets little time.
const unreadyQueryTimeout = 500 * time.Millisecond

// examine finds out what state a catalog is in, and reads its content if it answers.
func (g *gathering) examine(ctx context.Context, c *facts.Catalog) {
	var route *Route
	if g.Reach != nil {
		var err error
		route, err = g.Reach(ctx, c.Source)
		if err != nil {
			c.Packages = noAnswer(cluster.GapOf(err))
		}
		if route != nil {
			c.Standalone, c.Image = route.Standalone, route.Image
		}
	}
	if !c.Standalone {
		g.examineServer(ctx, c)
	}
	if c.Packages.State != facts.Absent {
		g.query(ctx, c, g.sourceOf(ctx, c, route, g.Pulls))
	}
}

func noAnswer(why facts.Gap) facts.Fact[[]string] {
	return facts.Fact[[]string]{State: facts.Absent, Gap: why}
}

// examineServer reads what OLM serves the catalog from: a hosted control plane, a pod or a ConfigMap.
func (g *gathering) examineServer(ctx context.Context, c *facts.Catalog) {
	c.Hosted = g.isHosted(ctx, c.Source)
	if c.Hosted {
		c.Packages = noAnswer(facts.Failed("it runs beside the hosted control plane"))
	}
	if cataloghealth.HasPod(c.Source) {
		pods, err := cluster.ServingPods(ctx, g.Reads, c.Source)
		c.Pods = engine.ToFact(g, "catalog pods", pods, err)
	}
	switch usesConfigMap := cataloghealth.UsesConfigMap(c.Source); {
	case usesConfigMap && (!c.Ready() || g.Reads.Confirming()):
		g.gatherConfigMap(ctx, c)
	case !usesConfigMap && cataloghealth.CannotPull(c):
		// Only a quick answer is worth having: without one, the grace period decides.
		const limit = 2 * time.Second
		ctx, cancel := context.WithTimeout(ctx, min(limit, engine.TimeLeft(ctx, engine.ShareOfOptional)))
		defer cancel()
		c.Image = g.Pulls.CheckCatalogImage(ctx, g.OriginOf(ctx, c.Source), c.Source.Spec.Image)
	}
}

// query gets the catalog's index from the store.
func (g *gathering) query(ctx context.Context, c *facts.Catalog, source catalog.Source) {
	if source.Address == "" {
		c.Packages = noAnswer(facts.Failed("it has no address"))
		return
	}
	limit, hurried := engine.TimeLeft(ctx, 1), g.mayHurryPast(c)
	if !c.Ready() {
		limit = unreadyQueryTimeout
	}
	if hurried {
		// A moment is left for an index that is at hand, or for a listing to start.
		limit = min(limit, max(time.Until(g.waits.deadline(c.Key())), time.Millisecond))
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	index, err := g.catalogs.Index(ctx, source, g.Reads.Catalogs)
	switch {
	case err == nil:
		c.Packages = facts.Known(index.Packages())
		if cataloghealth.Assess(c, g.Snapshot).State == cataloghealth.Serving {
			g.waits.end(c.Key())
		}
		if g.OriginOf(ctx, c.Source).Trust == facts.AsGlobal {
			g.history.noteHosts(c.Source, index.BundleHosts())
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.served[c.Key()] = servedCatalog{source, index}
	case ctx.Err() != nil:
		c.Packages.Gap = facts.TimedOut()
		g.hurried.CompareAndSwap(false, hurried)
	case errors.Is(err, catalog.ErrLimit):
		c.Packages.Gap = cluster.GapOf(err)
	default:
		c.Packages, c.Refused = noAnswer(cluster.GapOf(err)), errors.Is(err, netguard.ErrRefused)
	}
}

func (g *gathering) gatherConfigMap(ctx context.Context, c *facts.Catalog) {
	if c.Source.Spec.ConfigMap == "" {
		return
	}
	content := &metav1.PartialObjectMetadata{}
	content.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	err := g.Reads.Get(ctx, types.NamespacedName{Namespace: c.Source.Namespace, Name: c.Source.Spec.ConfigMap}, content)
	c.ConfigMap = engine.LookUp(g, "catalog ConfigMaps", content.ResourceVersion, err)
	c.ConfigMapCreated = content.CreationTimestamp.Time
}

const standaloneAddress = "standalone:50051"

// sourceOf tells the store how to reach a catalog, and what would show that its content has changed.
func (i *Installer) sourceOf(ctx context.Context, c *facts.Catalog, route *Route, pulls engine.Pulls) catalog.Source {
	origin := i.OriginOf(ctx, c.Source)
	var revision strings.Builder
	fmt.Fprint(&revision, c.Source.UID, "/", c.Source.Generation)
	// Readiness is left out: it flaps on a busy node, and a pod's content does not change with it.
	for at := range c.Pods.Value {
		revision.WriteString("/" + string(c.Pods.Value[at].UID))
	}
	source := catalog.Source{
		Key: c.Key(), Address: facts.CatalogAddress(c.Source), Revision: revision.String(),
		Fixed:  c.Standalone || len(c.Pods.Value) > 0,
		Ready:  c.Ready(),
		Tenant: origin.Trust != facts.AsGlobal && !i.engine.Workstation,
	}
	if route == nil {
		source.Route, source.Dial = pulls.Dialer(origin, c.Source.Spec.Address)
		return source
	}
	source.Route, source.Dial = "caller"+route.Content, route.Dial
	if route.Standalone {
		source.Address = standaloneAddress
	}
	return source
}
