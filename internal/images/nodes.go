package images

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unique"

	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/internal/images/registry"
	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/workload"
)

// node is what matters of a Node. Its labels are shared with the reader's copy.
type node struct {
	name     string
	labels   map[string]string
	platform registry.Platform
	// images are interned, since most nodes hold the same ones.
	images []unique.Handle[string]
}

func (s *Session) nodes(ctx context.Context, since time.Time) ([]node, error) {
	const ttl = time.Second
	reader := s.env.Reader
	// A caller that asks for recent answers has a live reader, whose list a cached one cannot stand in for.
	return s.inspector.nodes.Get(ctx, !since.IsZero(), since, func(ctx context.Context) memo.Answer[[]node] {
		var list corev1.NodeList
		if err := reader.List(ctx, &list); err != nil {
			return memo.Answer[[]node]{Err: err}
		}
		nodes := make([]node, len(list.Items))
		for i := range list.Items {
			nodes[i] = summarise(&list.Items[i])
		}
		return memo.Answer[[]node]{Value: nodes, TTL: ttl}
	})
}

func summarise(n *corev1.Node) node {
	info := &n.Status.NodeInfo
	summary := node{name: n.Name, labels: n.Labels, platform: registry.NewPlatform(
		cmp.Or(info.OperatingSystem, n.Labels[corev1.LabelOSStable]), cmp.Or(info.Architecture, n.Labels[corev1.LabelArchStable]))}
	summary.platform.Exact = strings.HasPrefix(info.ContainerRuntimeVersion, "cri-o")
	for _, image := range n.Status.Images {
		for _, name := range image.Names {
			summary.images = append(summary.images, unique.Make(name))
		}
	}
	return summary
}

// eligible returns the nodes that may run the pod. Taints come and go, so they are left out.
func eligible(nodes []node, pod *corev1.PodSpec) []node {
	if !workload.Placed(pod) {
		return nodes
	}
	matches := workload.Matcher(pod)
	return slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return !matches(n.name, n.labels) })
}

func platformsOf(nodes []node) (platforms []registry.Platform) {
	for _, n := range nodes {
		if !slices.Contains(platforms, n.platform) {
			platforms = append(platforms, n.platform)
		}
	}
	slices.SortFunc(platforms, func(a, b registry.Platform) int { return strings.Compare(a.String(), b.String()) })
	return platforms
}

// holds reports whether any of the nodes lists the image.
func holds(nodes []node, image name) bool {
	for _, candidate := range image.candidates {
		wanted := unique.Make(candidate.String())
		if slices.ContainsFunc(nodes, func(n node) bool { return slices.Contains(n.images, wanted) }) {
			return true
		}
	}
	return false
}
