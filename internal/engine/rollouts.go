package engine

import (
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
)

// Rollout learns how a Deployment runs. It lists the pods only of one that has not settled, or that is suspect, so that a healthy operator costs no request.
func (g *Gathering) Rollout(ctx context.Context, d *appsv1.Deployment, suspect bool) (facts.Rollout, error) {
	r := cluster.RolloutOf(d)
	if r.Settled && !suspect {
		return r, nil
	}
	if !r.Settled {
		// Without the nodes, a drain is reported like any other lack of room.
		nodes, _ := g.images.Nodes.List(ctx, g.Cached, time.Time{})
		r.Draining = slices.ContainsFunc(nodes, func(node corev1.Node) bool { return node.Spec.Unschedulable })
	}
	err := cluster.AddPods(ctx, g.Live, d, &r)
	return r, err
}
