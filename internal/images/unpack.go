package images

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/subgate/subgate/internal/facts"
)

// unpackPlacement is where OLM's unpack pod may run.
var unpackPlacement = &corev1.PodSpec{NodeSelector: map[string]string{corev1.LabelOSStable: "linux"}}

// withDefaultAccount tries a bundle image again as an older OLM would pull it: if the catalog lists no secrets,
// with those of the default service account in its namespace.
func (v *view) withDefaultAccount(ctx context.Context, p *pull, failed outcome) outcome {
	mayNeedLogin := failed.Status == facts.ImageUnauthorized || failed.Status == facts.ImageMissing && p.client().Authenticates(ctx, failed.repo)
	if !mayNeedLogin || len(v.source.Spec.Secrets) > 0 || v.session.env.Installer == nil {
		return failed
	}
	installer, _ := v.session.env.Installer(ctx)
	ownAccount, known := installer.Does(facts.UnpacksWithOwnAccount)
	if ownAccount {
		return failed
	}
	key := types.NamespacedName{Namespace: v.source.Namespace, Name: "default"}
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
