package images

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/facts"
)

const (
	inspectionLimit = 2 * time.Minute
	// inspectionTTL lets a burst of reviews, and the two webhooks of one request, share the assembling of cached answers.
	inspectionTTL = time.Second
)

// inspectionKey is all that an inspection depends on, other than what it reads for itself.
type inspectionKey struct {
	settings                  *settings
	catalog, subscriber       *owner
	catalogNamespace, secrets string
	namespace, config         string
	placement, puller         string
	bundle, image             string
	reason                    facts.PickReason
	listed                    *operators.ClusterServiceVersion
	inline                    *string
	copied                    bool
}

// inspection is the work on one bundle. It runs in the background, and callers take what it has when their time is up.
type inspection struct {
	done chan struct{}

	mu      sync.Mutex
	found   inspected
	expires time.Time
}

// inspected are the fields of a facts.Bundle that an inspection fills. Their values are replaced, never changed.
type inspected struct {
	content   facts.Fact[*facts.Content]
	workloads []facts.Workload
	images    []facts.Image
	omissions []string
}

func (i *inspection) update(change func(*inspected)) {
	i.mu.Lock()
	defer i.mu.Unlock()
	change(&i.found)
}

func (i *inspection) current() bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.expires.IsZero() || time.Now().Before(i.expires)
}

// Inspect fills the bundle's Content, Workloads and Images from its Step, and adds to its Omissions. subscriber has written the step's config,
// in the namespace where the pods will run. Of a neighbour's images only the bundle image is checked. When ctx ends, what is still open stays unchecked.
func (s *Session) Inspect(ctx context.Context, subscriber facts.Origin, b *facts.Bundle) {
	j := &job{session: s, namespace: subscriber.Namespace, bundle: facts.Bundle{Step: b.Step}, catalog: s.catalogOwner(b.Origin)}
	j.bundle.Config, j.subscriber = b.Config.DeepCopy(), j.catalog
	if len(imageOverrides(b.Config)) > 0 {
		j.subscriber = s.owner(subscriber)
	}
	i := s.start(ctx, j)
	select {
	case <-i.done:
	case <-ctx.Done():
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	b.Content, b.Workloads, b.Images = i.found.content, i.found.workloads, slices.Clone(i.found.images)
	b.Omissions = slices.Concat(b.Omissions, i.found.omissions)
}

// start joins an inspection with the same inputs, or begins one.
func (s *Session) start(ctx context.Context, j *job) *inspection {
	in, key := s.inspector, j.key()
	shared := func() *inspection {
		if i, ok := in.inspections.Get(key); ok && s.env.Since.IsZero() && i.current() {
			return i
		}
		return nil
	}
	in.mu.Lock()
	i := shared()
	in.mu.Unlock()
	if i != nil {
		return i
	}

	j.inspection = &inspection{done: make(chan struct{}), found: j.unchecked()}
	if j.subscriber.inspections.Acquire(ctx, 1) != nil {
		return j.inspection
	}
	in.mu.Lock()
	i = shared()
	if i == nil {
		in.dropExpired()
		in.inspections.Add(key, j.inspection)
	}
	in.mu.Unlock()
	if i != nil {
		j.subscriber.inspections.Release(1)
		return i
	}
	in.group.Go(inspectionLimit, j.run, j.finish)
	return j.inspection
}

// dropExpired lets go of finished inspections, which hold manifests outside the caches' budgets. The caller holds in.mu.
func (in *Inspector) dropExpired() {
	for _, key := range in.inspections.Keys() {
		if i, _ := in.inspections.Peek(key); !i.current() {
			in.inspections.Remove(key)
		}
	}
}

func (j *job) key() inspectionKey {
	key := inspectionKey{
		settings: j.session.settings(), catalog: j.catalog, subscriber: j.subscriber,
		catalogNamespace: j.bundle.Origin.Namespace, secrets: strings.Join(j.bundle.Origin.Secrets, "\x00"), namespace: j.namespace,
		bundle: j.bundle.Name, image: j.bundle.Image, reason: j.bundle.Reason, listed: j.bundle.Listed, copied: j.bundle.Copy != nil,
	}
	key.placement = fmt.Sprint(j.bundle.Placement.NodeSelector, j.bundle.Placement.OpenShift, len(j.bundle.Placement.Tolerations))
	if j.bundle.Puller != nil {
		key.puller = fmt.Sprint(*j.bundle.Puller)
	}
	if len(j.bundle.Inline) > 0 {
		key.inline = &j.bundle.Inline[0]
	}
	if j.bundle.Config != nil {
		config, _ := json.Marshal(j.bundle.Config) // it came from JSON
		key.config = fingerprint(config)
	}
	return key
}

// unchecked is what there is to say before anything is known.
func (j *job) unchecked() (f inspected) {
	f.content.Gap = facts.TimedOut()
	if j.bundle.Image != "" {
		f.content.Gap, f.images = imageUnread, []facts.Image{{Reference: j.bundle.Image, Role: facts.BundleImage, Reason: facts.TimeRanOut}}
	}
	return f
}

func (j *job) finish(err error) {
	i := j.inspection
	i.mu.Lock()
	defer i.mu.Unlock()
	if err != nil {
		i.found.omissions = append(i.found.omissions, "could not check the images of bundle "+j.bundle.Name+": "+err.Error())
	}
	i.expires = time.Now().Add(inspectionTTL)
	j.subscriber.inspections.Release(1)
	close(i.done)
}
