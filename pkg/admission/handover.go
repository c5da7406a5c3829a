package admission

import (
	"maps"
	"reflect"
	"sync"
	"time"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/subgate/subgate/internal/engine"
	"github.com/subgate/subgate/internal/facts"
	"github.com/subgate/subgate/pkg/policy"
)

// The API server calls the validating webhook moments after the mutating one.
const handoverTime = time.Second

// handover spares the validating webhook a second judgement of a create in which the mutating one found nothing.
// Both would read the same caches. Findings are never handed over, since a denial needs its own confirmation.
type handover struct {
	mu     sync.Mutex
	passes map[creation]pass
}

// creation is what two reviews of one create have in common. Their UIDs differ.
type creation struct {
	namespace, name, user string
	dryRun                bool
	policy                *policy.Policy
	holding               bool
}

type pass struct {
	spec *operators.SubscriptionSpec
	// annotations include the verdict, so that no pass is taken for a create that another replica found at fault.
	annotations map[string]string
	bundle      string
	expires     time.Time
}

func creationOf(r *review, rules rules) creation {
	return creation{r.Namespace, r.sub.Name, r.UserInfo.Username, isDryRun(r.AdmissionRequest), rules.policy, rules.holding()}
}

// leave takes the annotations that the object will have once it is patched.
func (h *handover) leave(r *review, rules rules, report engine.Report, annotations map[string]string) {
	if r.old != nil || len(report.Findings) > 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.passes == nil {
		h.passes = map[creation]pass{}
	}
	now := time.Now()
	maps.DeleteFunc(h.passes, func(_ creation, p pass) bool { return now.After(p.expires) })
	h.passes[creationOf(r, rules)] = pass{r.sub.Spec, annotations, report.Bundle, now.Add(handoverTime)}
}

// take returns a pass once, and only if no other webhook has changed what was judged.
func (h *handover) take(r *review, rules rules) (engine.Report, bool) {
	key := creationOf(r, rules)
	h.mu.Lock()
	p, found := h.passes[key]
	delete(h.passes, key)
	h.mu.Unlock()
	if !found || r.old != nil || time.Now().After(p.expires) || !maps.Equal(p.annotations, r.sub.Annotations) || !reflect.DeepEqual(p.spec, r.sub.Spec) {
		return engine.Report{}, false
	}
	return engine.Report{Bundle: p.bundle, Facts: &facts.Snapshot{}}, true
}
