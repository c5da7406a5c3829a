package olmv0

import (
	"context"
	"fmt"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/resolver"
)

// runningBundle stands for an installed operator, whose CSV is all the manifests that still matter.
func runningBundle(csv *operators.ClusterServiceVersion) facts.Bundle {
	return facts.Bundle{Step: facts.Step{Pick: facts.Pick{Name: csv.Name, Reason: facts.Running}}, Content: facts.Known(&facts.Content{CSV: csv})}
}

func (g *gathering) gatherRunning() {
	s := g.Snapshot
	if csv := facts.FindCSV(s.CSVs.Value, s.Subscription.Status.InstalledCSV); csv != nil && csv.Status.Phase == operators.CSVPhaseSucceeded && len(s.RunningBundles) == 0 {
		s.RunningBundles = []facts.Bundle{runningBundle(csv)}
	}
	if s.ClusterUpgrade != nil && len(s.RunningBundles) > 0 {
		s.RunningBundles[0].MaxOpenShift = resolver.MaxOpenShift(s.RunningBundles[0].CSV())
		if index, spec, csv := g.indexFor(s.Subscription), s.Subscription.Spec, s.RunningBundles[0].CSV(); index != nil {
			s.RunningBundles[0].Elsewhere = resolver.Elsewhere(index, spec.Package, spec.Channel, csv.Name, csv.Spec.Version.Version)
		}
	}
}

// gatherRunningImages lists the installed version's images, from the catalog's bundle. No check reads these images, since the nodes hold them.
func (g *gathering) gatherRunningImages(ctx context.Context) {
	s := g.Snapshot
	if !g.Request.AllImages || len(s.RunningBundles) == 0 {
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

// assumeInstalled makes up the CSVs of Subscriptions that were exported without them.
func (g *gathering) assumeInstalled(ctx context.Context) error {
	s := g.Snapshot
	for _, sub := range append(slices.Clip(s.OtherSubscriptions.Value), *s.Subscription) {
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
