package images

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"github.com/subgate/subgate/internal/bundle"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/internal/images/registry"
	"github.com/subgate/subgate/internal/memo"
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
		if err := o.readers.Acquire(ctx, 1); err != nil {
			return keepContent(nil, err)
		}
		defer o.readers.Release(1)
		const downloadLimit = 30 * time.Second
		ctx, cancel := context.WithTimeout(ctx, downloadLimit)
		defer cancel()
		image, err := o.client.Image(ctx, at.repo, found, time.Time{})
		if err != nil {
			return keepContent(nil, err)
		}
		release := func() {}
		defer func() { release() }()
		files, err := bundle.Download(image, func() error {
			reserved, err := memo.ReserveDownload(ctx, fmt.Sprint("tenant: ", o.tenant))
			if err == nil {
				release = reserved
			}
			return err
		})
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
		if err := o.readers.Acquire(ctx, 1); err != nil {
			return keepContent(nil, err)
		}
		defer o.readers.Release(1)
		return o.parse(ctx, files)
	})
}

func (o *owner) parse(ctx context.Context, files [][]byte) memo.Answer[*facts.Content] {
	release, err := memo.Reserve(ctx, bundle.ParseBytes(files))
	if err != nil {
		return keepContent(nil, err)
	}
	defer release()
	if err := o.parsing.Acquire(ctx, 1); err != nil {
		return keepContent(nil, err)
	}
	defer o.parsing.Release(1)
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
