package olmv0

import (
	"context"
	"slices"

	"github.com/blang/semver/v4"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/internal/olm/resolver"
)

// indexFor returns the catalog from which a Subscription gets its package, or nil.
func (g *gathering) indexFor(sub *operators.Subscription) *catalog.Index {
	if source := facts.SourceOf(sub); source != (types.NamespacedName{}) {
		return g.served[source].index
	}
	for i := range g.Snapshot.Catalogs.Value {
		if index := g.served[g.Snapshot.Catalogs.Value[i].Key()].index; index != nil && len(index.Entries(sub.Spec.Package)) > 0 {
			return index
		}
	}
	return nil
}

// pathAfter follows the channel on from the last step, or from the installed version.
// A first install with no starting CSV has no path: OLM takes the head, or has found that it cannot.
func (g *gathering) pathAfter(steps []facts.Step) facts.Path {
	s := g.Snapshot
	spec := s.Subscription.Spec
	if s.Subscription.Status.InstalledCSV == "" && spec.StartingCSV == "" {
		return facts.Path{}
	}
	for _, step := range slices.Backward(steps) {
		if index := g.served[step.Catalog].index; step.Reason == facts.Subscribed {
			hop, _ := resolver.Find(index, spec.Package, spec.Channel, step.Name)
			version, _ := semver.Parse(hop.Version)
			return resolver.Path(index, spec.Package, spec.Channel, step.Name, version)
		}
	}
	csv, index := facts.FindCSV(s.CSVs.Value, s.Subscription.Status.InstalledCSV), g.indexFor(s.Subscription)
	if csv == nil || index == nil {
		return facts.Path{}
	}
	return resolver.Path(index, spec.Package, spec.Channel, csv.Name, csv.Spec.Version.Version)
}

func (g *gathering) maxOpenShift(pick facts.Pick) string {
	index := g.served[pick.Catalog].index
	if g.Snapshot.ClusterUpgrade == nil || index == nil {
		return ""
	}
	hop, _ := resolver.Find(index, pick.Package, pick.Channel, pick.Name)
	return hop.MaxOpenShift
}

// gatherLaterBundles looks into the hops after the next one. Running out of time here leaves the rest of the judgement as it is.
func (g *gathering) gatherLaterBundles(ctx context.Context) {
	s := g.Snapshot
	if s.Bundles[0].Reason != facts.Subscribed || len(s.Path.Hops) == 0 {
		return
	}
	s.LaterBundles = make([]facts.Bundle, g.HopsToInspect())
	ctx, cancel := context.WithTimeout(ctx, engine.TimeLeft(ctx, engine.ShareOfOptional))
	defer cancel()
	g.Each(len(s.LaterBundles), func(i int) {
		hop := s.Path.Hops[i]
		hop.Reason = facts.Later
		s.LaterBundles[i] = facts.Bundle{Step: facts.Step{Pick: hop.Pick, Config: s.Bundles[0].Config, MaxOpenShift: hop.MaxOpenShift}}
		if g.Request.AllImages {
			// Of a later upgrade only the images that OLM waits for are looked up.
			s.LaterBundles[i].Reason = facts.Subscribed
		}
		g.inspect(ctx, &s.LaterBundles[i])
		s.LaterBundles[i].Reason = facts.Later
	})
	for i, before := 0, &s.Bundles[0]; i < len(s.LaterBundles); i, before = i+1, &s.LaterBundles[i] {
		if content, known := before.Content.Get(); known && before.Name == s.LaterBundles[i].Replaces {
			s.LaterBundles[i].Installed = content.CSV
		}
	}
}
