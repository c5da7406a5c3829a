package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/rights"
	"github.com/subgate/subgate/internal/workload"
)

// maxLookups bounds the requests that one bundle can cause.
const maxLookups = 128

// gatherLookups looks for what the bundle's pods need and the plan does not bring, and for the objects in the plan's way.
func (g *gathering) gatherLookups(ctx context.Context, b *facts.Bundle) {
	content, known := b.Content.Get()
	if !known || content.CSV == nil {
		return
	}
	wanted := podObjects(g.snapshot, b)
	if g.snapshot.GroupAccount.State == facts.Present {
		wanted.Insert(rights.Accounts(content.CSV)...)
	}
	for _, binding := range content.Bindings {
		wanted.Insert(binding.ObjectName)
	}
	for _, api := range content.CSV.Spec.APIServiceDefinitions.Owned {
		wanted.Insert(facts.ObjectName{Kind: "APIService", Name: api.GetName()})
	}
	g.addLookups(ctx, b, wanted)

	// A Deployment that OLM made with an earlier spec.config may be stuck on something else.
	earlier := sets.New[facts.ObjectName]()
	for _, lookup := range b.Lookups {
		if existing := lookup.Found.Value; existing.Pod != nil && !existing.Available && facts.FindCSV(g.snapshot.CSVs.Value, b.Name) != nil {
			earlier.Insert(neededBy(g.snapshot, existing.Pod)...)
		}
	}
	g.addLookups(ctx, b, earlier.Difference(wanted))
}

// podObjects names the bundle's Deployments, and what their pods need from elsewhere.
func podObjects(s *facts.Snapshot, b *facts.Bundle) sets.Set[facts.ObjectName] {
	names := sets.New[facts.ObjectName]()
	for i := range b.Workloads {
		w := &b.Workloads[i]
		names.Insert(facts.ObjectName{Kind: "Deployment", Name: w.Name})
		if !w.ScaledDown() {
			names.Insert(neededBy(s, w.Pod())...)
		}
	}
	return names
}

// neededBy returns what a pod refers to and the plan does not bring.
func neededBy(s *facts.Snapshot, pod *corev1.PodSpec) (names []facts.ObjectName) {
	for _, reference := range workload.References(pod) {
		if !workload.Provided(s, reference.ObjectName) {
			names = append(names, reference.ObjectName)
		}
	}
	return names
}

func (g *gathering) addLookups(ctx context.Context, b *facts.Bundle, wanted sets.Set[facts.ObjectName]) {
	names := slices.SortedFunc(maps.Keys(wanted), func(a, b facts.ObjectName) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	if room := maxLookups - len(b.Lookups); len(names) > room {
		names = names[:room]
		b.Omissions = append(b.Omissions, fmt.Sprintf("bundle %s names more objects than the limit of %d, so the rest were not checked", b.Name, maxLookups))
	}
	found := make([]facts.Lookup, len(names))
	g.each(len(names), func(i int) {
		existing, err := g.objects.Get(ctx, g.snapshot.Namespace, names[i], g.reads.Since)
		found[i] = facts.Lookup{ObjectName: names[i], Found: lookUp(g, "objects that pods refer to, and leftovers of earlier installs", existing, err)}
	})
	b.Lookups = append(b.Lookups, found...)
}
