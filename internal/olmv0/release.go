package olmv0

import (
	"context"
	"slices"
	"time"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
	"github.com/subgate/subgate/pkg/policy"
)

// release returns the OLM that was found, with what the policy says of it. A policy that gives the version stands without a cluster.
func (i *Installer) release(ctx context.Context, p *policy.Policy, since time.Time) (facts.Release, error) {
	found, err := i.releases.Get(ctx, since)
	if p.Spec().OLM.Version != "" {
		err = nil
	}
	return found.Overridden(p.Spec().OLM), err
}

// gatherRelease finds out which OLM this is. It is called only when a finding depends on that, since a failure is reported.
func (g *gathering) gatherRelease(ctx context.Context) {
	if s := g.Snapshot; s.Release.Kind == facts.GapNotNeeded {
		release, err := g.release(ctx, g.Request.Policy, g.Reads.Since)
		s.Release = engine.ToFact(g, "what depends on OLM's version", release, err)
	}
}

func dependsOnRelease(s *facts.Snapshot) bool {
	return slices.ContainsFunc(slices.Concat(s.Bundles, s.NeighbourBundles, s.LaterBundles), func(b facts.Bundle) bool {
		content, known := b.Content.Get()
		serves := func(w facts.Workload) bool { return workload.CertificateSecret(b.CSV(), w.Name) != "" }
		return workload.UnpacksUnderRestriction(s, &b) || (s.GroupAccount.State == facts.Present && slices.ContainsFunc(b.Workloads, serves)) ||
			slices.ContainsFunc(b.Resources, func(r facts.Resources) bool { return r.Fail() && (r.Converted || !r.AlwaysValidated()) }) ||
			(known && slices.ContainsFunc(content.Objects, func(o facts.Object) bool { _, late := facts.LateKinds[o.Kind]; return late }))
	})
}

// applyConfig takes out of a step's config what this OLM is known to ignore.
func (g *gathering) applyConfig(ctx context.Context, step *facts.Step) {
	if step.Config == nil || len(step.Config.EnvFrom) == 0 {
		return
	}
	g.gatherRelease(ctx)
	applies, known := g.Snapshot.Release.Value.Does(facts.AppliesEnvFrom)
	step.EnvFromInDoubt = !known
	if known && !applies {
		step.Config = step.Config.DeepCopy()
		step.Config.EnvFrom = nil
	}
}
