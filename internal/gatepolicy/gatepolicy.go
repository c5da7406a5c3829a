// Package gatepolicy reads the GatePolicy, and leaves out the entries that cannot be used.
package gatepolicy

import (
	"context"
	"errors"
	"sync"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/images"
	"github.com/subgate/subgate/internal/metrics"
	"github.com/subgate/subgate/pkg/policy"
)

// Compile returns the policy without its unusable entries, and what was wrong with each.
// The schema cannot tell for certificates and mirror rules, and an object may be older than the schema.
func Compile(spec v1alpha1.GatePolicySpec) (*policy.Policy, []error) {
	spec = *spec.DeepCopy()
	problems := images.DropUnusable(&spec)
	compiled, err := policy.New(spec)
	if unusable, is := errors.AsType[utilerrors.Aggregate](err); is {
		problems = append(problems, unusable.Errors()...)
	}
	return compiled, problems
}

// Loader keeps the policy in force: the cluster's GatePolicy, or the last one read while it cannot be.
type Loader struct {
	log      logr.Logger
	defaults *policy.Policy

	mu         sync.Mutex
	uid        types.UID
	generation int64
	inForce    *policy.Policy
}

// NewLoader starts from the defaults.
func NewLoader(log logr.Logger) *Loader {
	metrics.PolicyValid.Set(1)
	defaults := policy.Default()
	return &Loader{log: log, defaults: defaults, inForce: defaults}
}

// Load returns the policy in force. The pointer stays the same until the policy changes.
func (p *Loader) Load(ctx context.Context, reader client.Reader) *policy.Policy {
	var object v1alpha1.GatePolicy
	err := reader.Get(ctx, types.NamespacedName{Name: v1alpha1.PolicyName}, &object)

	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		p.uid, p.inForce = "", p.defaults
		metrics.PolicyValid.Set(1)
	case err != nil:
		p.log.Error(err, "cannot read the GatePolicy; the last one holds")
	// The cache may lag behind an earlier live read.
	case object.UID != p.uid || object.Generation > p.generation:
		p.uid, p.generation = object.UID, object.Generation
		var problems []error
		p.inForce, problems = Compile(object.Spec)
		if len(problems) > 0 {
			p.log.Error(errors.Join(problems...), "the GatePolicy holds without its unusable entries")
			metrics.PolicyValid.Set(0)
		} else {
			metrics.PolicyValid.Set(1)
		}
	}
	return p.inForce
}
