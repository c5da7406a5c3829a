package images

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/subgate/subgate/internal/cluster"
	"github.com/subgate/subgate/internal/codes"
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
	bundle    facts.Bundle
}

func (j *job) run(ctx context.Context) {
	cached, recent := j.view(ctx, time.Time{}), j.view(ctx, j.session.env.Since)
	recent.confirming = true
	content := j.readBundle(ctx, recent)
	if j.bundle.Reason == facts.ForNeighbour {
		j.inspection.update(func(f *inspected) { f.content = content })
		return
	}
	// OLM installs from the image, whatever the catalog says of it. The catalog's copy only stands in for one that is unread.
	manifests, read := content.Get()
	if !read {
		manifests = &facts.Content{CSV: j.bundle.Listed}
	}
	j.bundle.Workloads = j.bundle.Render(manifests.CSV, j.bundle.Config)
	w := listImages(&j.bundle, manifests.CSV)
	cached.setImages(ctx, manifests, w)
	recent.setImages(ctx, manifests, w)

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
	j.inspection.update(func(f *inspected) {
		first = len(f.images)
		f.content, f.workloads, f.images, f.omissions = content, j.bundle.Workloads, append(f.images, images...), w.omissions
	})
	if len(images) > 0 {
		j.noteUnread(cached)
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
				if image.Probe != nil {
					image.Probe.Doubt = image.Doubt
				}
			}
			j.inspection.update(func(f *inspected) { f.images[first+i] = image })
			return nil
		})
	}
	_ = group.Wait() // no function returns an error
}

// readBundle returns the bundle's manifests, and checks its image if that is still to be pulled.
func (j *job) readBundle(ctx context.Context, recent *view) (content facts.Fact[*facts.Content]) {
	if j.bundle.Copy != nil {
		// The image stands in for a copy that cannot be read.
		if copied, err := j.bundle.Copy(ctx); err == nil {
			j.inspection.update(func(f *inspected) { f.content, f.images = facts.Fact[*facts.Content]{Gap: facts.TimedOut()}, nil })
			return facts.Known(copied)
		}
	}
	if j.bundle.Image == "" {
		return contentFact(j.catalog.inlineContent(ctx, j.bundle.Inline))
	}
	// Whatever is read from a tag can lead to a denial, so the tag is never taken from an older answer.
	at := recent.check(ctx, use{reference: j.bundle.Image, role: facts.BundleImage})
	found := at.found.Digest != ""
	switch {
	case found:
		content.Gap = facts.TimedOut() // until it has been read
	case at.OnNode:
		content.Gap = facts.Failed("only a node holds its image")
	default:
		content.Gap = imageUnread
	}
	j.inspection.update(func(f *inspected) { f.content, f.images[0] = content, at.Image })
	if !found {
		return content
	}
	return contentFact(j.catalog.imageContent(ctx, at, recent.since))
}

var imageUnread = facts.BlockedBy("its image could not be read", append(codes.With(codes.AboutImage), "CheckIncomplete")...)

func contentFact(content *facts.Content, err error) facts.Fact[*facts.Content] {
	if err != nil {
		return facts.Fact[*facts.Content]{Gap: cluster.GapOf(err)}
	}
	return facts.Known(content)
}

// judge returns the worst use of one image. Only a failure is confirmed against recent answers.
func (j *job) judge(ctx context.Context, uses []use, cached, recent *view) facts.Image {
	var worst facts.Image
	for i, u := range uses {
		first := cached.check(ctx, u)
		image := first.Image
		// Without a demand for recent answers, a second look can only find more credentials.
		if image.Status != facts.ImagePullable && !unanswered(image) && (!recent.since.IsZero() || image.Status != facts.ImageMissing || first.mayNeedLogin) {
			image = recent.check(ctx, u).Image
		}
		rootUser := cmp.Or(worst.RootUser, image.RootUser)
		if i == 0 || severity(image) > severity(worst) {
			worst = image
		}
		worst.RootUser = rootUser
	}
	return worst
}

// unanswered images are never denied, and asking again would only wait again.
func unanswered(image facts.Image) bool {
	return image.Status == facts.ImageUnchecked || image.Status == facts.ImageUnreachable
}

func severity(image facts.Image) int {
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

// noteUnread says what goes unchecked for all of the images.
func (j *job) noteUnread(cached *view) {
	note := func(what, why string) {
		omission := fmt.Sprintf("could not check the %s of bundle %s: %s", what, j.bundle.Name, why)
		j.inspection.update(func(f *inspected) { f.omissions = append(slices.Clone(f.omissions), omission) })
	}
	if _, err := cached.nodes(); err != nil && !isAbsent(err) {
		note("platforms", j.session.inspector.unreadable(err, "nodes"))
	}
	if settings := j.session.settings(); settings.problem == "" && settings.openshift.signatures.unread != "" {
		note("signatures", settings.openshift.signatures.unread)
	}
}
