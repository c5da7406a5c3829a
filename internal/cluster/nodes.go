package cluster

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	quota "k8s.io/apiserver/pkg/quota/v1"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/workload"
)

// Nodes lets a burst of judgements share one list of the nodes.
type Nodes struct {
	lists *memo.Cache[bool, []corev1.Node]
	use   *memo.Cache[string, corev1.ResourceList]
}

// NewNodes returns an empty cache.
func NewNodes(work *memo.Group) *Nodes {
	return &Nodes{memo.NewCache[bool, []corev1.Node]("node", work, 1<<20), memo.NewCache[string, corev1.ResourceList]("node-use", work, 256<<10)}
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

// Use adds up what the pods on a node request. It is only for advice, so an answer serves for half a minute.
func (n *Nodes) Use(ctx context.Context, live client.Reader, node string) (corev1.ResourceList, error) {
	return n.use.Get(ctx, node, time.Time{}, func(ctx context.Context) memo.Answer[corev1.ResourceList] {
		var pods corev1.PodList
		// Only the API server's own cache has an index by node.
		err := live.List(ctx, &pods, client.MatchingFields{"spec.nodeName": node}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
		used := corev1.ResourceList{}
		for i := range pods.Items {
			if pod := &pods.Items[i]; pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed && pod.DeletionTimestamp == nil {
				used = quota.Add(used, workload.Requests(pod))
			}
		}
		if err != nil {
			return memo.Answer[corev1.ResourceList]{Err: err}
		}
		return memo.Answer[corev1.ResourceList]{Value: used, TTL: 30 * time.Second}
	})
}
