package olmv0

import (
	"context"
	"slices"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
)

// outOfReach reports whether a catalog serves OLM, and has not answered the gate.
func (g *gathering) outOfReach(c *facts.Catalog) bool {
	return c != nil && c.Ready() && g.served[c.Key()].index == nil
}

// findUnpacked looks for a CSV in what OLM has unpacked from the catalogs that are out of reach. owner is its Subscription, if that is known already.
func (g *gathering) findUnpacked(ctx context.Context, csv string, owner *operators.Subscription) (facts.Pick, *operators.Subscription, bool) {
	s := g.Snapshot
	var searched []string
	for i := range s.Catalogs.Value {
		c := &s.Catalogs.Value[i]
		if !g.outOfReach(c) || slices.Contains(searched, c.Source.Namespace) {
			continue
		}
		searched = append(searched, c.Source.Namespace)
		pick, found := g.unpacked.Find(ctx, c.Source.Namespace, csv)
		if at := slices.IndexFunc(s.OtherSubscriptions.Value, func(sub operators.Subscription) bool { return sub.Spec.Package == pick.Package }); owner == nil && found && at >= 0 {
			owner = &s.OtherSubscriptions.Value[at]
		}
		// Another catalog may have a CSV of the same name, with other content.
		source := facts.SourceOf(owner)
		if found && g.outOfReach(s.Catalog(pick.Catalog)) && (source.Name == "" || source == pick.Catalog) {
			return pick, owner, true
		}
	}
	return facts.Pick{}, owner, false
}
