package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/blang/semver/v4"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalog"
	"github.com/subgate/subgate/internal/olm/resolver"
)

// runningBundle stands for an installed operator, whose CSV is all the manifests that still matter.
func runningBundle(csv *operators.ClusterServiceVersion) facts.Bundle {
	return facts.Bundle{Step: facts.Step{Pick: facts.Pick{Name: csv.Name, Reason: facts.Running}}, Content: facts.Known(&facts.Content{CSV: csv})}
}

func (g *gathering) gatherRunning() {
	s := g.snapshot
	if csv := facts.FindCSV(s.CSVs.Value, s.Subscription.Status.InstalledCSV); csv != nil && csv.Status.Phase == operators.CSVPhaseSucceeded && len(s.RunningBundles) == 0 {
		s.RunningBundles = []facts.Bundle{runningBundle(csv)}
	}
	if s.ClusterUpgrade != nil && len(s.RunningBundles) > 0 {
		s.RunningBundles[0].MaxOpenShift = resolver.MaxOpenShift(s.RunningBundles[0].CSV())
	}
}

// gatherRunningImages goes by the catalog's bundle. No check reads these images, since the nodes hold them.
func (g *gathering) gatherRunningImages(ctx context.Context) {
	s := g.snapshot
	if !g.request.AllImages || s.Subscription == nil || len(s.RunningBundles) == 0 {
		return
	}
	running := &s.RunningBundles[0]
	if index := g.indexFor(s.Subscription); index != nil {
		if hop, listed := resolver.Find(index, s.Subscription.Spec.Package, s.Subscription.Spec.Channel, running.Name); listed {
			b := facts.Bundle{Step: facts.Step{Pick: hop.Pick, Config: s.Subscription.Spec.Config}}
			b.Reason = facts.Subscribed
			g.inspect(ctx, &b)
			b.Reason, s.InstalledBundle = facts.Running, &b
		}
	}
}

// indexFor returns the catalog from which a Subscription gets its package, or nil.
func (g *gathering) indexFor(sub *operators.Subscription) *catalog.Index {
	if source := facts.SourceOf(sub); source != (types.NamespacedName{}) {
		return g.served[source].index
	}
	for i := range g.snapshot.Catalogs.Value {
		if index := g.served[g.snapshot.Catalogs.Value[i].Key()].index; index != nil && len(index.Entries(sub.Spec.Package)) > 0 {
			return index
		}
	}
	return nil
}

// assumeInstalled makes up the CSVs of Subscriptions that were exported without them.
func (g *gathering) assumeInstalled(ctx context.Context) error {
	s := g.snapshot
	for _, sub := range append(slices.Clip(s.Neighbours.Value), *s.Subscription) {
		name, index := sub.Status.InstalledCSV, g.indexFor(&sub)
		if name == "" || index == nil || facts.FindCSV(s.CSVs.Value, name) != nil {
			continue
		}
		csv, listed, err := resolver.AsInstalled(index, sub.Spec.Package, name)
		if err != nil {
			return err
		}
		if sub.Name == s.Subscription.Name {
			running := runningBundle(csv)
			hop, _ := resolver.Find(index, sub.Spec.Package, "", name)
			if !listed {
				running.Omissions = []string{fmt.Sprintf("could not check what %s supports: the catalog no longer has it, so export its ClusterServiceVersion too", name)}
			} else if listing, err := g.catalogs.Bundle(ctx, g.served[index.Key()].source, hop.Pick); err == nil && listing.CSV != nil {
				csv.Spec.NativeAPIs, csv.Spec.InstallModes = listing.CSV.Spec.NativeAPIs, listing.CSV.Spec.InstallModes
			}
			s.RunningBundles = []facts.Bundle{running}
		}
		s.CSVs.Value = append(s.CSVs.Value, *csv)
	}
	return nil
}

// pathAfter follows the channel on from the last step, or from the installed version.
// A first install with no starting CSV has no path: OLM takes the head, or has found that it cannot.
func (g *gathering) pathAfter(steps []facts.Step) facts.Path {
	s := g.snapshot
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
	if g.snapshot.ClusterUpgrade == nil || index == nil {
		return ""
	}
	hop, _ := resolver.Find(index, pick.Package, pick.Channel, pick.Name)
	return hop.MaxOpenShift
}
