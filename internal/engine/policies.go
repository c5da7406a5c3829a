package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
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

// CompilePolicy returns the policy without its unusable entries, and what was wrong with each.
// The schema cannot tell for certificates and mirror rules, and an object may be older than the schema.
func CompilePolicy(spec v1alpha1.GatePolicySpec) (*policy.Policy, []error) {
	spec = *spec.DeepCopy()
	problems := images.DropUnusable(&spec)
	usable := func(alone v1alpha1.GatePolicySpec) bool {
		_, err := policy.New(alone)
		if err != nil {
			problems = append(problems, err)
		}
		return err == nil
	}
	for _, mode := range []*v1alpha1.Mode{&spec.Mode, &spec.MinimumMode} {
		if !usable(v1alpha1.GatePolicySpec{Mode: *mode}) {
			*mode = ""
		}
	}
	for _, code := range slices.Sorted(maps.Keys(spec.Actions)) {
		if !usable(v1alpha1.GatePolicySpec{Actions: map[string]v1alpha1.Action{code: spec.Actions[code]}}) {
			delete(spec.Actions, code)
		}
	}
	compiled, err := policy.New(spec)
	if err != nil {
		return policy.Default(), append(problems, err)
	}
	return compiled, problems
}

// Policies keeps the policy in force: the cluster's GatePolicy, or the last one read while it cannot be.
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
		p.log.Error(err, "cannot read the GatePolicy; the last one holds")
	// The cache may lag behind an earlier live read.
	case object.UID != p.uid || object.Generation > p.generation:
		p.uid, p.generation = object.UID, object.Generation
		var problems []error
		if p.inForce, problems = CompilePolicy(object.Spec); len(problems) > 0 {
			p.log.Error(errors.Join(problems...), "the GatePolicy holds without its unusable entries")
			metrics.PolicyValid.Set(0)
		} else {
			metrics.PolicyValid.Set(1)
		}
	}
	return p.inForce
}
