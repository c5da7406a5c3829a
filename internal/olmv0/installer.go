// Package olmv0 plans for the subjects that OLM v0 acts on, and gathers the facts that only it has.
package olmv0

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/internal/olm/resolver"
	"github.com/subgate/subgate/internal/olm/resources"
	"github.com/subgate/subgate/pkg/policy"
)

// Options are what a caller can tell about OLM v0. Each may be left out.
type Options struct {
	// CatalogNamespace is discovered when empty.
	CatalogNamespace string
	// Reach may give another way to a catalog than dialling its address.
	Reach func(ctx context.Context, source *operators.CatalogSource) (*Route, error)
	// Trust says who stands behind a catalog, where the objects may be manifests that can claim any namespace.
	Trust func(*operators.CatalogSource) facts.Trust
	// Holds returns the upgrades of a namespace that were proven broken earlier.
	Holds func(ctx context.Context, namespace string) ([]facts.Hold, error)
}

// Installer holds the caches of OLM v0's facts. It is safe for concurrent use.
type Installer struct {
	Options
	engine    *engine.Engine
	global    *cluster.GlobalNamespace
	releases  *cluster.Releases
	accounts  *cluster.Accounts
	packages  *cluster.Packages
	installed *cluster.InstalledCSVs
	unpacked  *cluster.UnpackedBundles
	resources *resources.Validator
	history   *catalogHistory
	waits     *waits

	catalogs catalogStore
	resolver *resolver.Resolver
	// routed holds the catalogs of this Installer's children. It is nil for a child.
	routed *routedStores
}

type catalogStore interface {
	Index(context.Context, catalog.Source, catalog.Freshness) (*catalog.Index, error)
	Bundle(context.Context, catalog.Source, facts.Pick) (*catalog.Listing, error)
	Warm(catalog.Source)
	Forget(types.NamespacedName)
	OnChange(func(types.NamespacedName))
	Close()
}

// New returns an Installer, which the caller must close. If there is a parent, which must outlive it, its children share catalogs and solutions.
func New(e *engine.Engine, options Options, parent *Installer) *Installer {
	i := &Installer{
		Options: options, engine: e, history: newCatalogHistory(), waits: &waits{byCatalog: map[types.NamespacedName]*sharedWait{}},
		global:    cluster.NewGlobalNamespace(options.CatalogNamespace, e.Live, e.Work),
		releases:  cluster.NewReleases(e.Live, e.Work),
		accounts:  cluster.NewAccounts(e.Live, e.Work),
		packages:  cluster.NewPackages(e.Live, e.Work),
		installed: cluster.NewInstalledCSVs(e.Live, e.Work),
		unpacked:  cluster.NewUnpackedBundles(e.Cached, e.Live, e.Work),
		resources: resources.NewValidator(e.Live, e.Work),
	}
	if parent != nil {
		i.catalogs, i.resolver = parent.routed, parent.resolver
		return i
	}
	i.catalogs, i.resolver = catalog.NewStore(e.Log), resolver.New()
	i.routed = &routedStores{catalogStore: i.catalogs, log: e.Log, byRoute: map[string]*catalog.Store{}}
	return i
}

// Close ends the work that goes on in the background.
func (i *Installer) Close() {
	if i.routed != nil {
		i.routed.Close()
		i.resolver.Close()
	}
}

// GlobalNamespace returns the namespace whose catalogs every other can see.
func (i *Installer) GlobalNamespace(ctx context.Context) (string, error) {
	return i.global.Get(ctx, time.Time{})
}

// OnNewContent has changed called when a catalog turns out to serve other content than before.
func (i *Installer) OnNewContent(changed func(catalog types.NamespacedName)) {
	i.catalogs.OnChange(changed)
}

// Images returns a session that pulls as the cluster's nodes would.
func (i *Installer) Images(ctx context.Context, p *policy.Policy, reads engine.Reads) engine.Pulls {
	global, _ := i.GlobalNamespace(ctx)
	return i.engine.BeginPulls(ctx, images.Env{Reader: reads.Reader, Policy: p.Spec(), Since: reads.Since, TrustedHosts: i.history.hostsIn(global)})
}

// OriginOf returns who has chosen the images and the address that a catalog names.
func (i *Installer) OriginOf(ctx context.Context, source *operators.CatalogSource) facts.Origin {
	origin := i.originIn(ctx, source.Namespace)
	origin.Secrets = source.Spec.Secrets
	if i.Trust != nil {
		origin.Trust = i.Trust(source)
	}
	return origin
}

// originIn returns the author of an object in that namespace. While the global namespace is unknown, every author is a tenant.
func (i *Installer) originIn(ctx context.Context, namespace string) facts.Origin {
	origin := facts.Origin{Trust: facts.AsTenant, Namespace: namespace}
	if i.Trust != nil {
		origin.Trust = facts.Untrusted
	} else if global, _ := i.GlobalNamespace(ctx); global == namespace {
		origin.Trust = facts.AsGlobal
	}
	return origin
}

// gathering is the engine's, with what OLM v0's planners keep between their steps.
type gathering struct {
	*engine.Gathering
	*Installer
	// hurried says that a catalog was left unread for being slow.
	hurried atomic.Bool

	mu     sync.Mutex
	served map[types.NamespacedName]servedCatalog
}

func (i *Installer) extend(g *engine.Gathering) *gathering {
	g.Snapshot.Release.Gap, g.Snapshot.Holds.Gap = facts.NotNeeded(), facts.NotNeeded()
	return &gathering{Gathering: g, Installer: i, served: map[types.NamespacedName]servedCatalog{}}
}

func (g *gathering) noteGlobalNamespace(namespace string, err error) {
	g.Snapshot.GlobalNamespace = engine.ToFact(g, "global catalogs", namespace, err)
	g.Snapshot.LooksLikeOpenShift = namespace == "openshift-marketplace"
}
