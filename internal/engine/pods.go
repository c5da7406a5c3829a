package engine

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// SkippedNodes is what goes unchecked without a cluster's nodes.
const SkippedNodes = "nodes: image platforms and scheduling"

// gatherPods learns what decides whether the pods of the install's bundles are admitted, scheduled and started.
func (g *Gathering) gatherPods(ctx context.Context, install *facts.Install) {
	s := g.Snapshot
	nodes, err := g.images.Nodes.List(ctx, g.Cached, time.Time{})
	unplaced := func(w facts.Workload) bool {
		return workload.Placed(w.Pod()) && len(workload.MatchingNodes(nodes, w.Pod())) == 0
	}
	// There can be thousands of nodes, so they are read live only to confirm that none matches.
	if g.Reads.Confirming() && slices.ContainsFunc(install.Bundles, func(b facts.Bundle) bool { return slices.ContainsFunc(b.Workloads, unplaced) }) {
		nodes, err = g.images.Nodes.List(ctx, g.Reads.Reader, g.Reads.Since)
	}
	s.Nodes, s.PodRules = ToFact(g, SkippedNodes, nodes, err), g.PodRules(ctx, s.Subject.Namespace)
	for i := range install.Bundles {
		g.gatherPodObjects(ctx, install, &install.Bundles[i])
	}
}

// GatherReconfigured learns what the pod checks need about an installed operator with a config that its pods do not run with yet.
func (g *Gathering) GatherReconfigured(ctx context.Context, b facts.Bundle) {
	g.gatherAPIs(ctx)
	install := g.Snapshot.Only(b)
	g.gatherPods(ctx, install)
	gathered := &install.Bundles[0]
	// With pods of two templates, or refused ones, the rollout of the new config is under way.
	gathered.Begun = slices.ContainsFunc(gathered.Lookups, func(l facts.Lookup) bool { return l.Found.Value.OldPods || l.Found.Value.Refused })
	g.Snapshot.Reconfigured = gathered
}

// PodRules reads what a namespace admits pods by.
func (g *Gathering) PodRules(ctx context.Context, namespace string) (rules facts.PodRules) {
	const what = "the cluster's Pod Security levels, quotas and limit ranges"
	var object corev1.Namespace
	err := g.Reads.Get(ctx, client.ObjectKey{Name: namespace}, &object)
	rules.Labels = LookUp(g, what, object.Labels, err)
	var ranges corev1.LimitRangeList
	err = g.Reads.List(ctx, &ranges, client.InNamespace(namespace))
	rules.LimitRanges = ToFact(g, what, cluster.Sorted(ranges.Items), err)
	var quotas corev1.ResourceQuotaList
	err = g.Reads.List(ctx, &quotas, client.InNamespace(namespace))
	rules.Quotas = ToFact(g, what, cluster.Sorted(quotas.Items), err)
	return rules
}
