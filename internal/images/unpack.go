package images

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
)

// unpackPlacement is where OLM's unpack pod may run.
var unpackPlacement = &corev1.PodSpec{NodeSelector: map[string]string{corev1.LabelOSStable: "linux"}}

// withFallbackAccount tries a bundle image again with the secrets of the service account that the installer falls back on, if it has one.
func (v *view) withFallbackAccount(ctx context.Context, p *pull, failed outcome) outcome {
	source := &v.bundle.BundleSource
	if !failed.mayNeedLogin || len(source.Origin.Secrets) > 0 || source.FallbackAccount == nil {
		return failed
	}
	name, known := source.FallbackAccount(ctx)
	if name == "" {
		return failed
	}
	key := types.NamespacedName{Namespace: source.Origin.Namespace, Name: name}
	account, err := v.account(ctx, key)
	if err != nil {
		if !isAbsent(err) {
			failed.Doubt = cmp.Or(failed.Doubt, v.session.inspector.unreadable(err, "service account "+key.String()))
		}
		return failed
	}
	var names []string
	for _, secret := range account.ImagePullSecrets {
		names = append(names, secret.Name)
	}
	if len(names) == 0 {
		return failed
	}
	p.pod = v.session.credentials(ctx, inNamespace(key.Namespace, names), v.since)
	o := p.run(ctx)
	if o.Status == facts.ImagePullable && !known {
		o.Status, o.Reason = facts.ImageUnauthorized, "only the default service account's secret opens it"
		o.Doubt = "older OLMs use that, and it is not known whether this one does"
	}
	return o
}

// pullAs looks for a bundle image as an installer does that needs no node for it. So no node's platform, copy or word counts.
func (v *view) pullAs(ctx context.Context, puller *facts.Puller, p *pull) outcome {
	p.namespace, p.direct = "", puller.Direct
	if !puller.Unknown {
		p.node = v.session.credentials(ctx, puller.Secrets, v.since)
	}
	o := p.run(ctx)
	switch _, err := v.nodes(); {
	case o.ownLogin && errors.Is(err, cluster.ErrOffline):
		o.Image = facts.Image{Status: facts.ImagePullable, Registry: o.Registry, Tried: o.Tried}
	case o.NotFound() && !puller.Unknown && !puller.Direct && !v.session.settings().openshift.present:
		o.Doubt = cmp.Or(o.Doubt, "OLM v1 has registry settings of its own, which may name a mirror")
	}
	return o
}
