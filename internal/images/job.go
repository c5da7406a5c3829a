package images

import (
	"context"
	"fmt"
	"slices"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"golang.org/x/sync/errgroup"

	"github.com/subgate/subgate/internal/facts"
)

// imagesAtOnce is above a host's bound, so that one slow registry leaves room for the others.
const imagesAtOnce = 128

// job is the input of an inspection.
type job struct {
	session    *Session
	inspection *inspection
	// catalog chose the bundle's images. subscriber chose the overrides; without any, it is the catalog's owner.
	catalog, subscriber *owner

	namespace string
	config    *operators.SubscriptionConfig
	source    *operators.CatalogSource
	bundle    facts.Bundle
	inline    []string
}

func (j *job) run(ctx context.Context) {
	cached, recent := j.view(ctx, time.Time{}), j.view(ctx, j.session.env.Since)
	recent.confirming = true
	content := j.readBundle(ctx, recent)
	if j.bundle.Reason == facts.ForNeighbour {
		return
	}
	// OLM installs from the image, whatever the catalog says of it. The catalog's copy only stands in for one that is unread.
	manifests, read := content.Get()
	if !read {
		manifests = &facts.Content{CSV: j.bundle.Listed}
	}
	w := newWorkload(&j.bundle, manifests.CSV, j.config)
	cached.setWorkload(ctx, manifests, w)
	recent.setWorkload(ctx, manifests, w)

	// One image may have several uses. It is listed once, with the worst of them.
	var images []facts.Image
	var uses [][]use
	place := map[string]int{}
	for _, u := range w.uses {
		id := identity(u.reference)
		if _, listed := place[id]; !listed {
			place[id] = len(images)
			images, uses = append(images, facts.Image{Reference: u.reference, Role: u.role, Reason: facts.TimeRanOut}), append(uses, nil)
		}
		uses[place[id]] = append(uses[place[id]], u)
	}
	var first int
	j.inspection.update(func(f *findings) {
		first = len(f.images)
		f.content, f.images, f.gaps = content, append(f.images, images...), w.gaps
	})
	if len(images) > 0 {
		j.countNodes(cached, recent, w)
	}

	var group errgroup.Group
	group.SetLimit(imagesAtOnce)
	for i, image := range images {
		group.Go(func() error {
			if err := j.session.inspector.group.Protect(func() { image = j.judge(ctx, uses[i], cached, recent) }); err != nil {
				image.Reason = err.Error()
			}
			if !read && image.Role == facts.OperatorImage && image.Status != facts.ImagePullable {
				image.Doubt = "it is named by the catalog's copy of the CSV, and the bundle image could not be read"
			}
			j.inspection.update(func(f *findings) { f.images[first+i] = image })
			return nil
		})
	}
	_ = group.Wait() // no function returns an error
}

// readBundle checks the bundle image and returns its manifests.
func (j *job) readBundle(ctx context.Context, recent *view) facts.Fact[*facts.Content] {
	var content *facts.Content
	var err error
	if j.bundle.Image == "" {
		if j.bundle.Reason == facts.ForNeighbour {
			return facts.Fact[*facts.Content]{}
		}
		content, err = j.catalog.inlineContent(ctx, j.inline)
	} else {
		// Whatever is read from a tag can lead to a denial, so the tag is never taken from an older answer.
		at := recent.check(ctx, use{reference: j.bundle.Image, role: facts.BundleImage})
		var pending facts.Fact[*facts.Content]
		switch {
		case j.bundle.Reason == facts.ForNeighbour:
		case at.found.Digest != "":
			pending.Why = facts.TimeRanOut
		case at.OnNode:
			pending.Why = "only a node holds its image"
		}
		j.inspection.update(func(f *findings) { f.content, f.images[0] = pending, at.Image })
		if pending.Why != facts.TimeRanOut {
			return pending
		}
		content, err = j.catalog.imageContent(ctx, at, recent.since)
	}
	if err != nil {
		return facts.Fact[*facts.Content]{Why: reasonOf(err)}
	}
	return facts.Known(content)
}

// judge returns the worst use of one image. Only a failure is confirmed against recent answers.
func (j *job) judge(ctx context.Context, uses []use, cached, recent *view) facts.Image {
	var worst facts.Image
	for i, u := range uses {
		image := cached.check(ctx, u).Image
		if image.Status != facts.ImagePullable && !unanswered(image) {
			image = recent.check(ctx, u).Image
		}
		if i == 0 || gravity(image) > gravity(worst) {
			worst = image
		}
	}
	return worst
}

// unanswered images are never denied, and asking again would only wait again.
func unanswered(image facts.Image) bool {
	return image.Status == facts.ImageUnchecked || image.Status == facts.ImageUnreachable
}

func gravity(image facts.Image) int {
	switch {
	case image.Status == facts.ImagePullable:
		return 0
	case image.OnNode || image.Platforms.Partly:
		return 1
	case image.Doubt != "" || unanswered(image):
		return 2
	case image.Status == facts.ImageUnauthorized:
		return 3
	}
	return 4
}

func (j *job) countNodes(cached, recent *view, w workload) {
	nodes, err := cached.nodes()
	if err != nil {
		if !isAbsent(err) {
			gap := fmt.Sprintf("could not check the platforms of bundle %s: %s", j.bundle.Name, j.session.inspector.unreadable(err, "nodes"))
			j.inspection.update(func(f *findings) { f.gaps = append(slices.Clone(f.gaps), gap) })
		}
		return
	}
	counts := make(map[string]int, len(w.pods))
	for deployment, pod := range w.pods {
		if counts[deployment] = len(eligible(nodes, pod)); counts[deployment] == 0 && len(nodes) > 0 {
			if live, err := recent.nodes(); err == nil {
				counts[deployment] = len(eligible(live, pod))
			}
		}
	}
	j.inspection.update(func(f *findings) { f.eligible = counts })
}
