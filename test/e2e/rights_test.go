package e2e

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/pkg/checks"
)

var listedRules = regexp.MustCompile(`a (Role|ClusterRole)( in kube-system)? with rules: (\S+)`)

// The API server here guards owner references as OpenShift's does, and one CRD has the gate take the cluster for OpenShift.
func TestTheListedRightsAreEnough(t *testing.T) {
	c, ctx := connect(t), t.Context()
	c.deployGate(t)
	const constraints = "securitycontextconstraints.security.openshift.io"
	undo(t, "kubectl", "delete", "crd", constraints)
	require.NoError(t, apply(ctx, `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "`+constraints+`"},
"spec": {"group": "security.openshift.io", "scope": "Cluster", "names": {"kind": "SecurityContextConstraints", "plural": "securitycontextconstraints"},
"versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}}`))

	s := c.stage(t, `
name: listed-rights
about: The group's account gets the rules that the gate lists, and no more.
only: node
catalog: {form: no-image}
groups: [{serviceAccountName: installer}]
objects:
- {apiVersion: v1, kind: ServiceAccount, metadata: {name: installer, namespace: $name}, secrets: [{name: token}]}
- {apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token, metadata: {name: token, namespace: $name, annotations: {kubernetes.io/service-account.name: installer}}}
bundles:
- &bundle
  provides: [Widget.$name.test]
  webhooks: [{}, {type: MutatingAdmissionWebhook, generateName: defaults.$name.test}]
  manifests: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}]
  csv: {spec: {install: {spec: {clusterPermissions: [{serviceAccountName: $name, rules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]}]}}}}
then:
- publish: [*bundle, *bundle]
  olm: {installs: [$name.v1.1.0]}
  verdicts: [{}]`)
	sub, err := s.Apply(ctx, c, "")
	require.NoError(t, err)
	require.NoError(t, c.AwaitStall(ctx, sub, []string{"cannot create resource"}))
	var fix string
	require.NoError(t, await(ctx, func() (err error) { fix, err = fixFor(ctx, sub, checks.OperatorGroupAccountForbidden); return err }))
	t.Log(fix)

	roles := listedRules.FindAllStringSubmatch(fix, -1)
	assert.Len(t, roles, 3)
	// The Role of its own namespace comes last, since OLM tries again when that changes.
	for i := len(roles) - 1; i >= 0; i-- {
		kind, namespace := roles[i][1], s.Name
		if roles[i][2] != "" {
			namespace = "kube-system"
		}
		head := fmt.Sprintf(`"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": %q, "namespace": %q}`, s.Name, namespace)
		require.NoError(t, apply(ctx, fmt.Sprintf(`{%s, "kind": %q, "rules": %s}`, head, kind, roles[i][3])))
		require.NoError(t, apply(ctx, fmt.Sprintf(`{%s, "kind": "%sBinding", "roleRef": {"kind": %[2]q, "name": %[3]q}, "subjects": [{"kind": "ServiceAccount", "name": "installer", "namespace": %[3]q}]}`, head, kind, s.Name)))
		undo(t, "kubectl", "-n", namespace, "delete", kind+","+kind+"Binding", s.Name)
	}
	c.awaitInstalled(t, s, sub)
	c.act(t, s, sub, 0)
}
