package images

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/bundle"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/memo"
	"github.com/subgate/subgate/internal/registry"
)

// contentKey holds the credential too, so that knowing a digest opens nothing.
type contentKey struct {
	scope  string
	repo   registry.Repository
	digest string
}

// imageContent reads the manifests of a bundle image that a pull has found.
func (o *owner) imageContent(ctx context.Context, at outcome, since time.Time) (*facts.Content, error) {
	found, err := o.client.Fetch(ctx, at.repo, at.found, since)
	if err != nil {
		return nil, err
	}
	key := contentKey{o.client.Scope(), at.repo, found.Digest}
	return o.contents.Get(ctx, key, time.Time{}, func(ctx context.Context) memo.Answer[*facts.Content] {
		if err := o.readers.Take(ctx); err != nil {
			return keepContent(nil, err)
		}
		defer o.readers.Release()
		const downloadLimit = 30 * time.Second
		ctx, cancel := context.WithTimeout(ctx, downloadLimit)
		defer cancel()
		image, err := o.client.Image(ctx, at.repo, found, time.Time{})
		if err != nil {
			return keepContent(nil, err)
		}
		files, err := bundle.Download(image)
		if err != nil {
			return keepContent(nil, err)
		}
		return o.parse(ctx, files)
	})
}

// inlineContent reads the manifests that a catalog embeds.
func (o *owner) inlineContent(ctx context.Context, objects []string) (*facts.Content, error) {
	if len(objects) == 0 {
		return nil, errors.New("the catalog gives neither an image nor manifests for it")
	}
	files, hash := make([][]byte, len(objects)), sha256.New()
	for i, object := range objects {
		files[i] = []byte(object)
		_, _ = fmt.Fprintf(hash, "%d %s", len(object), files[i]) // a hash never fails
	}
	return o.contents.Get(ctx, contentKey{digest: string(hash.Sum(nil))}, time.Time{}, func(ctx context.Context) memo.Answer[*facts.Content] {
		if err := o.readers.Take(ctx); err != nil {
			return keepContent(nil, err)
		}
		defer o.readers.Release()
		return o.parse(ctx, files)
	})
}

func (o *owner) parse(ctx context.Context, files [][]byte) memo.Answer[*facts.Content] {
	if err := o.parsing.Take(ctx); err != nil {
		return keepContent(nil, err)
	}
	defer o.parsing.Release()
	return keepContent(bundle.Parse(files))
}

func keepContent(content *facts.Content, err error) memo.Answer[*facts.Content] {
	switch {
	case err == nil:
		return memo.Answer[*facts.Content]{Value: content, TTL: registry.ContentTTL, Bytes: bundle.Bytes(content)}
	case errors.Is(err, bundle.ErrLimit):
		// It was costly to find out, and the same digest will be as large next time.
		return memo.Answer[*facts.Content]{Err: err, TTL: registry.ContentTTL}
	}
	return memo.Answer[*facts.Content]{Err: err, TTL: registry.FailureTTL}
}

// reasonOf words an error of this package's look-ups, all of which are safe to show.
func reasonOf(err error) string {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return facts.TimeRanOut
	}
	return err.Error()
}

// ErrNotFound is returned for a catalog image that every endpoint lacks.
var ErrNotFound = errors.New("not in its registry")

// CatalogImage opens a catalog's own image as its pod would. The layers are fetched under ctx.
func (s *Session) CatalogImage(ctx context.Context, source *operators.CatalogSource) (v1.Image, error) {
	written := source.Spec.Image
	image, err := parseName(written, s.settings().search)
	if err != nil {
		return nil, fmt.Errorf("catalog image %q is not a reference: %w", written, err)
	}
	p := pull{
		session: s, owner: s.owner(source.Namespace), image: image, since: s.env.Since,
		pod: s.catalogCredentials(ctx, source, s.env.Since), node: s.credentials(ctx, s.settings().nodeSecrets, s.env.Since),
	}
	switch at := p.run(ctx); {
	case at.found.Digest != "":
		opened, err := p.owner.client.Image(ctx, at.repo, at.found, p.since)
		if err != nil {
			return nil, fmt.Errorf("cannot read catalog image %s: %w", written, err)
		}
		return opened, nil
	case at.Status == facts.ImageMissing && at.Doubt == "" && !s.settings().policy.Images.NotFoundIsUnverified:
		return nil, fmt.Errorf("catalog image %s is %w", written, ErrNotFound)
	case at.Access.Malformed != "":
		return nil, fmt.Errorf("cannot pull catalog image %s: secret %s is malformed", written, at.Access.Malformed)
	default:
		return nil, fmt.Errorf("cannot pull catalog image %s: %s", written, at.Reason)
	}
}
