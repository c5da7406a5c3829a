package gatepolicy

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/subgate/subgate/api/v1alpha1"
)

func TestAnUnusableEntryCostsOnlyItself(t *testing.T) {
	compiled, problems := Compile(v1alpha1.GatePolicySpec{
		Mode: v1alpha1.ModeEnforce, MinimumMode: "loud", Network: v1alpha1.Network{Deny: []string{"10.0.0.0/33", "10.0.0.0/8"}},
		Actions: map[string]v1alpha1.Action{"OfALaterRelease": v1alpha1.ActionDeny, "Deprecated": v1alpha1.ActionDeny},
	})
	assert.Len(t, problems, 3)
	assert.Equal(t, v1alpha1.ModeEnforce, compiled.Mode(nil))
	assert.Equal(t, []string{"10.0.0.0/8"}, compiled.Spec().Network.Deny)
	assert.Equal(t, map[string]v1alpha1.Action{"Deprecated": v1alpha1.ActionDeny}, compiled.Spec().Actions)
}
