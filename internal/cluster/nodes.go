package cluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/memo"
)

// Nodes lets a burst of judgements share one list of the nodes.
type Nodes struct {
	lists *memo.Cache[bool, []corev1.Node]
}

// NewNodes returns an empty cache.
func NewNodes(work *memo.Group) *Nodes {
	return &Nodes{memo.NewCache[bool, []corev1.Node]("node", work, 1<<20)}
}

// List returns the nodes by name, as read no earlier than since. A caller that sets since must give a live reader.
func (n *Nodes) List(ctx context.Context, r client.Reader, since time.Time) ([]corev1.Node, error) {
	return n.lists.Get(ctx, !since.IsZero(), since, func(ctx context.Context) memo.Answer[[]corev1.Node] {
		var list corev1.NodeList
		if err := r.List(ctx, &list); err != nil {
			return memo.Answer[[]corev1.Node]{Err: err}
		}
		return memo.Answer[[]corev1.Node]{Value: Sorted(list.Items), TTL: time.Second}
	})
}
