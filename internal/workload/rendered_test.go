package workload

import (
	"fmt"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/internal/facts"
)

func TestTheFirstReleasesOfOLMv1RenderOtherAccountsAndRules(t *testing.T) {
	var csv operators.ClusterServiceVersion
	require.NoError(t, yaml.Unmarshal([]byte(`spec: {install: {spec: {
  permissions: [{serviceAccountName: default, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}],
  deployments: [{name: app, spec: {template: {spec: {serviceAccountName: other}}}}]}}}`), &csv))
	for release, want := range map[string][]string{
		"4.18.3": {"ClusterRole 1", "ClusterRoleBinding 1", "Deployment 0", "ServiceAccount 0"},
		"v1.5.1": {"ClusterRole 2", "ClusterRoleBinding 2", "Deployment 0"},
	} {
		s := &facts.Snapshot{V1: facts.V1{Extension: &extensions.ClusterExtension{}, Manager: facts.Known(facts.Manager{Minors: facts.MinorsOf(release)})}}
		var got []string
		for _, m := range Manifests(s, &facts.Content{CSV: &csv}) {
			got = append(got, fmt.Sprint(m.Kind, " ", len(m.Rules)))
		}
		assert.Equal(t, want, got, release)
	}
}
