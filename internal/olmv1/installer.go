// Package olmv1 plans for the subjects that OLM v1 acts on, and gathers the facts that only it has.
package olmv1

import (
	"context"
	"errors"
	"io"
	"net"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images"
	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/olm/catalogd"
	"github.com/subgate/subgate/internal/olm/crdsafety"
)

// Options are what a caller can tell about OLM v1. Each may be left out.
type Options struct {
	// Reach may give another way to a catalog than dialling catalogd.
	Reach func(context.Context, *extensions.ClusterCatalog) Route
	// Trust says who stands behind a catalog, where the objects may be manifests. Otherwise it is an administrator.
	Trust func(*extensions.ClusterCatalog) facts.Trust
}

// Route is a caller's own way to a catalog. The zero value is the gate's.
type Route struct {
	// Dial connects to catalogd. The network guard does not apply to it.
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Open stands in for catalogd, and Content identifies what it gives.
	Open    func(context.Context) (io.ReadCloser, error)
	Content string
	// Image is what the caller got for the catalog's image, if it asked.
	Image facts.Image
}

// Installer holds the caches of OLM v1's facts. It is safe for concurrent use, and reads nothing until it has a subject.
type Installer struct {
	Options
	engine      *engine.Engine
	catalogs    *catalogd.Store
	managers    *cluster.Managers
	accounts    *cluster.Accounts
	safety      *crdsafety.Checker
	objects     *memo.Cache[wantedObject, *metav1.PartialObjectMetadata]
	deployments *memo.Cache[deploymentRevision, *appsv1.Deployment]
}

// New returns an Installer. If there is a parent, which must outlive it, the two share catalogs.
func New(e *engine.Engine, options Options, parent *Installer) *Installer {
	accounts := cluster.NewAccounts(e.Live, e.Work)
	i := &Installer{
		Options: options, engine: e, accounts: accounts,
		catalogs:    catalogd.NewStore(e.Work, e.Workstation),
		managers:    cluster.NewManagers(e.Live, accounts, e.Work),
		safety:      crdsafety.NewChecker(e.Live, e.Work),
		objects:     memo.NewCache[wantedObject, *metav1.PartialObjectMetadata]("owner", e.Work, 2<<20),
		deployments: memo.NewCache[deploymentRevision, *appsv1.Deployment]("extension-deployment", e.Work, 4<<20),
	}
	if parent != nil {
		i.catalogs = parent.catalogs
	}
	return i
}

// OriginOf returns who has chosen the images that a catalog names.
func (i *Installer) OriginOf(c *extensions.ClusterCatalog) facts.Origin {
	if i.Trust != nil {
		return facts.Origin{Trust: i.Trust(c)}
	}
	return facts.Origin{Trust: facts.AsGlobal}
}

// gathering is the engine's, with what OLM v1's planners keep between their steps.
type gathering struct {
	*engine.Gathering
	*Installer
	// selected are the catalogs that the extension resolves from.
	selected []catalogd.Catalog
}

func (i *Installer) extend(ctx context.Context, g *engine.Gathering) *gathering {
	g.Pulls = g.BeginPulls(ctx, images.Env{Reader: g.Reads.Reader, Policy: g.Request.Policy.Spec(), Since: g.Reads.Since})
	if i.Trust != nil {
		g.Subscriber.Trust = facts.Untrusted
	}
	return &gathering{Gathering: g, Installer: i}
}

func (g *gathering) needManager(ctx context.Context) {
	if g.Snapshot.Manager.Kind == facts.GapNotNeeded {
		g.gatherManager(ctx)
	}
}

// gatherManager learns which OLM v1 this is. The policy's word on its version stands without a cluster too.
func (g *gathering) gatherManager(ctx context.Context) {
	manager, err := g.managers.Get(ctx, g.Reads.Since)
	fact := engine.ToFact(g, "what depends on OLM v1's settings, and the installer account", manager, err)
	if errors.Is(err, cluster.ErrNoManager) {
		fact.State = facts.Absent
	}
	fact.Value = manager.Overridden(g.Request.Policy.Spec().OLM)
	fact.Value.Puller.Unknown = err != nil
	g.Snapshot.Manager = fact
}
