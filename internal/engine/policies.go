package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/images"
	"github.com/subgate/subgate/internal/metrics"
	"github.com/subgate/subgate/pkg/policy"
)

// CompilePolicy validates the whole of a spec, including what its schema cannot: certificates, ranges and mirror rules.
func CompilePolicy(spec v1alpha1.GatePolicySpec) (*policy.Policy, error) {
	compiled, err := policy.New(spec)
	if err = errors.Join(err, images.Validate(&spec)); err != nil {
		return nil, err
	}
	return compiled, nil
}

// Policies keeps the policy in force: the cluster's GatePolicy, or the last good one while it is unusable.
type Policies struct {
	log      logr.Logger
	defaults *policy.Policy

	mu         sync.Mutex
	uid        types.UID
	generation int64
	inForce    *policy.Policy
}

// NewPolicies starts from the defaults.
func NewPolicies(log logr.Logger) *Policies {
	metrics.PolicyValid.Set(1)
	defaults := policy.Default()
	return &Policies{log: log, defaults: defaults, inForce: defaults}
}

// Load returns the policy in force. The pointer stays the same until the policy changes.
func (p *Policies) Load(ctx context.Context, reader client.Reader) *policy.Policy {
	var object v1alpha1.GatePolicy
	err := reader.Get(ctx, types.NamespacedName{Name: v1alpha1.PolicyName}, &object)

	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		p.uid, p.inForce = "", p.defaults
		metrics.PolicyValid.Set(1)
	case err != nil:
		p.log.Error(err, "cannot read the GatePolicy; the last good one holds")
	// The cache may lag behind an earlier live read.
	case object.UID != p.uid || object.Generation > p.generation:
		p.uid, p.generation = object.UID, object.Generation
		compiled, err := CompilePolicy(object.Spec)
		if err != nil {
			p.log.Error(err, "the GatePolicy is unusable; the last good one holds")
			metrics.PolicyValid.Set(0)
			break
		}
		p.inForce = compiled
		metrics.PolicyValid.Set(1)
	}
	return p.inForce
}
