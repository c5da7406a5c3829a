package images

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images/keyring"
)

// view is the cluster for one job, no older than since. Each part is read when an image first needs it.
type view struct {
	*job
	since time.Time
	// confirming is set on the view that looks again at what failed in the cached one.
	confirming bool

	nodes              func() ([]*corev1.Node, error)
	ofNodes, ofCatalog func() credentials
	ofPod              map[*corev1.PodSpec]func() credentials
	ofOperands         func() credentials
}

func (j *job) view(ctx context.Context, since time.Time) *view {
	s := j.session
	return &view{
		job: j, since: since,
		nodes:     sync.OnceValues(func() ([]*corev1.Node, error) { return s.nodes(ctx, since) }),
		ofNodes:   sync.OnceValue(func() credentials { return s.credentials(ctx, s.settings().nodeSecrets, since) }),
		ofCatalog: sync.OnceValue(func() credentials { return s.catalogCredentials(ctx, j.bundle.Origin, since) }),
	}
}

func (v *view) setImages(ctx context.Context, content *facts.Content, w imageList) {
	v.ofPod = map[*corev1.PodSpec]func() credentials{}
	for _, u := range w.uses {
		if u.pod != nil && v.ofPod[u.pod] == nil {
			v.ofPod[u.pod] = sync.OnceValue(func() credentials { return v.podCredentials(ctx, u.pod, content) })
		}
	}
	// Nothing says which pods will run the operands. The operator's own secrets are the best guess.
	v.ofOperands = sync.OnceValue(func() (all credentials) {
		for _, pod := range w.pods {
			if read := v.ofPod[pod]; read != nil {
				c := read()
				all.ring, all.unknown, all.internal = keyring.Join(all.ring, c.ring), cmp.Or(all.unknown, c.unknown), all.internal || c.internal
				all.access.Forbidden = append(all.access.Forbidden, c.access.Forbidden...)
			}
		}
		return all
	})
}

// check judges one use of an image.
func (v *view) check(ctx context.Context, u use) (o outcome) {
	defer func() { o.Reference, o.Role = u.reference, u.role }()
	image, err := parseName(u.reference, v.session.settings().search)
	if err != nil {
		return outcome{Image: facts.Image{Status: facts.ImageInvalid, Reason: err.Error()}}
	}
	p := pull{session: v.session, owner: v.catalog, image: image, node: v.ofNodes(), since: v.since, namespace: v.namespace, nonRoot: u.nonRoot}
	if u.override {
		p.owner = v.subscriber
	}
	policy := cmp.Or(u.pullPolicy, image.defaultPolicy)
	// Without the nodes, no platform is checked and noteUnread says so.
	nodes := func() []*corev1.Node { all, _ := v.nodes(); return all }
	switch u.role {
	case facts.BundleImage:
		if puller := v.bundle.Puller; puller != nil {
			return v.pullAs(ctx, puller, &p)
		}
		u.pod, p.namespace = unpackPlacement, v.bundle.Origin.Namespace
		p.pod, p.platforms, p.indexOnly = v.ofCatalog(), platformsOf(eligible(nodes(), u.pod)), true
		// OLM pulls a tag every time.
		policy = corev1.PullAlways
		if strings.Contains(u.reference, "@") {
			policy = corev1.PullIfNotPresent
		}
	case facts.OperatorImage:
		candidates := eligible(nodes(), u.pod)
		nodes = func() []*corev1.Node { return candidates }
		p.pod, p.platforms = v.ofPod[u.pod](), platformsOf(candidates)
	case facts.OperandImage:
		p.operand = true
		p.pod, p.platforms, p.sparing = v.ofOperands(), platformsOf(nodes()), !v.session.settings().policy.Images.RequireOperands
	}

	if policy == corev1.PullNever {
		if holds(nodes(), image) {
			return outcome{Image: facts.Image{Status: facts.ImagePullable, OnNode: true}}
		}
		return outcome{Image: facts.Image{Reason: "its pull policy is Never, and no node lists it"}}
	}
	o = p.run(ctx)
	if u.role == facts.BundleImage {
		o = v.withFallbackAccount(ctx, &p, o)
	}
	if o.Status == facts.ImagePullable {
		return o
	}
	return v.weighFailure(ctx, u, &p, policy, nodes(), o)
}

// weighFailure adds what could make up for a pull that has failed. nodes are those that may run the image.
func (v *view) weighFailure(ctx context.Context, u use, p *pull, policy corev1.PullPolicy, nodes []*corev1.Node, o outcome) outcome {
	_, err := v.nodes()
	// With no cluster there are no secrets to hold the user's login against. And an operand's pod may be kept to the right nodes.
	if (o.ownLogin && errors.Is(err, cluster.ErrOffline)) || (u.role == facts.OperandImage && o.Platforms.Partly) {
		o.Image = facts.Image{Status: facts.ImagePullable, Registry: o.Registry, Tried: o.Tried}
		return o
	}
	if placement := &v.bundle.Placement; o.Status == facts.ImagePlatformMissing && u.role == facts.OperatorImage && len(placement.NodeSelector) > 0 && !placement.OpenShift {
		o.Doubt = cmp.Or(o.Doubt, "the namespace's node selector holds only if the API server runs PodNodeSelector")
	}
	if policy != corev1.PullAlways {
		o.OnNode = holds(nodes, p.image)
		if err != nil && !isAbsent(err) {
			o.Doubt = cmp.Or(o.Doubt, "the gate could not see which images the nodes hold")
		}
	}
	if o.Status == facts.ImageUnauthorized && u.role != facts.BundleImage && !u.override && o.Access.Malformed == "" {
		o.Access.CatalogSecret = v.catalogSecretFor(ctx, *p)
	}
	if v.session.inspector.options.Probing && u.role != facts.OperandImage {
		o.Probe = p.probeFor(ctx, v.bundle.Origin, u, policy, &o)
	}
	return o
}

// catalogSecretFor returns the catalog's secret that would have opened the image, which users often expect the pod to get.
func (v *view) catalogSecretFor(ctx context.Context, p pull) string {
	p.pod, p.node, p.platforms = v.ofCatalog(), credentials{}, nil
	logins := p.pod.ring.Lookup(p.image.repository)
	if len(logins) == 0 {
		return ""
	}
	o := p.run(ctx)
	for _, login := range logins {
		if o.Status == facts.ImagePullable && login.Username == o.repo.Auth.Username && login.Password == o.repo.Auth.Password {
			return login.Secret
		}
	}
	return ""
}
