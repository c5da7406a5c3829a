package olmv0

import (
	"context"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
)

// Subscription plans what OLM's resolver would do next. sub has a spec, and the live status if the object exists.
func (i *Installer) Subscription(sub *operators.Subscription) engine.Planner {
	var holds rememberedHolds
	return func(ctx context.Context, shared *engine.Gathering) engine.Planned {
		g := i.extend(shared)
		stored := g.gatherNamespace(ctx, sub)
		configChanged, plan := stored != nil && !equality.Semantic.DeepEqual(stored.Spec.Config, sub.Spec.Config), g.resolve(ctx)
		if stored != nil && facts.TargetOf(stored) == facts.TargetOf(sub) {
			plan = g.followOLM(ctx, plan, stored.Annotations[v1alpha1.HeldAnnotation])
		}
		planned := g.complete(ctx, plan, &holds)
		if planned.Steps.State == facts.Present {
			planned.Installed = g.Snapshot.Subscription.Status.InstalledCSV
		}
		planned.Finish = func(ctx context.Context) {
			g.gatherRollouts(ctx, configChanged)
			g.finishBundles(ctx)
			g.gatherReconfigured(ctx, configChanged)
			g.gatherRunningImages(ctx)
		}
		return planned
	}
}

// gatherNamespace reads all that OLM resolves a Subscription against. It returns the stored Subscription, if there is one.
func (g *gathering) gatherNamespace(ctx context.Context, sub *operators.Subscription) *operators.Subscription {
	s, namespace := g.Snapshot, sub.Namespace
	s.Subscription = sub
	g.gatherGroup(ctx, namespace)
	g.gatherOperators(ctx, namespace)
	stored := g.separateFromNeighbours()
	g.gatherOrphans(ctx)
	down, err := cluster.DownAPIServices(ctx, g.Reads.Reader)
	s.DownAPIServices = engine.ToFact(g, "aggregated APIs", down, err)
	g.gatherCatalogs(ctx, namespace, s.Source())
	g.gatherListing(ctx)
	if g.Request.Offline {
		if err := g.assumeInstalled(ctx); err != nil {
			s.CSVs = facts.Fact[[]operators.ClusterServiceVersion]{Gap: facts.Failed(err.Error())}
		}
	}
	g.gatherRunning()
	g.gatherInstallPlan(ctx)
	return stored
}

// separateFromNeighbours takes the subject out of the namespace's Subscriptions, and returns it as it is stored, if it is.
func (g *gathering) separateFromNeighbours() *operators.Subscription {
	s := g.Snapshot
	at := slices.IndexFunc(s.OtherSubscriptions.Value, func(stored operators.Subscription) bool { return stored.Name == s.Subscription.Name })
	if at < 0 {
		return nil
	}
	stored := s.OtherSubscriptions.Value[at]
	// The API server reviews a patch against its own cached copy first, whose status may not name the CSV yet.
	if g.Reads.Confirming() && stored.UID != "" && stored.UID == s.Subscription.UID {
		current := *s.Subscription
		current.Status = stored.Status
		s.Subscription = &current
	}
	s.OtherSubscriptions.Value = slices.Delete(s.OtherSubscriptions.Value, at, at+1)
	return &stored
}

func (g *gathering) gatherInstallPlan(ctx context.Context) {
	s := g.Snapshot
	status := &s.Subscription.Status
	if status.InstallPlanRef == nil || (len(s.RunningBundles) > 0 && status.CurrentCSV == status.InstalledCSV) {
		s.InstallPlan.Gap = facts.NotNeeded()
		return
	}
	plan := &operators.InstallPlan{}
	s.InstallPlan = engine.LookUp(g, "InstallPlans", plan, g.Reads.Get(ctx, types.NamespacedName{Namespace: s.Subscription.Namespace, Name: status.InstallPlanRef.Name}, plan))
}

func (g *gathering) gatherOrphans(ctx context.Context) {
	s := g.Snapshot
	s.Orphans = facts.Known[[]string](nil)
	for _, candidate := range append(slices.Clip(s.OtherSubscriptions.Value), *s.Subscription) {
		plan, generated := candidate.Annotations[facts.GeneratedByAnnotation]
		if !generated || candidate.Status.InstallPlanRef != nil || candidate.Status.Install != nil {
			continue
		}
		found := facts.ProvenAbsent[struct{}]()
		if plan != "" {
			found = engine.LookUp(g, "InstallPlans", struct{}{}, g.Reads.Get(ctx, types.NamespacedName{Namespace: candidate.Namespace, Name: plan}, &operators.InstallPlan{}))
		}
		switch found.State {
		case facts.Absent:
			s.Orphans.Value = append(s.Orphans.Value, candidate.Name)
		case facts.Unknown:
			s.Orphans.State, s.Orphans.Gap = facts.Unknown, found.Gap
		}
	}
}
