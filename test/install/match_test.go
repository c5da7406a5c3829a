package install_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/testbed"
)

// testWhichWritesAreSent needs the webhooks to point at a service. They fail
// closed there, so an error in a match condition fails the write.
func testWhichWritesAreSent(t *testing.T, user *testbed.User) {
	ctx := t.Context()
	both := []string{"/mutate", "/validate"}
	expect := func(want []string, response testbed.Response, what string) {
		t.Helper()
		require.NoError(t, response.Err, what)
		assert.ElementsMatch(t, want, response.Warnings, what)
	}

	subscription := testbed.Subscription("default", "etcd", "olm", "catalog")
	expect(both, user.Create(ctx, subscription), "create")
	for _, step := range []struct {
		patch string
		want  []string
	}{
		{`{}`, nil},
		{`{"metadata": {"labels": {"a": "b"}}}`, nil},
		{`{"spec": {"channel": "beta"}}`, both},
		{`{"spec": {"config": {"env": [{"name": "A", "value": "b"}]}}}`, both},
		{`{"metadata": {"annotations": {"subgate.io/verdict": "pass"}}}`, both},
		{`{"metadata": {"annotations": {"subgate.io/verdict": "broken"}}}`, both},
		{`{"metadata": {"annotations": {"other": "a"}}}`, nil},
		{`{"metadata": {"annotations": {"subgate.io/bypass": ""}}}`, both},
		{`{"metadata": {"annotations": {"subgate.io/bypass": null}}}`, both},
		{`{"metadata": {"annotations": null}}`, both},
		{`{"metadata": {"annotations": {"other": "a"}}}`, nil},
		{`{"metadata": {"annotations": null}}`, nil},
	} {
		expect(step.want, user.Patch(ctx, subscription, client.RawPatch(types.MergePatchType, []byte(step.patch))), step.patch)
	}

	expect(nil, user.Create(ctx, testbed.Subscription(testbed.GateNamespace, "etcd", "olm", "catalog")), "the gate's own namespace")
}
