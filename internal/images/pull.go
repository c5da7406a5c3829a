package images

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/distribution/reference"

	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images/mirror"
	"github.com/subgate/subgate/internal/images/registry"
	"github.com/subgate/subgate/internal/text"
)

// pull plays one node's pull of one image, without the layers.
type pull struct {
	session   *Session
	owner     *owner
	image     name
	pod, node credentials
	// namespace is the pod's, whose ImagePolicies count.
	namespace string
	// nonRoot asks for the image's user too.
	nonRoot bool
	// platforms are those of the nodes that may run the image. Without any, it only has to exist.
	platforms []registry.Platform
	// indexOnly is for an image that is unpacked and never run, so that only an index can rule a node out.
	indexOnly bool
	// direct is for a puller that has none of the nodes' mirrors and lists.
	direct bool
	// sparing skips the platforms where that would use up the nodes' quota.
	sparing bool
	// operand says that OLM does not wait for the image, so that it may come last.
	operand bool
	since   time.Time
}

func (p *pull) client() *registry.Client {
	if p.operand {
		return p.owner.client.Patient()
	}
	return p.owner.client
}

// outcome is what a pull came to. Its Image has no reference and role yet.
type outcome struct {
	facts.Image
	// repo and found say where the gate can read the image. They may be set although a node could not.
	repo  registry.Repository
	found registry.Descriptor
	// ownLogin says that only the user's Docker login opens the image, and distrusted that the GatePolicy doubts a 404 that was met.
	ownLogin, distrusted bool
	// mayNeedLogin says that another credential might have opened it.
	mayNeedLogin bool
}

// endpoint is one place where a node looks.
type endpoint struct {
	ref, source reference.Named
	// declared says that the GatePolicy, not OpenShift, told of the mirrors.
	declared bool
}

func (e endpoint) isMirror() bool { return e.ref.Name() != e.source.Name() }

func (p *pull) run(ctx context.Context) outcome {
	settings := p.session.settings()
	if p.direct {
		settings = settings.withoutRules()
	}
	endpoints, verdict := settings.route(p.image)
	if len(endpoints) == 0 {
		return outcome{Image: verdict}
	}
	if malformed := p.pod.access.Malformed; malformed != "" {
		verdict.Status, verdict.Registry, verdict.Access = facts.ImageUnauthorized, reference.Domain(endpoints[0].source), p.pod.access
		return outcome{Image: verdict}
	}
	if err := p.owner.pulls.Acquire(ctx, 1); err != nil {
		return outcome{Image: facts.Image{Reason: facts.TimeRanOut}}
	}
	defer p.owner.pulls.Release(1)
	return decide(verdict, p.tryInTurn(ctx, endpoints))
}

// attempt is the outcome at one endpoint.
type attempt struct {
	endpoint
	outcome
}

// final reports whether a node stays with this endpoint. It takes the first that has the image, and only containerd looks further for a child that is absent there.
func (a attempt) final() bool {
	return a.Status == facts.ImagePullable || a.Status == facts.ImageUnsigned || (a.Status == facts.ImagePlatformMissing && (!a.declared || !a.Platforms.Sparse))
}

func (p *pull) tryInTurn(ctx context.Context, endpoints []endpoint) (attempts []attempt) {
	for _, e := range endpoints {
		a := attempt{e, p.try(ctx, e)}
		a.RefusedByMirror = a.isMirror() && a.Status == facts.ImageUnauthorized && !a.ownLogin
		attempts = append(attempts, a)
		if a.final() {
			break
		}
	}
	return attempts
}

// decide returns the outcome of the attempt that counts, with what the others and the route add to it.
func decide(verdict facts.Image, attempts []attempt) outcome {
	deciding := attempts[0].outcome
	var silent, lackedBy string
	var silentMirror, distrusted, mayNeedLogin bool
	for _, a := range attempts {
		verdict.Tried = append(verdict.Tried, facts.Attempt{Endpoint: a.ref.String(), Answer: cmp.Or(a.Reason, "found")})
		verdict.Doubt, distrusted, mayNeedLogin = cmp.Or(verdict.Doubt, a.Doubt), distrusted || a.distrusted, mayNeedLogin || a.mayNeedLogin
		if a.isMirror() && a.Status == facts.ImageMissing {
			lackedBy = cmp.Or(lackedBy, a.Registry)
		} else if a.isMirror() && unanswered(a.Image) {
			silentMirror = true
		}
		if a.Status == facts.ImageUnreachable {
			silent = cmp.Or(silent, a.Registry)
		}
		if a.final() && weight(deciding) > weight(a.outcome) {
			verdict.Doubt = cmp.Or(verdict.Doubt, "nodes try "+deciding.Registry+" first, which gave the gate no answer")
		}
		if a.final() || weight(a.outcome) > weight(deciding) {
			deciding = a.outcome
		}
	}
	if deciding.Status == facts.ImagePullable {
		deciding.Image = facts.Image{Status: facts.ImagePullable, Registry: deciding.Registry, Tried: verdict.Tried, RootUser: deciding.RootUser}
		return deciding
	}
	if silent != "" && deciding.Status == facts.ImageUnauthorized {
		verdict.Doubt = cmp.Or(verdict.Doubt, "nodes also try "+silent+", which gave the gate no answer")
	}
	// A mirror that gave no answer may have it.
	if !silentMirror && (deciding.Status == facts.ImageUnreachable || deciding.Status == facts.ImageUnauthorized) {
		deciding.LackedBy = lackedBy
	}
	deciding.Tried, deciding.Doubt, deciding.DigestMirrorOnly = verdict.Tried, verdict.Doubt, verdict.DigestMirrorOnly
	deciding.distrusted, deciding.mayNeedLogin = distrusted, mayNeedLogin
	return deciding
}

// weight orders failures. One endpoint that gave no answer outweighs any number that lack the image.
func weight(o outcome) int {
	return slices.Index([]facts.ImageStatus{
		facts.ImageMissing, facts.ImagePlatformMissing, facts.ImageUnsigned, facts.ImageUnreachable, facts.ImageUnauthorized, facts.ImageUnchecked,
	}, o.Status)
}

// withoutRules returns settings that route each image to the registry in its name.
func (s *settings) withoutRules() *settings {
	return &settings{problem: s.problem, mirrors: mirror.NewTable(nil)}
}

// route returns the endpoints in order and what is known before asking them. With no endpoint, that is the verdict.
func (s *settings) route(image name) (endpoints []endpoint, verdict facts.Image) {
	if s.problem != "" {
		return nil, facts.Image{Reason: s.problem}
	}
	if image.short {
		verdict.Doubt = "each node resolves a short name by its own settings"
	}
	refusal := ""
	for _, source := range image.candidates {
		route, err := s.mirrors.Route(source)
		if err != nil {
			return nil, facts.Image{Reason: err.Error()}
		}
		verdict.Registry, verdict.DigestMirrorOnly = reference.Domain(source), verdict.DigestMirrorOnly || route.DigestOnly
		// The lists judge the name as written, so a mirror does not rescue it.
		switch written := source.String(); {
		case releasePayload.Cover(written):
		case s.blocked.Cover(written):
			refusal = "it is in the cluster's blockedRegistries"
			continue
		case len(s.allowed) > 0 && !s.allowed.Cover(written):
			refusal = "it is not in the cluster's allowedRegistries"
			continue
		}
		refusal = "its mirror rule forbids the source, and no mirror applies"
		for _, ref := range route.Endpoints {
			if s.blocked.Cover(ref.String()) {
				refusal = "every endpoint is in the cluster's blockedRegistries"
			} else {
				endpoints = append(endpoints, endpoint{ref, source, route.Declared})
			}
		}
	}
	if len(endpoints) == 0 {
		verdict.Status, verdict.Reason = facts.ImageBlocked, refusal
	}
	return endpoints, verdict
}

// try asks one endpoint.
func (p *pull) try(ctx context.Context, e endpoint) outcome {
	o, err := p.open(ctx, e)
	o.Registry = o.repo.Host
	if err == nil && len(p.platforms) > 0 && (!p.sparing || !o.found.Metered) {
		var support registry.Support
		support, err = p.client().Support(ctx, o.repo, o.found, p.platforms, p.indexOnly, p.since)
		if err == nil && len(support.Lacking) > 0 {
			o.Status, o.Platforms = facts.ImagePlatformMissing, facts.Platforms{
				Offered: platformNames(support.Offered), Lacking: platformNames(support.Lacking),
				Partly: len(support.Lacking) < len(p.platforms), Sparse: support.Sparse, Single: support.Single,
			}
			o.Reason = "no manifest for " + text.List(o.Platforms.Lacking, 3)
		}
	}
	if err == nil && o.Status == facts.ImageUnchecked {
		err = p.lookInto(ctx, e, &o)
	}
	if err == nil && o.Status == facts.ImageUnchecked {
		o.Status = facts.ImagePullable
	} else if err != nil {
		p.session.describe(&o.Image, err)
	}
	if (o.NotFound() || o.Status == facts.ImageUnsigned) && mirror.Scopes(p.session.settings().policy.Images.NotFoundIsUnverifiedFrom).Cover(e.ref.Name()) {
		o.Doubt, o.distrusted = distrusted404, true
	}
	return o
}

// lookInto asks for what a node checks once it has found the image for its platform: a signature, and the user.
func (p *pull) lookInto(ctx context.Context, e endpoint, o *outcome) error {
	policy := p.session.settings().openshift.signatures.covering(p.namespace, e.source.String())
	if policy == "" && !p.nonRoot {
		return nil
	}
	// A catalog's image is not held against the nodes' platforms, but its signature is that of their instance.
	platforms := p.platforms
	if len(platforms) == 0 {
		nodes, _ := p.session.nodes(ctx, p.since)
		platforms = platformsOf(nodes)
	}
	instances, err := p.client().Instances(ctx, o.repo, o.found, platforms, p.since)
	unsigned := 0
	for i := 0; i < len(instances) && err == nil; i++ {
		signed := true
		if policy != "" {
			signed, err = p.client().Signed(ctx, o.repo, instances[i], p.since)
		}
		if !signed {
			unsigned++
		} else if p.nonRoot && err == nil && o.RootUser == "" {
			o.RootUser, err = p.client().RootUser(ctx, o.repo, instances[i], p.since)
		}
	}
	if err == nil && unsigned > 0 {
		o.Status, o.Reason, o.Platforms.Partly = facts.ImageUnsigned, "no signature, which "+policy+" requires", unsigned < len(instances)
		o.Doubt = cmp.Or(p.session.settings().openshift.signatures.doubt, o.Doubt)
		if len(platforms) == 0 {
			o.Doubt = cmp.Or(o.Doubt, "the gate could not see the nodes' platforms")
		}
	}
	return err
}

const distrusted404 = "the GatePolicy takes no 404 from that registry as proof"

func platformNames(platforms []registry.Platform) []string {
	names := make([]string, len(platforms))
	for i, platform := range platforms {
		names[i] = platform.String()
	}
	return slices.Compact(names)
}

// describe sets the status that an error stands for.
func (s *Session) describe(image *facts.Image, err error) {
	image.Status, image.Reason = facts.ImageUnreachable, reasonOf(err)
	switch registry.CauseOf(err) {
	case registry.NotFound:
		image.Status = facts.ImageMissing
	case registry.Unauthorized:
		image.Status = facts.ImageUnauthorized
	case registry.Limit, "":
		image.Status = facts.ImageUnchecked
	case registry.Refused:
		image.Obstacle = facts.GuardObstacle
	case registry.RateLimited:
		image.Obstacle = facts.RateLimitObstacle
	case registry.TLS:
		image.Obstacle, image.Doubt = facts.TLSObstacle, cmp.Or(s.settings().openshift.unreadAuthority, image.Doubt)
	}
}
