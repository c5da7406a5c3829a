package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestConfinement writes as the gate's account. Every other test shows that the gate's own writes pass.
func TestConfinement(t *testing.T) {
	c := connect(t)
	c.deployGate(t)
	if !servesAdmissionPolicies(t) {
		t.Skip("this Kubernetes serves no ValidatingAdmissionPolicies")
	}
	subscription, err := c.stage(t, "name: confined\nabout: A plan that waits for approval.\ncatalog: {}\nsubscription: {approval: Manual}").Apply(t.Context(), c, "to get a plan")
	require.NoError(t, err)
	namespace := "--namespace=" + subscription.Namespace
	var plan string
	require.NoError(t, await(t.Context(), func() error {
		plan, _, _ = strings.Cut(mustRun(t, "kubectl", namespace, "get", "installplans", "-o", "name"), "\n")
		if plan == "" {
			return errors.New("OLM has made no plan")
		}
		return nil
	}))
	asGate := func(args ...string) error {
		_, err := run(t.Context(), "kubectl", append(args, "--dry-run=server", "--as=system:serviceaccount:"+gateNamespace+":subgate")...)
		return err
	}

	assert.NoError(t, asGate(namespace, "annotate", plan, "--overwrite", "subgate.io/message=its own"))
	for _, write := range []struct {
		policy string
		args   []string
	}{
		{"subgate-annotations", []string{namespace, "patch", plan, "--type=merge", "-p", `{"spec": {"approved": true}}`}},
		{"subgate-annotations", []string{namespace, "annotate", "subscription", subscription.Name, "--overwrite", "subgate.io/bypass=now"}},
		{"subgate-ca-bundle", []string{"patch", "mutatingwebhookconfiguration", "subgate", "--type=json", "-p", `[{"op": "add", "path": "/webhooks/0/rules/0/resources", "value": ["*"]}]`}},
		{"subgate-ca-secret", []string{"-n", gateNamespace, "create", "secret", "generic", "other"}},
		{"subgate-probe-pods", []string{"-n", "subgate-probe", "run", "other", "--image=registry.test/other", "--override-type=strategic", "--overrides", restrictedPod}},
	} {
		assert.ErrorContains(t, asGate(write.args...), fmt.Sprintf("ValidatingAdmissionPolicy '%s'", write.policy))
	}

	// The controller manager checks each expression against the schemas of the kinds that its policy matches.
	assert.Empty(t, mustRun(t, "kubectl", "get", "validatingadmissionpolicies", "-l", "app.kubernetes.io/name=subgate", "-o", "jsonpath={.items[*].status.typeChecking.expressionWarnings}"))
}

// restrictedPod gets a pod past Pod Security, which comes before the policies.
const restrictedPod = `{"spec": {"containers": [{"name": "other", "securityContext":
	{"runAsNonRoot": true, "allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"}}}]}}`
