package images

import (
	"context"
	"fmt"
	"strings"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/subgate/subgate/internal/facts"
)

// pullCatalog looks for a catalog's own image as its pod would.
func (s *Session) pullCatalog(ctx context.Context, origin facts.Origin, written string) (at outcome) {
	defer func() { at.Reference = written }()
	image, err := parseName(written, s.settings().search)
	if err != nil {
		return outcome{Image: facts.Image{Status: facts.ImageInvalid, Reason: err.Error()}}
	}
	p := pull{
		session: s, owner: s.catalogOwner(origin), image: image, since: s.env.Since, namespace: origin.Namespace,
		pod: s.catalogCredentials(ctx, origin, s.env.Since), node: s.credentials(ctx, s.settings().nodeSecrets, s.env.Since),
	}
	at = p.run(ctx)
	if s.inspector.options.Probing {
		at.Probe = p.probeFor(ctx, origin, use{reference: written, pod: unpackPlacement}, corev1.PullAlways, &at)
	}
	return at
}

// CheckCatalogImage says what a node would get for a catalog's own image.
func (s *Session) CheckCatalogImage(ctx context.Context, origin facts.Origin, written string) facts.Image {
	found := s.pullCatalog(ctx, origin, written).Image
	// OLM pulls a tag every time, and a digest only if the node lacks it.
	if image, err := parseName(written, s.settings().search); err == nil && found.Status == facts.ImageMissing && strings.Contains(written, "@") {
		nodes, _ := s.nodes(ctx, time.Time{})
		found.OnNode = holds(nodes, image)
	}
	return found
}

// CatalogImage opens a catalog's own image, whose layers are fetched under ctx. It also returns what a node would get.
func (s *Session) CatalogImage(ctx context.Context, origin facts.Origin, written string) (v1.Image, facts.Image, error) {
	switch at := s.pullCatalog(ctx, origin, written); {
	case at.found.Digest != "":
		opened, err := s.catalogOwner(origin).client.Image(ctx, at.repo, at.found, s.env.Since)
		if err != nil {
			return nil, at.Image, fmt.Errorf("cannot read catalog image %s: %w", written, err)
		}
		return opened, at.Image, nil
	case at.Status == facts.ImageInvalid:
		return nil, at.Image, fmt.Errorf("catalog image %q is not a reference: %s", written, at.Reason)
	case at.ProvenAbsent(&s.settings().policy.Images):
		return nil, at.Image, fmt.Errorf("catalog image %s is not in its registry", written)
	case at.Access.Malformed != "":
		return nil, at.Image, fmt.Errorf("cannot pull catalog image %s: secret %s is malformed", written, at.Access.Malformed)
	default:
		return nil, at.Image, fmt.Errorf("cannot pull catalog image %s: %s", written, at.Reason)
	}
}
