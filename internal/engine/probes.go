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
func (g *gathering) askNodes(ctx context.Context) {
	if g.options.Probe == nil {
		return
	}
	s := g.snapshot
	terms := facts.ProbeTerms{Namespace: s.Namespace}
	if !g.request.NoDenial {
		terms.Since = cmp.Or(g.reads.Since, s.Now).Add(-probeLead)
	}
	var asks []func()
	for _, bundles := range [][]facts.Bundle{s.Bundles, s.NeighbourBundles, s.LaterBundles} {
		for i := range bundles {
			b, terms := &bundles[i], terms
			terms.MayStart = !g.request.DryRun && b.Reason != facts.Later
			for j := range b.Images {
				if image := &b.Images[j]; image.Probe != nil && !image.OnNode && !image.Unpacked {
					asks = append(asks, func() { g.askNode(ctx, b, image, terms) })
				}
			}
		}
	}
	g.each(len(asks), func(i int) { asks[i]() })
}

func (g *gathering) askNode(ctx context.Context, b *facts.Bundle, image *facts.Image, terms facts.ProbeTerms) {
	// Running out of time here spoils no other fact.
	ctx, cancel := context.WithTimeout(ctx, timeLeft(ctx, 0.9))
	defer cancel()
	answer := g.options.Probe(ctx, image.Probe, terms)
	if image.TakeAnswer(answer); image.Role == facts.BundleImage && image.Status == facts.ImagePullable && b.Content.Kind == facts.GapBlocked {
		b.Content.Gap = facts.Failed("only the nodes can pull its image")
	}
	if answer.Kind == facts.GapTimedOut && !g.reads.Live() {
		g.mu.Lock()
		defer g.mu.Unlock()
		// The second pass waits for the rest of the time.
		g.cutShort = true
	}
}
