// Package engine takes a judgement from a plan to its findings: it gathers the facts about the plan's bundles, runs the checks,
// and confirms what could be denied. What a subject's plan is, it leaves to that subject's Planner.
package engine

import (
	"context"
	"net"
	"time"

	"github.com/go-logr/logr"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/bundle/validity"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images"
	"github.com/subgate/subgate/internal/memo"
)

// Options says how an Engine reaches the cluster.
type Options struct {
	// Cached may lag; Live confirms whatever could lead to a denial.
	// What either fails with cluster.ErrOffline is listed as skipped, not reported as incomplete.
	Cached, Live client.Reader
	// Discovery is nil without a cluster.
	Discovery discovery.DiscoveryInterface
	// Reviewer creates OpenShift's reviews of pods, which store nothing. It is nil without a cluster.
	Reviewer client.Writer
	// Workstation says that the engine runs as its user, on their own machine.
	Workstation bool
	// Pod, if set, guards the connections of a command line that runs inside a cluster.
	Pod *images.Pod
	// Probe, if set, has a node pull an image.
	Probe func(context.Context, *facts.ImageProbe, facts.ProbeTerms) facts.Fact[facts.ImageStatus]
	// ProbeAlways has a node asked about every image that the gate could not pull, and not only before a denial over a 404.
	ProbeAlways bool
	Log         logr.Logger
}

// Engine holds the caches of the facts that every installer needs. It is safe for concurrent use.
type Engine struct {
	Options
	Work      *memo.Group
	APIs      *cluster.Discovery
	Objects   *cluster.Objects
	crds      *cluster.CRDs
	openShift *cluster.OpenShift
	validity  *validity.Checker
	images    *images.Inspector

	// BeginPulls and Now are fields so that tests can put faults in.
	BeginPulls func(context.Context, images.Env) Pulls
	Now        func() time.Time
}

// Pulls is the part of an images.Session that a judgement uses.
type Pulls interface {
	Inspect(ctx context.Context, subscriber facts.Origin, b *facts.Bundle)
	CheckCatalogImage(ctx context.Context, origin facts.Origin, reference string) facts.Image
	CatalogImage(ctx context.Context, origin facts.Origin, reference string) (v1.Image, facts.Image, error)
	Dialer(origin facts.Origin, address string) (route string, dial func(context.Context, string) (net.Conn, error))
}

// New returns an Engine, which the caller must close. If there is a parent, which must outlive it, the two share discovery and registries' answers.
func New(options Options, parent *Engine) *Engine {
	work := memo.NewGroup(options.Log)
	inspector := images.New(images.Options{Live: options.Live, Log: options.Log, Workstation: options.Workstation, Pod: options.Pod, Probing: options.Probe != nil})
	e := &Engine{
		Options: options, Work: work, images: inspector, Now: time.Now,
		APIs:       cluster.NewDiscovery(options.Discovery, work),
		Objects:    cluster.NewObjects(options.Cached, options.Live, work),
		crds:       cluster.NewCRDs(options.Live, work),
		openShift:  cluster.NewOpenShift(options.Live, options.Reviewer, work),
		validity:   validity.NewChecker(work),
		BeginPulls: func(ctx context.Context, env images.Env) Pulls { return inspector.Begin(ctx, env) },
	}
	if parent != nil {
		e.APIs, e.validity = parent.APIs, parent.validity
		inspector.ShareAnswersOf(parent.images)
	}
	return e
}

// Close ends the work that goes on in the background.
func (e *Engine) Close() {
	e.Work.Close()
	e.images.Close()
}
