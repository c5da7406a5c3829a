// Package engine gathers the facts about a subject, such as a Subscription, and runs the checks on them.
// The webhook, the follow-up controller and the CLI all judge through it.
package engine

import (
	"context"
	"net"
	"slices"
	"time"

	"github.com/go-logr/logr"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images"
	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/internal/olm/resolver"
	"github.com/subgate/subgate/internal/olm/resources"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

// Options says how an Engine reaches the cluster.
type Options struct {
	// Cached may lag; Live confirms whatever could lead to a denial.
	// What either fails with cluster.ErrOffline is listed as skipped, not reported as incomplete.
	Cached, Live client.Reader
	// Discovery is nil without a cluster.
	Discovery discovery.DiscoveryInterface
	// CatalogNamespace is discovered when empty.
	CatalogNamespace string
	// Workstation says that the engine runs as its user, on their own machine.
	Workstation bool
	// Pod, if set, guards the connections of a command line that runs inside a cluster.
	Pod *images.Pod
	// Reach, if set, may give another way to a catalog than dialling its address.
	Reach func(ctx context.Context, source *operators.CatalogSource) (*Route, error)
	// Holds, if set, returns the upgrades of a namespace that were proven broken earlier.
	Holds func(ctx context.Context, namespace string) ([]facts.Hold, error)
	// Probe, if set, has a node pull an image.
	Probe func(context.Context, *facts.ImageProbe, facts.ProbeTerms) facts.Fact[facts.ImageStatus]
	// ProbeAlways has a node asked about every image that the gate could not pull, and not only before a denial over a 404.
	ProbeAlways bool
	Log         logr.Logger
}

// Route is a caller's own way to a catalog. The network guard does not apply to it.
type Route struct {
	Dial func(ctx context.Context, address string) (net.Conn, error)
	// Content identifies what is served there. Forks of one Engine share what they read of the same content.
	Content string
	// Standalone says that the caller serves the content, so that the CatalogSource's status and pods are not judged.
	Standalone bool
	// Image is what the caller got for the catalog's image, if it asked.
	Image facts.Image
}

// Freshness says how recent the facts of a judgement must be.
type Freshness uint8

const (
	// Confirmed reads the caches, and then reads again from its source whatever could be denied. A denial or a hold needs at least this.
	Confirmed Freshness = iota
	// Live also reads the cluster's objects from the API server when the watches show nothing wrong.
	// It is for the rare request that no follow-up corrects.
	Live
	// Recent lets what is slow to confirm stand as cached. It is for annotations.
	Recent
)

// Request asks for one judgement.
type Request struct {
	Subject   Planner
	Policy    *policy.Policy
	Freshness Freshness
	// Known are the findings of the last judgement. While the caches show no others, they are not confirmed again.
	Known []checks.Finding
	// Enforcing says that a Broken finding would be denied or held, so that a node is asked before a 404 counts.
	Enforcing bool
	// Holding says that broken upgrades are held in this namespace, so that the stored holds count.
	Holding bool
	// DryRun says that the judgement must create nothing.
	DryRun bool
	// CatalogWait is how long to wait for a catalog that is starting.
	CatalogWait time.Duration
	// Hurried says that a client is waiting, and should not for long on a catalog that it does not need.
	Hurried bool
	// AllObjectsApplied, Offline, GlobalNamespaceGuessed and AdoptsCSVs are as in facts.Assumptions.
	AllObjectsApplied, Offline, GlobalNamespaceGuessed, AdoptsCSVs bool
	// SkipImages keeps the engine away from registries.
	SkipImages bool
	// AllImages has those of the installed version looked up too, and every image of the later upgrades.
	AllImages bool
	// Unbuilt says that bundles with no image are going to be put in one.
	Unbuilt bool
	// ClusterUpgrade asks about the cluster as it will be after one.
	ClusterUpgrade *facts.ClusterUpgrade

	// storedHolds reads the namespace's holds once for all passes, so that a pass that runs out of time does not lose them.
	storedHolds func() ([]facts.Hold, error)
}

// Report is one judgement.
type Report struct {
	Findings []checks.Finding
	// Bundle is the CSV that OLM will pick, or has installed, if that is known.
	Bundle string
	Facts  *facts.Snapshot
	// Skipped lists what was left unchecked on purpose.
	Skipped []string

	// cutShort says that a deadline ended some of the gathering.
	cutShort bool
	// hurried says that a catalog was left unread for being slow.
	hurried bool
}

// WithoutExempt returns the findings but for those about the bundles of exempt packages. An InstallPlan can hold several packages.
func (r Report) WithoutExempt(p *policy.Policy) []checks.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f checks.Finding) bool {
		return slices.ContainsFunc(r.Facts.Bundles, func(b facts.Bundle) bool { return b.Name == f.Bundle && p.Exempts("", "", b.Package) })
	})
}

// Engine holds the caches of facts. It is safe for concurrent use.
type Engine struct {
	options    Options
	work       *memo.Group
	global     *cluster.GlobalNamespace
	installers *cluster.Installers
	discovery  *cluster.Discovery
	crds       *cluster.CRDs
	nodes      *cluster.Nodes
	objects    *cluster.Objects
	accounts   *cluster.Accounts
	packages   *cluster.Packages
	resolver   *resolver.Resolver
	images     *images.Inspector
	history    *catalogHistory
	waits      *waits
	installed  *cluster.InstalledCSVs
	resources  *resources.Validator

	// forks is what a forked Engine shares with the others, and does not close.
	forks *Family

	// Tests put faults in through these.
	catalogs   catalogStore
	beginPulls func(context.Context, images.Env) imageSession
	now        func() time.Time
}

type catalogStore interface {
	Index(context.Context, catalog.Source, catalog.Freshness) (*catalog.Index, error)
	Bundle(context.Context, catalog.Source, facts.Pick) (*catalog.Listing, error)
	Warm(catalog.Source)
	Forget(types.NamespacedName)
	OnChange(func(types.NamespacedName))
	Close()
}

type imageSession interface {
	Inspect(ctx context.Context, namespace string, source *operators.CatalogSource, b *facts.Bundle, inline []string)
	CheckCatalogImage(context.Context, *operators.CatalogSource) facts.Image
	CatalogDialer(*operators.CatalogSource) (route string, dial func(context.Context, string) (net.Conn, error))
}

// New returns an Engine, which the caller must close.
func New(options Options) *Engine {
	work := memo.NewGroup(options.Log)
	inspector := images.New(images.Options{Live: options.Live, Log: options.Log, Workstation: options.Workstation, Pod: options.Pod, Probing: options.Probe != nil})
	return &Engine{
		work:       work,
		options:    options,
		global:     cluster.NewGlobalNamespace(options.CatalogNamespace, options.Live, work),
		installers: cluster.NewInstallers(options.Live, work),
		discovery:  cluster.NewDiscovery(options.Discovery, work),
		crds:       cluster.NewCRDs(options.Live, work),
		nodes:      cluster.NewNodes(work),
		objects:    cluster.NewObjects(options.Cached, options.Live, work),
		accounts:   cluster.NewAccounts(options.Live, work),
		packages:   cluster.NewPackages(options.Live, work),
		resolver:   resolver.New(),
		images:     inspector,
		history:    newCatalogHistory(),
		waits:      &waits{byCatalog: map[types.NamespacedName]*sharedWait{}},
		installed:  cluster.NewInstalledCSVs(options.Live, work),
		resources:  resources.NewValidator(options.Live, work),
		catalogs:   catalog.NewStore(options.Log),
		beginPulls: func(ctx context.Context, env images.Env) imageSession { return inspector.Begin(ctx, env) },
		now:        time.Now,
	}
}

// Close ends the work that goes on in the background.
func (e *Engine) Close() {
	e.work.Close()
	e.images.Close()
	if e.forks == nil {
		e.catalogs.Close()
		e.resolver.Close()
	}
}

// GlobalNamespace returns the namespace whose catalogs every other can see.
func (e *Engine) GlobalNamespace(ctx context.Context) (string, error) {
	return e.global.Get(ctx, time.Time{})
}

// OnNewContent has changed called when a catalog turns out to serve other content than before.
func (e *Engine) OnNewContent(changed func(catalog types.NamespacedName)) {
	e.catalogs.OnChange(changed)
}

// Images returns a session that pulls as the cluster's nodes would.
func (e *Engine) Images(ctx context.Context, p *policy.Policy) *images.Session {
	return e.images.Begin(ctx, e.pullEnv(ctx, Reads{Reader: e.options.Cached}, p))
}

func (e *Engine) pullEnv(ctx context.Context, reads Reads, p *policy.Policy) images.Env {
	// While the namespace is unknown, no catalog is trusted as a global one.
	global, _ := e.GlobalNamespace(ctx)
	installer := func(ctx context.Context) (facts.Installer, error) { return e.installer(ctx, p, time.Time{}) }
	return images.Env{Installer: installer, Reader: reads.Reader, Policy: p.Spec(), GlobalNamespace: global, Since: reads.Since, TrustedHosts: e.history.hostsIn(global)}
}
