package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/subgate/subgate/internal/facts"
)

// A failed pull that a denial rests on is at most this much older than the request. The mutating webhook may have asked first.
const probeLead = 5 * time.Second

// askNodes gives a node the last word on each image that OLM would stall on, and that the gate could not pull.
func (g *Gathering) askNodes(ctx context.Context) {
	s := g.Snapshot
	var asks []func()
	for b, image := range s.Images() {
		if !g.AsksNodeAbout(image) {
			continue
		}
		asks = append(asks, func() {
			g.AskNode(ctx, image, b.Reason != facts.Later)
			if image.Role == facts.BundleImage && image.Status == facts.ImagePullable && b.Content.Kind == facts.GapBlocked {
				b.Content.Gap = facts.Failed("only the nodes can pull its image")
			}
		})
	}
	g.Each(len(asks), func(i int) { asks[i]() })
}

// AsksNodeAbout reports whether a node's answer about the image is wanted. OpenShift publishes its nodes' mirrors, so there a 404 needs none.
func (g *Gathering) AsksNodeAbout(image *facts.Image) bool {
	if image.Probe == nil || image.OnNode || image.Unpacked {
		return false
	}
	return g.ProbeAlways || (image.NotFound() && !g.Snapshot.OnOpenShift())
}

// AskNode replaces the gate's view of an image with a node's. Without mayStart, only an answer that is at hand is used.
func (g *Gathering) AskNode(ctx context.Context, image *facts.Image, mayStart bool) {
	terms := facts.ProbeTerms{Namespace: g.Snapshot.Subject.Namespace, NoWait: image.Held}
	terms.MayStart = mayStart && !g.Request.DryRun && (g.ProbeAlways || g.Request.Enforcing)
	if g.Request.Freshness != Recent && !image.Held {
		terms.Since = cmp.Or(g.Reads.Since, g.Snapshot.Now).Add(-probeLead)
	}
	// Running out of time here spoils no other fact.
	ctx, cancel := context.WithTimeout(ctx, TimeLeft(ctx, ShareOfMain))
	defer cancel()
	answer := g.Probe(ctx, image.Probe, terms)
	// Where no probe can run, the 404 stands, unless the administrator has asked for a node's word on everything.
	if answer.Kind == facts.GapSkipped && !g.ProbeAlways {
		return
	}
	image.TakeAnswer(answer)
	if answer.Kind == facts.GapTimedOut && !g.Reads.Confirming() {
		// The gathering that confirms waits for the rest of the time.
		g.cutShort.Store(true)
	}
}
