package engine

import (
	"context"
	"time"

	"github.com/subgate/subgate/internal/facts"
)

// Planner works out what an installer will do about one subject. The engine calls it once for each gathering: up to four times a judgement,
// one after another, and again after each wait.
//
// A Planner reads the cluster through g.Reads, so that the gathering which confirms a denial sees nothing from a cache. It writes its installer's
// own facts into g.Snapshot, and sets g.Pulls if the plan has steps. It returns no error: a read that fails or times out becomes an unknown fact,
// by way of ToFact, and is then reported. It returns before ctx ends, changes nothing on the cluster, and never changes an object that it has read.
type Planner func(ctx context.Context, g *Gathering) Planned

// Planned is a Planner's answer.
type Planned struct {
	// Plan has its Steps present, even if there are none, or else a Refusal or a gap that says why not. Each step has its BundleSource and Render.
	facts.Plan
	// Installed names the subject's bundle while the plan has no step for it.
	Installed string
	// Hurried says that a catalog was left unread for being slow. If that one could matter, the engine asks again without Request.Hurried.
	Hurried bool
	// Finish, if set, adds the installer's own facts about the bundles, once the engine has read their manifests and images.
	Finish func(context.Context)
	// Await, if set, waits for a catalog that is about to serve, at most until then. It reports whether to judge again.
	Await func(ctx context.Context, report Report, until time.Time) bool
}
