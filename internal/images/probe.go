package images

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/workload"
)

// probeFor returns what to ask a node about an image that the gate could not pull, or nil if a node could add nothing or may not be asked.
func (p *pull) probeFor(ctx context.Context, namedBy facts.Origin, u use, policy corev1.PullPolicy, o *outcome) *facts.ImageProbe {
	image := &o.Image
	open := slices.Contains([]facts.ImageStatus{facts.ImageMissing, facts.ImageUnauthorized, facts.ImageUnreachable, facts.ImagePlatformMissing}, image.Status)
	if !open || image.Platforms.Single || image.Platforms.Partly || image.Access.Malformed != "" || !p.mayContact(ctx, namedBy) {
		return nil
	}
	internal := p.pod.internal && strings.HasPrefix(p.image.repository, internalRegistry)
	probe := &facts.ImageProbe{
		Reference: u.reference, PullPolicy: policy,
		Placement:  corev1.PodSpec{NodeName: u.pod.NodeName, NodeSelector: u.pod.NodeSelector, Tolerations: u.pod.Tolerations},
		OwnSecrets: internal || p.pod.unknown != "" || len(p.pod.access.Absent) > 0 || len(p.pod.ring.Lookup(p.image.repository)) > 0,
	}
	if workload.RequiresAffinity(u.pod) {
		probe.Placement.Affinity = &corev1.Affinity{NodeAffinity: u.pod.Affinity.NodeAffinity}
	}
	if o.distrusted {
		probe.Doubt = distrusted404
	}
	return probe
}

// mayContact keeps a node from being sent where the gate itself may not go. A node resolves the name by itself, as a proxy does.
func (p *pull) mayContact(ctx context.Context, namedBy facts.Origin) bool {
	guard, image := p.session.guard(namedBy), p.image
	if image.short {
		return guard.Tenant == nil
	}
	address := url.URL{Host: reference.Domain(image.candidates[0])}
	return guard.CheckProxied(ctx, address.Hostname(), cmp.Or(address.Port(), "443")) == nil
}
