package olmv1

import (
	"context"
	"slices"
	"sync"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/olm/catalogd"
	"github.com/subgate/subgate/internal/workload"
	"github.com/subgate/subgate/pkg/checks"
)

// Extension plans what OLM v1 would apply next. e has the live status if the object exists.
func (i *Installer) Extension(e *extensions.ClusterExtension) engine.Planner {
	return func(ctx context.Context, shared *engine.Gathering) engine.Planned {
		g, s := i.extend(ctx, shared), shared.Snapshot
		s.Extension = e
		for _, gap := range []*facts.Gap{&s.Manager.Gap, &s.InstallNamespace.Gap, &s.InstallerAccount.Gap, &s.InstallerRights.Gap, &s.Owners.Gap, &s.CRDChanges.Gap, &s.Rollouts.Gap} {
			*gap = facts.NotNeeded()
		}
		reconfigured := g.compareWithStored(ctx)
		g.gatherRunning(ctx)
		planned := engine.Planned{Plan: g.resolve(ctx, reconfigured), Installed: s.Extension.Installed().Name, Finish: g.finish, Await: g.awaitCatalogs}
		// An operator at rest costs no request.
		if len(planned.Steps.Value) > 0 || planned.Installed == "" || extensions.Failure(s.Extension.Status.Conditions, 0) != nil {
			g.gatherAccount(ctx)
		}
		return planned
	}
}

// compareWithStored reports whether the extension has another config than the stored one. It also takes the newest status, where a denial may rest on that.
func (g *gathering) compareWithStored(ctx context.Context) (reconfigured bool) {
	s := g.Snapshot
	var stored extensions.ClusterExtension
	if s.Extension.UID == "" || g.Reads.Get(ctx, client.ObjectKeyFromObject(s.Extension), &stored) != nil || stored.UID != s.Extension.UID {
		return false
	}
	if g.Reads.Confirming() {
		current := *s.Extension
		current.Status = stored.Status
		s.Extension = &current
	}
	return !equality.Semantic.DeepEqual(ConfigOf(&stored), ConfigOf(s.Extension))
}

// ConfigOf returns what an extension sets of its operator, apart from which bundle it is.
func ConfigOf(e *extensions.ClusterExtension) any {
	settings, err := e.Settings()
	return []any{settings, err == nil, e.Annotations[extensions.WatchAnnotation]}
}

// resolve picks the next bundle. The installed one is a step too while its config changes or its pods have not settled, so that the checks say what is in their way.
func (g *gathering) resolve(ctx context.Context, reconfigured bool) (plan facts.Plan) {
	s := g.Snapshot
	filter, installed := &s.Extension.Spec.Source.Catalog, s.Extension.Installed()
	if !g.gatherCatalogs(ctx, filter) {
		plan.Steps.Gap = facts.CatalogUnread()
		return plan
	}
	for _, c := range s.ClusterCatalogs.Value {
		if c.Selected && !c.Standalone && !c.Seen() {
			plan.Doubts.RollingCatalogs = append(plan.Doubts.RollingCatalogs, types.NamespacedName{Name: c.Name})
		}
	}
	g.gatherInstalledBundle(ctx)
	next, miss := catalogd.Resolve(g.selected, filter, installed)
	switch {
	case miss != nil:
		g.needManager(ctx)
		if miss.Cause == facts.MissedCatalog || miss.Cause == facts.MissedPackage {
			g.lookElsewhere(ctx, filter.PackageName)
		}
		s.Miss, plan.Steps.Gap = miss, facts.BlockedBy("OLM v1 finds no single bundle", append(codes.With(codes.Refusal), string(checks.CatalogNotFound))...)
		return plan
	case s.Subject.Namespace == "":
		plan.Steps.Gap = facts.Failed("it names no namespace, so that OLM v1 would choose one")
		return plan
	}
	hops := catalogd.Onward(g.selected, filter, next)
	plan.Path, plan.Steps = g.pathFrom(next, hops), facts.Known[[]facts.Step](nil)
	unsettled := slices.ContainsFunc(s.Rollouts.Value, func(r facts.Rollout) bool { return !r.Settled })
	if next.Name != installed.Name || reconfigured || unsettled {
		plan.Steps.Value = g.stepsOf(ctx, next, hops)
		plan.Steps.Value[0].Begun = next.Name == installed.Name && !reconfigured
		if !s.Manager.Value.Surely(facts.OrdersRebuilds) {
			plan.Doubts.OtherBuild = next.OtherBuild
		}
	}
	for i := range plan.Steps.Value {
		if step := &plan.Steps.Value[i]; installed.Name != "" && !step.Begun {
			step.Replaces, step.Installed = installed.Name, s.RunningBundles[0].CSV()
		}
	}
	return plan
}

// stepsOf returns the next bundle and, if OLM v1 only passes through that, the one whose pods stay.
func (g *gathering) stepsOf(ctx context.Context, next catalogd.Choice, hops []catalogd.Choice) []facts.Step {
	steps := []facts.Step{g.stepOf(ctx, next, len(hops) > 0)}
	if steps[0].Passing {
		steps = append(steps, g.stepOf(ctx, hops[len(hops)-1], false))
	}
	return steps
}

func (g *gathering) pathFrom(next catalogd.Choice, hops []catalogd.Choice) facts.Path {
	filter := &g.Snapshot.Extension.Spec.Source.Catalog
	path, last := facts.Path{From: next.Name, Version: next.Version}, next
	for _, hop := range hops {
		pick := hop.Pick(filter)
		pick.Replaces, last = last.Name, hop
		path.Hops = append(path.Hops, facts.Hop{Pick: pick, Version: hop.Version, MaxOpenShift: hop.MaxOpenShift()})
	}
	if head, miss := catalogd.Resolve(g.selected, filter, extensions.Bundle{}); miss == nil && head.Above(last) {
		path.Head = head.Name
	}
	return path
}

// stepOf says where a bundle's manifests come from, and how OLM v1 makes pods of them.
// It waits for no pod, so those of a bundle that it only passes through make no difference.
func (g *gathering) stepOf(ctx context.Context, choice catalogd.Choice, passing bool) facts.Step {
	s := g.Snapshot
	g.needManager(ctx)
	step := facts.Step{
		Pick: choice.Pick(&s.Extension.Spec.Source.Catalog), Render: workload.Build, Passing: passing && !g.Request.AllImages,
		PatchesAccounts: true, MakesPodsAccounts: s.Manager.Value.Surely(facts.MakesPodsAccounts),
		MaxOpenShift: choice.MaxOpenShift(), DefaultChannel: choice.DefaultChannel(),
	}
	step.Origin, step.Puller = g.OriginOf(s.ClusterCatalog(choice.Catalog.Name)), new(s.Manager.Value.Puller)
	if g.Request.AllImages {
		step.Listed = &operators.ClusterServiceVersion{Spec: operators.ClusterServiceVersionSpec{RelatedImages: choice.RelatedImages()}}
	}
	if settings, err := s.Extension.Settings(); err == nil && !s.Manager.Value.Lacks(facts.ConfiguresDeployments) {
		step.Config = settings.DeploymentConfig
	}
	return step
}

// gatherAccount looks for the extension's namespace, and for its account where OLM v1 uses one.
func (g *gathering) gatherAccount(ctx context.Context) {
	s, spec := g.Snapshot, &g.Snapshot.Extension.Spec
	g.needManager(ctx)
	if spec.Namespace == "" {
		return
	}
	s.InstallNamespace = engine.LookUp(g, "the extension's namespace", struct{}{}, g.Reads.Get(ctx, client.ObjectKey{Name: spec.Namespace}, &corev1.Namespace{}))
	if s.Manager.Value.UsesAccount {
		_, err := g.Objects.Get(ctx, spec.Namespace, facts.ObjectName{Kind: "ServiceAccount", Name: spec.ServiceAccount.Name}, g.Reads.Since)
		s.InstallerAccount = engine.LookUp(g, "the installer account", struct{}{}, err)
	}
}

// finish adds what only OLM v1's checks read about the next bundle.
func (g *gathering) finish(ctx context.Context) {
	s := g.Snapshot
	if len(s.Bundles) == 0 {
		return
	}
	for i := range s.Bundles {
		doubtIrregular(&s.Bundles[i])
	}
	b := &s.Bundles[0]
	if content, known := b.Content.Get(); known && content.CSV != nil && !b.Begun {
		g.gatherOwners(ctx, workload.Manifests(s, content))
		g.gatherCRDChanges(ctx, content)
		if s.InstallerAccount.State == facts.Present {
			held, err := g.accounts.Rights(ctx, types.NamespacedName{Namespace: s.Subject.Namespace, Name: s.Extension.Spec.ServiceAccount.Name}, g.Reads.Since)
			s.InstallerRights = engine.ToFact(g, "the rights of the installer account", held, err)
		}
	}
	g.gatherLaterBundles(ctx)
	pulls := sync.OnceValue(func() cluster.Pulls { return cluster.PullsOf(ctx, g.Live, client.InNamespace(s.Subject.Namespace)) })
	for b, image := range s.Images() {
		if image.NotFound() && image.Role == facts.OperatorImage {
			engine.WeighNotFound(b, image, pulls(), func() string { return g.InstalledContradicts(ctx, image, b.Installed) })
		}
	}
}

// gatherLaterBundles looks into the hops after the next one. Running out of time here leaves the rest of the judgement as it is.
func (g *gathering) gatherLaterBundles(ctx context.Context) {
	s := g.Snapshot
	s.LaterBundles = make([]facts.Bundle, g.HopsToInspect())
	ctx, cancel := context.WithTimeout(ctx, engine.TimeLeft(ctx, engine.ShareOfOptional))
	defer cancel()
	for i, hop := range s.Path.Hops[:len(s.LaterBundles)] {
		from := slices.DeleteFunc(slices.Clone(g.selected), func(c catalogd.Catalog) bool { return c.Name != hop.Catalog.Name })
		choice, _ := catalogd.Find(from, hop.Package, hop.Name)
		s.LaterBundles[i].Step = g.stepOf(ctx, choice, i < len(s.Path.Hops)-1)
	}
	g.EachBundle(func(b *facts.Bundle) {
		// Of a later upgrade only the images that would stall it are looked up.
		if !g.Request.AllImages {
			b.Reason = facts.Later
		}
		g.Inspect(ctx, b)
		b.Reason = facts.Later
		doubtIrregular(b)
	}, s.LaterBundles)
	for i, before := 0, &s.Bundles[0]; i < len(s.LaterBundles); i++ {
		if content, known := before.Content.Get(); known {
			s.LaterBundles[i].Installed = content.CSV
		}
		before = &s.LaterBundles[i]
	}
}

// doubtIrregular sets aside manifests of which OLM v1 reads more than the gate has.
func doubtIrregular(b *facts.Bundle) {
	if content, known := b.Content.Get(); known && content.Irregular {
		b.Content = facts.Fact[*facts.Content]{Gap: facts.Failed("one of its files does not hold exactly one object")}
	}
}
