package followup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/pkg/checks"
)

// pollFault leaves time to release a held upgrade within a minute of its image's arrival.
const pollFault = 20 * time.Second

// pollStart leaves time to report a trouble within 45 seconds, of which it must last 30.
const pollStart = 10 * time.Second

// After startTime, which is longer than OLM waits for an install, one that has not finished is polled less and less.
const startTime = 6 * time.Minute

// pollInterval says how long to wait for an event before judging again, or zero for ever. Nothing announces a change in a registry,
// so the delay grows with the time for which the verdict has stood.
func (r *record) pollInterval() time.Duration {
	const soonest, soonestAfterPass, latest = 5 * time.Second, time.Minute, 5 * time.Minute
	delay := min(max(time.Since(r.since), soonest), latest)
	unwatched := func(class checks.Class) bool {
		return slices.ContainsFunc(r.confirmed, func(f checks.Finding) bool { return f.Class.AtLeast(class) && codes.Of(f.Code).Is(codes.Unwatched) })
	}
	switch {
	case !r.installed && len(r.findings) == 0:
		return max(delay, soonestAfterPass)
	case !r.installed:
		return delay
	case unwatched(checks.Waiting) || r.heldUnseen:
		return min(delay, pollFault)
	case unwatched(checks.Advisory):
		return delay
	}
	return 0
}

// sharedCause names the missing images that a subject waits for, unless it waits for anything else that must be polled.
func (r *record) sharedCause() string {
	var images []string
	for _, f := range r.confirmed {
		switch {
		case f.Code == checks.ImageNotFound:
			images = append(images, fmt.Sprint(f.Culprit, f.Class, r.installed))
		case codes.Of(f.Code).Is(codes.Unwatched):
			return ""
		}
	}
	return strings.Join(images, " ")
}

// nextLook says when to judge a subject again if no event comes, or zero for never.
// Of the subjects with one cause, only the newest polls, and the tracker wakes the rest when that one finds a change.
func (t *tracker) nextLook(key subject) time.Duration {
	// A namespace's own pull secrets can end the fault for it alone.
	const backstop = 30 * time.Minute
	r := t.get(key)
	if r.cause == "" {
		return r.pollInterval()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if poller, found := t.pollers[r.cause]; found && poller != key && !r.since.After(t.byNamespace[poller.Namespace][poller].since) {
		return wait.Jitter(backstop/2, 1)
	}
	t.pollers[r.cause] = key
	return r.pollInterval()
}

// nextLookAtPods is nextLook for a subject that may be on its way to running. Only time tells a pod that is slow from one that is stuck.
func (t *tracker) nextLookAtPods(key subject) time.Duration {
	again, now := t.nextLook(key), t.get(key)
	if since := now.startingSince; !since.IsZero() && now.verdict[v1alpha1.DownAnnotation] == "" && (now.installed || now.worst().Class != checks.Broken) {
		return min(cmp.Or(again, time.Hour), max(pollStart, min(time.Since(since)-startTime, 5*time.Minute)))
	}
	return again
}

// endPolling wakes all subjects with a cause, if key was polling for them. The caller holds the lock.
func (t *tracker) endPolling(key subject, cause string) {
	if t.pollers[cause] != key {
		return
	}
	delete(t.pollers, cause)
	for _, records := range t.byNamespace {
		for other, r := range records {
			if r.cause == cause && other != key {
				t.wake(other)
			}
		}
	}
}
