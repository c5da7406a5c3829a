package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// SkippedNodes is what goes unchecked without a cluster's nodes.
const SkippedNodes = "nodes: image platforms and scheduling"

// gatherNodes reads them live only to confirm that none matches, since there can be thousands.
func (g *gathering) gatherNodes(ctx context.Context, bundles []facts.Bundle) {
	s := g.snapshot
	nodes, err := g.nodes.List(ctx, g.options.Cached, time.Time{})
	if g.reads.Live() && slices.ContainsFunc(bundles, func(b facts.Bundle) bool {
		return slices.ContainsFunc(b.Workloads, func(w facts.Workload) bool {
			return workload.Placed(w.Pod()) && len(workload.MatchingNodes(nodes, w.Pod())) == 0
		})
	}) {
		nodes, err = g.nodes.List(ctx, g.reads.Reader, g.reads.Since)
	}
	s.Nodes = toFact(g, SkippedNodes, nodes, err)
}

func (g *gathering) gatherPodRules(ctx context.Context) {
	s := g.snapshot
	s.PodRules = g.podRules(ctx, s.Namespace)
	read := map[string]facts.PodRules{s.Namespace: s.PodRules}
	for i := range s.Bundles {
		b := &s.Bundles[i]
		if job := b.Unpack.Value; b.Image == "" || job.Complete || job.HasPod {
			b.UnpackRules = facts.NoPodRules()
			continue
		}
		if _, done := read[b.Catalog.Namespace]; !done {
			read[b.Catalog.Namespace] = g.podRules(ctx, b.Catalog.Namespace)
		}
		b.UnpackRules = read[b.Catalog.Namespace]
	}
}

func (g *gathering) podRules(ctx context.Context, namespace string) (rules facts.PodRules) {
	const what = "the cluster's Pod Security levels, quotas and limit ranges"
	var object corev1.Namespace
	err := g.reads.Get(ctx, client.ObjectKey{Name: namespace}, &object)
	rules.Labels = lookUp(g, what, object.Labels, err)
	var ranges corev1.LimitRangeList
	err = g.reads.List(ctx, &ranges, client.InNamespace(namespace))
	rules.LimitRanges = toFact(g, what, cluster.Sorted(ranges.Items), err)
	var quotas corev1.ResourceQuotaList
	err = g.reads.List(ctx, &quotas, client.InNamespace(namespace))
	rules.Quotas = toFact(g, what, cluster.Sorted(quotas.Items), err)
	return rules
}

func (g *gathering) gatherRights(ctx context.Context) {
	s := g.snapshot
	if s.GroupRights.Gap = facts.NotNeeded(); s.GroupAccount.State == facts.Present {
		held, err := g.accounts.Rights(ctx, types.NamespacedName{Namespace: s.Namespace, Name: s.Group().Spec.ServiceAccountName}, g.reads.Since)
		s.GroupRights = toFact(g, "the rights of the OperatorGroup's service account", held, err)
		g.doubtToken(ctx)
	}
}

// doubtToken can only doubt: OLM finds a token Secret by listing the namespace's Secrets, which the gate may never do.
func (g *gathering) doubtToken(ctx context.Context) {
	s, first := g.snapshot, &g.snapshot.Bundles[0]
	if s.GroupAccount.Value.ListsToken || first.Unpacked {
		return
	}
	if g.gatherInstaller(ctx); s.Installer.State == facts.Present && !s.Installer.Value.GetsTokens() {
		first.Omissions = append(first.Omissions, fmt.Sprintf(
			"%s may need a kubernetes.io/service-account-token Secret for service account %q, which lists none in its secrets", s.Installer.Value, s.Group().Spec.ServiceAccountName))
	}
}
