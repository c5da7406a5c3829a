package olmv1

import (
	"context"
	"slices"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images"
	"github.com/subgate/subgate/internal/olm/catalogd"
)

// Catalog plans for a ClusterCatalog that is about to come, change or go. It installs nothing.
// A new image's content is known only once catalogd serves it, and the follow-up controller judges the extensions then.
func (i *Installer) Catalog(changed *extensions.ClusterCatalog) engine.Planner {
	return func(ctx context.Context, shared *engine.Gathering) engine.Planned {
		g := i.extend(ctx, shared)
		change := &facts.NewCatalog{ClusterCatalog: facts.ClusterCatalog{ClusterCatalog: changed}}
		g.Snapshot.NewCatalog = change
		all, err := cluster.Extensions(ctx, g.Reads)
		for i := range all {
			if !g.Request.Deleted && changed.Available() && all[i].Spec.Source.Catalog.Selects(changed) {
				change.Selecting = append(change.Selecting, all[i].Name)
			}
		}
		g.gatherCatalogs(ctx, &extensions.Filter{})
		stored := g.Snapshot.ClusterCatalog(changed.Name)
		change.KeepsContent = stored != nil && stored.Serving()
		change.Broken = engine.ToFact(g, "extensions", g.brokenBy(changed, all), err)
		if catalogs := g.Snapshot.ClusterCatalogs; catalogs.Unreadable() {
			change.Broken = facts.Fact[[]facts.BrokenExtension]{Gap: catalogs.Gap}
		}
		for _, c := range g.Snapshot.ClusterCatalogs.Value {
			if c.Offers.Unreadable() && len(all) > 0 && change.KeepsContent {
				change.Broken = facts.Fact[[]facts.BrokenExtension]{Gap: c.Offers.Gap}
			}
		}
		if !g.Request.Deleted && changed.Available() && (stored == nil || stored.Spec.Source.Image.Ref != changed.Spec.Source.Image.Ref) {
			change.Image = g.checkNewImage(ctx, changed)
		}
		return engine.Planned{Plan: facts.Plan{Steps: facts.Known[[]facts.Step](nil)}}
	}
}

// checkNewImage trusts only a registry that a stored catalog names, since anyone who can post a review can name any.
func (g *gathering) checkNewImage(ctx context.Context, changed *extensions.ClusterCatalog) facts.Image {
	var origin facts.Origin
	if slices.ContainsFunc(g.Snapshot.ClusterCatalogs.Value, func(c facts.ClusterCatalog) bool {
		return images.SameRegistry(c.Spec.Source.Image.Ref, changed.Spec.Source.Image.Ref)
	}) {
		origin.Trust = facts.AsGlobal
	}
	return g.checkImage(ctx, origin, changed)
}

// brokenBy resolves each extension with the catalogs as they are, and as they will be.
func (g *gathering) brokenBy(changed *extensions.ClusterCatalog, all []extensions.ClusterExtension) (broken []facts.BrokenExtension) {
	for i := range all {
		e := &all[i]
		filter := &e.Spec.Source.Catalog
		var before, after []catalogd.Catalog
		for _, c := range g.selected {
			stored := g.Snapshot.ClusterCatalog(c.Name)
			if filter.Selects(stored) {
				before = append(before, c)
			}
			if c.Name == changed.Name {
				stored, c.Priority = changed, changed.Spec.Priority
			}
			if filter.Selects(stored) && stored.Available() && (stored != changed || !g.Request.Deleted) {
				after = append(after, c)
			}
		}
		_, old := catalogd.Resolve(before, filter, e.Installed())
		if _, miss := catalogd.Resolve(after, filter, e.Installed()); old == nil && miss != nil && e.DeletionTimestamp == nil {
			broken = append(broken, facts.BrokenExtension{Name: e.Name, Miss: *miss})
		}
	}
	return broken
}
