package images

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/internal/images/registry"
	"github.com/subgate/subgate/internal/workload"
)

func (s *Session) nodes(ctx context.Context, since time.Time) ([]*corev1.Node, error) {
	nodes, err := s.inspector.Nodes.List(ctx, s.env.Reader, since)
	return workload.MatchingNodes(nodes, &corev1.PodSpec{}), err
}

// eligible returns the nodes that may run the pod. Taints come and go, so they are left out.
func eligible(nodes []*corev1.Node, pod *corev1.PodSpec) []*corev1.Node {
	matches := workload.Matcher(pod)
	return slices.DeleteFunc(slices.Clone(nodes), func(n *corev1.Node) bool { return !matches(n) })
}

func platformsOf(nodes []*corev1.Node) (platforms []registry.Platform) {
	for _, n := range nodes {
		info := &n.Status.NodeInfo
		platform := registry.NewPlatform(cmp.Or(info.OperatingSystem, n.Labels[corev1.LabelOSStable]), cmp.Or(info.Architecture, n.Labels[corev1.LabelArchStable]))
		platform.Exact = strings.HasPrefix(info.ContainerRuntimeVersion, "cri-o")
		if !slices.Contains(platforms, platform) {
			platforms = append(platforms, platform)
		}
	}
	slices.SortFunc(platforms, func(a, b registry.Platform) int { return strings.Compare(a.String(), b.String()) })
	return platforms
}

// holds reports whether any of the nodes lists the image.
func holds(nodes []*corev1.Node, image name) bool {
	for _, candidate := range image.candidates {
		wanted := candidate.String()
		isWanted := func(held corev1.ContainerImage) bool { return slices.Contains(held.Names, wanted) }
		if slices.ContainsFunc(nodes, func(n *corev1.Node) bool { return slices.ContainsFunc(n.Status.Images, isWanted) }) {
			return true
		}
	}
	return false
}
