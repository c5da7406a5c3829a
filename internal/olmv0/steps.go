package olmv0

import (
	"context"
	"slices"
	"time"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/resolver"
	"github.com/subgate/subgate/internal/rights"
	"github.com/subgate/subgate/internal/workload"
)

// complete gives each step of a plan what the engine needs to read it, and returns the plan with OLM v0's own steps to follow.
func (g *gathering) complete(ctx context.Context, plan facts.Plan, holds *rememberedHolds) engine.Planned {
	steps := plan.Steps.Value
	g.gatherHolds(ctx, &plan, holds)
	for i := range steps {
		g.applyConfig(ctx, &steps[i])
		steps[i].MaxOpenShift = g.maxOpenShift(steps[i].Pick)
		if index := g.served[steps[i].Catalog].index; g.Workstation && index != nil {
			steps[i].DefaultChannel = resolver.DefaultChannel(index, steps[i].Package)
		}
	}
	g.Within(ctx, engine.ShareOfOptional, func(ctx context.Context) {
		g.Each(len(steps), func(i int) { g.locate(ctx, &steps[i]) })
	})
	return engine.Planned{Plan: plan, Hurried: g.hurried.Load(), Finish: g.finishBundles, Await: g.awaitCatalogs}
}

// rememberedHolds keeps a namespace's holds for all gatherings of a judgement, so that one that runs out of time does not lose them.
type rememberedHolds = facts.Fact[[]facts.Hold]

// gatherHolds reads the stored holds, but only where an upgrade may be at hand, so that a namespace at rest costs no request.
func (g *gathering) gatherHolds(ctx context.Context, plan *facts.Plan, holds *rememberedHolds) {
	s := g.Snapshot
	unresolved := !plan.Resolved() && s.Subscription.Status.InstalledCSV != ""
	upgrading := unresolved || len(plan.Unmatched) > 0 || slices.ContainsFunc(plan.Steps.Value, func(step facts.Step) bool { return step.Installed != nil })
	if !g.Request.Holding || g.Holds == nil || !upgrading {
		return
	}
	if holds.State != facts.Present {
		stored, err := g.Holds(ctx, s.Subject.Namespace)
		*holds = engine.ToFact(g, "held upgrades", stored, err)
	}
	s.Holds = *holds
}

// locate says where a step's manifests come from, and how OLM makes pods of them.
func (g *gathering) locate(ctx context.Context, step *facts.Step) {
	s, p := g.Snapshot, g.Request.Policy
	step.Render, step.Begun = workload.Build, facts.FindCSV(s.CSVs.Value, step.Name) != nil
	step.Origin = g.OriginOf(ctx, s.Catalog(step.Catalog).Source)
	installer := g.Installer
	step.FallbackAccount = func(ctx context.Context) (string, bool) {
		release, _ := installer.release(ctx, p, time.Time{})
		if ownAccount, known := release.Does(facts.UnpacksWithOwnAccount); !ownAccount {
			return "default", known
		}
		return "", true
	}
	if namespace, image := step.Catalog.Namespace, step.Image; !g.Request.AllImages && !g.Request.Offline && g.unpackJob(ctx, step).Value.Complete {
		step.Copy = func(ctx context.Context) (*facts.Content, error) {
			return installer.unpacked.Content(ctx, namespace, image)
		}
	}
	// A bundle that the gate did not find in a catalog has no channel.
	if step.Channel == "" || (step.Reason == facts.ForNeighbour && step.Image != "") {
		return
	}
	if listing, err := g.catalogs.Bundle(ctx, g.served[step.Catalog].source, step.Pick); err != nil {
		step.Unlisted = cluster.GapOf(err)
	} else {
		step.Listed, step.Inline = listing.CSV, listing.Objects
	}
}

// inspect reads a bundle that is no step of the plan.
func (g *gathering) inspect(ctx context.Context, b *facts.Bundle) {
	g.locate(ctx, &b.Step)
	g.Inspect(ctx, b)
	g.gatherUnpack(ctx, b)
}

// finishBundles adds what only OLM v0's checks read about the plan's bundles.
func (g *gathering) finishBundles(ctx context.Context) {
	s := g.Snapshot
	if len(s.Bundles) == 0 {
		return
	}
	g.EachBundle(func(b *facts.Bundle) { g.gatherUnpack(ctx, b) }, s.Bundles, s.NeighbourBundles)
	down, err := g.Objects.DownControllers(ctx, time.Time{})
	s.DownControllers = engine.ToFact(g, "whether OLM runs", down, err)
	g.gatherUnpackRules(ctx)
	g.gatherOtherGroups(ctx, s.Bundles)
	g.gatherCopies(ctx)
	g.gatherRights(ctx)
	for i := range s.Bundles {
		g.gatherLeftovers(ctx, &s.Bundles[i])
		g.gatherCondition(ctx, &s.Bundles[i])
		g.gatherResources(ctx, &s.Bundles[i])
	}
	g.gatherLaterBundles(ctx)
	if dependsOnRelease(s) {
		g.gatherRelease(ctx)
	}
	g.weighNotFound(ctx)
	// OLM asks again and again for a held plan, under the one lock for all plans. Meanwhile the stored hold stands in for a node's answer.
	for b, image := range s.Images() {
		image.Held = s.Subject.Kind == facts.InstallPlanSubject && slices.ContainsFunc(s.Holds.Value, func(hold facts.Hold) bool { return hold.Blames(b.Name, image.Reference) })
	}
}

// gatherLeftovers looks for the objects beside the Deployments that OLM would overwrite.
func (g *gathering) gatherLeftovers(ctx context.Context, b *facts.Bundle) {
	content, known := b.Content.Get()
	if !known || content.CSV == nil {
		return
	}
	var wanted []facts.ObjectName
	if g.Snapshot.GroupAccount.State == facts.Present {
		wanted = rights.Accounts(content.CSV)
	}
	for _, binding := range content.Bindings {
		wanted = append(wanted, binding.ObjectName)
	}
	for _, api := range content.CSV.Spec.APIServiceDefinitions.Owned {
		wanted = append(wanted, facts.ObjectName{Kind: "APIService", Name: api.GetName()})
	}
	g.LookUpObjects(ctx, b, wanted)
}
