package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// maxLookups bounds the requests that one bundle can cause.
const maxLookups = 128

// gatherPodObjects looks for the bundle's Deployments, and for what their pods need and the plan does not bring.
func (g *Gathering) gatherPodObjects(ctx context.Context, install *facts.Install, b *facts.Bundle) {
	if content, known := b.Content.Get(); !known || content.CSV == nil {
		return
	}
	var wanted []facts.ObjectName
	for i := range b.Workloads {
		w := &b.Workloads[i]
		wanted = append(wanted, facts.ObjectName{Kind: "Deployment", Name: w.Name})
		if !w.ScaledDown() {
			wanted = append(wanted, neededBy(install, b, w)...)
		}
	}
	g.LookUpObjects(ctx, b, wanted)

	// A Deployment that was made with an earlier config may be stuck on something else.
	for _, lookup := range b.Lookups {
		if existing := lookup.Found.Value; existing.Pod != nil && !existing.Available && b.Begun {
			stuck := facts.Workload{Name: lookup.Name}
			stuck.Template.Spec = *existing.Pod
			g.LookUpObjects(ctx, b, neededBy(install, b, &stuck))
		}
	}
	for i := range b.Workloads {
		for _, claim := range workload.UnboundClaims(b, b.Workloads[i].Pod()) {
			g.LookUpObjects(ctx, b, []facts.ObjectName{{Kind: "StorageClass", Name: claim.StorageClass}})
		}
	}
}

// neededBy returns what a pod refers to and the plan does not bring.
func neededBy(s *facts.Install, b *facts.Bundle, w *facts.Workload) (names []facts.ObjectName) {
	for _, reference := range workload.References(w.Pod()) {
		if !workload.Provided(s, reference.ObjectName) && !workload.MadeByOperator(s, b, w, reference) {
			names = append(names, reference.ObjectName)
		}
	}
	return names
}

// LookUpObjects adds the objects of those names to the bundle's Lookups, unless they are there.
func (g *Gathering) LookUpObjects(ctx context.Context, b *facts.Bundle, wanted []facts.ObjectName) {
	unknown := sets.New(wanted...)
	for _, lookup := range b.Lookups {
		unknown.Delete(lookup.ObjectName)
	}
	names := slices.SortedFunc(maps.Keys(unknown), func(a, b facts.ObjectName) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	if room := maxLookups - len(b.Lookups); len(names) > room {
		names = names[:room]
		b.Omissions = append(b.Omissions, fmt.Sprintf("bundle %s names more objects than the limit of %d, so the rest were not checked", b.Name, maxLookups))
	}
	found := make([]facts.Lookup, len(names))
	g.Each(len(names), func(i int) {
		existing, err := g.Objects.Get(ctx, g.Snapshot.Subject.Namespace, names[i], g.Reads.Since)
		found[i] = facts.Lookup{ObjectName: names[i], Found: LookUp(g, "objects that pods refer to, and leftovers of earlier installs", existing, err)}
	})
	b.Lookups = append(b.Lookups, found...)
}
