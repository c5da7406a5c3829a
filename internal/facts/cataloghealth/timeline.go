package cataloghealth

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/subgate/subgate/internal/facts"
)

// No object records when a catalog was last READY. Each function here gives a bound that errs towards "recently".

// specTime returns the latest time at which the spec can have been written.
func specTime(c *facts.Catalog) time.Time {
	written := c.Source.CreationTimestamp.Time
	if c.Source.Generation <= 1 {
		return written
	}
	for _, entry := range c.Source.ManagedFields {
		if entry.Time != nil && entry.Time.After(written) && ownsSpec(entry) {
			written = entry.Time.Time
		}
	}
	return written
}

func ownsSpec(entry metav1.ManagedFieldsEntry) bool {
	owned, spec := facts.ManagedFields(entry), fieldpath.FieldNameElement("spec")
	return owned.Members.Has(spec) || !owned.WithPrefix(spec).Empty()
}

// notServingSince returns the earliest time from which the catalog is known not to have served.
func notServingSince(c *facts.Catalog, now time.Time) time.Time {
	bounds := []time.Time{c.NotReadySince, podsUnreadySince(c)}
	// OLM stamps lastConnect whenever it writes the state, so the state is at least that old.
	if state := c.Source.Status.GRPCConnectionState; state != nil && state.LastObservedState != "READY" {
		bounds = append(bounds, state.LastConnectTime.Time)
	}
	since := now
	for _, bound := range bounds {
		if !bound.IsZero() && bound.Before(since) {
			since = bound
		}
	}
	// A status restored from a backup can be older than its object.
	if created := c.Source.CreationTimestamp.Time; since.Before(created) {
		return created
	}
	return since
}

// OLM creates a catalog's first pod within this time, so a pod that is no newer had no forerunner that served.
const firstPodDelay = time.Minute

// neverServed reports whether OLM cannot hold a snapshot of the catalog. A change of spec does not drop a snapshot.
func neverServed(c *facts.Catalog) bool {
	if !c.LastReady.IsZero() || connectionState(c.Source) == "READY" {
		return false
	}
	created := c.Source.CreationTimestamp.Time
	if watchedFromBirth := !c.NotReadySince.IsZero() && !c.NotReadySince.After(created); watchedFromBirth {
		return true
	}
	if c.Source.Generation > 1 {
		return false
	}
	if connectionState(c.Source) == "" {
		return true
	}
	for i := range c.Pods.Value {
		if pod := &c.Pods.Value[i]; pod.CreationTimestamp.Sub(created) < firstPodDelay && podNeverReady(pod) {
			return true
		}
	}
	return false
}
