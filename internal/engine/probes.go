package engine

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/subgate/subgate/internal/facts"
)

// A failed pull that a denial rests on is at most this much older than the request. The mutating webhook may have asked first.
const probeLead = 5 * time.Second

// imagesOf yields each image of the bundles, with its bundle.
func imagesOf(lists ...[]facts.Bundle) iter.Seq2[*facts.Bundle, *facts.Image] {
	return func(yield func(*facts.Bundle, *facts.Image) bool) {
		for _, bundles := range lists {
			for i := range bundles {
				for j := range bundles[i].Images {
					if !yield(&bundles[i], &bundles[i].Images[j]) {
						return
					}
				}
			}
		}
	}
}

// askNodes gives a node the last word on each image that OLM would stall on, and that the gate could not pull.
func (g *gathering) askNodes(ctx context.Context) {
	s := g.snapshot
	var asks []func()
	for b, image := range imagesOf(s.Bundles, s.NeighbourBundles, s.LaterBundles) {
		if !g.asksNodeAbout(image) {
			continue
		}
		terms := g.probeTerms()
		terms.MayStart = terms.MayStart && b.Reason != facts.Later
		// OLM asks again and again for a held plan, under the one lock for all plans. Meanwhile the stored hold stands in for the answer.
		if s.Subject.Kind == facts.InstallPlanSubject && slices.ContainsFunc(s.Holds.Value, func(hold facts.Hold) bool { return hold.Blames(b.Name, image.Reference) }) {
			terms.Since, terms.NoWait = time.Time{}, true
		}
		asks = append(asks, func() {
			g.askNode(ctx, image, terms)
			if image.Role == facts.BundleImage && image.Status == facts.ImagePullable && b.Content.Kind == facts.GapBlocked {
				b.Content.Gap = facts.Failed("only the nodes can pull its image")
			}
		})
	}
	g.each(len(asks), func(i int) { asks[i]() })
}

// asksNodeAbout reports whether a node's answer about the image is wanted. OpenShift publishes its nodes' mirrors, so there a 404 needs none.
func (g *gathering) asksNodeAbout(image *facts.Image) bool {
	if image.Probe == nil || image.OnNode || image.Unpacked {
		return false
	}
	return g.options.ProbeAlways || (image.NotFound() && !g.snapshot.OnOpenShift())
}

func (g *gathering) probeTerms() facts.ProbeTerms {
	terms := facts.ProbeTerms{Namespace: g.snapshot.Subject.Namespace, MayStart: !g.request.DryRun && (g.options.ProbeAlways || g.request.Enforcing)}
	if g.request.Freshness != Recent {
		terms.Since = cmp.Or(g.reads.Since, g.snapshot.Now).Add(-probeLead)
	}
	return terms
}

func (g *gathering) askNode(ctx context.Context, image *facts.Image, terms facts.ProbeTerms) {
	// Running out of time here spoils no other fact.
	ctx, cancel := context.WithTimeout(ctx, timeLeft(ctx, 0.9))
	defer cancel()
	answer := g.options.Probe(ctx, image.Probe, terms)
	// Where no probe can run, the 404 stands, unless the administrator has asked for a node's word on everything.
	if answer.Kind == facts.GapSkipped && !g.options.ProbeAlways {
		return
	}
	image.TakeAnswer(answer)
	if answer.Kind == facts.GapTimedOut && !g.reads.Live() {
		g.mu.Lock()
		defer g.mu.Unlock()
		// The second pass waits for the rest of the time.
		g.cutShort = true
	}
}
