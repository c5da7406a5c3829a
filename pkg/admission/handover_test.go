package admission

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/pkg/checks"
	"github.com/subgate/subgate/pkg/policy"
)

var annotated = create(`{"metadata":{"name":"etcd","annotations":{"subgate.io/verdict":"pass"}},"spec":{"name":"etcd"}}`)

// afterAPass returns a gate whose mutating webhook has found nothing, and that denies whatever it judges from now on.
func afterAPass(t *testing.T) *Gate {
	var findings []checks.Finding
	gate := strictGate(t, func() []checks.Finding { return findings })
	require.Contains(t, string(post(t, gate.Mutating(), create(subscription)).Patch), `"subgate.io/verdict":"pass"`)
	findings = broken()
	return gate
}

func TestAPassIsHandedOverOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := afterAPass(t)
		first := post(t, gate.Validating(), annotated)
		assert.True(t, first.Allowed)
		assert.Equal(t, "pass", first.AuditAnnotations["verdict"])
		assert.False(t, post(t, gate.Validating(), annotated).Allowed)
	})
}

func TestAPassIsHandedOverToNoOtherWrite(t *testing.T) {
	for name, change := range map[string][2]string{
		"name":            {`"metadata":{"name":"etcd"`, `"metadata":{"name":"other"`},
		"namespace":       {`"team"`, `"other"`},
		"channel":         {`"spec":{`, `"spec":{"channel":"typo",`},
		"config":          {`"spec":{`, `"spec":{"config":{"nodeSelector":{"a":"b"}},`},
		"another verdict": {`"pass"`, `"broken"`},
		"annotation":      {`"annotations":{`, `"annotations":{"olm.generated-by":"plan",`},
		"user":            {`"uid":"1"`, `"uid":"1","userInfo":{"username":"other"}`},
		"dry run":         {`"uid":"1"`, `"uid":"1","dryRun":true`},
		"update":          {`"CREATE"`, `"UPDATE","oldObject":{"spec":{"name":"old"}}`},
	} {
		synctest.Test(t, func(t *testing.T) {
			assert.False(t, post(t, afterAPass(t).Validating(), strings.Replace(annotated, change[0], change[1], 1)).Allowed, name)
		})
	}
}

func TestAPassEndsWithItsTimeAndItsPolicy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate := afterAPass(t)
		time.Sleep(handoverTime + time.Millisecond)
		assert.False(t, post(t, gate.Validating(), annotated).Allowed)

		gate = afterAPass(t)
		next, err := policy.New(v1alpha1.GatePolicySpec{Mode: v1alpha1.ModeStrict})
		require.NoError(t, err)
		gate.Policy = func(context.Context, client.Reader) *policy.Policy { return next }
		assert.False(t, post(t, gate.Validating(), annotated).Allowed)
	})
}

func TestFindingsAreNeverHandedOver(t *testing.T) {
	gate := strictGate(t, broken)
	require.Contains(t, string(post(t, gate.Mutating(), create(subscription)).Patch), `"subgate.io/verdict":"broken"`)
	assert.Empty(t, gate.handover.passes)
}
