package install_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
)

// TestChartMatchesConfig shows that the chart does the same.
func TestWhenANodeIsAsked(t *testing.T) {
	for env, want := range map[string]string{
		"":                      "before-denial",
		"OVERLAY=cert-manager":  "before-denial",
		"OVERLAY=openshift":     "",
		"COMPONENTS=node-probe": "always",
		"COMPONENTS=node-probe OVERLAY=cert-manager": "always",
		"COMPONENTS=node-probe OVERLAY=openshift":    "always",
	} {
		objects := parse(t, succeeds(t, deploy(t, "render", strings.Fields(env)...)))
		flags := map[string]string{}
		for _, arg := range typed[appsv1.Deployment](t, objects["Deployment subgate-system/subgate"]).Spec.Template.Spec.Containers[0].Args {
			name, value, _ := strings.Cut(arg, "=")
			flags[name] = value
		}
		assert.Equal(t, want, flags["--probe-when"], env)
		assert.Equal(t, want != "", flags["--probe-namespace"] == "subgate-probe", env)
		for _, key := range []string{"Namespace /subgate-probe", "RoleBinding subgate-probe/subgate-probe", "ResourceQuota subgate-probe/subgate-probe"} {
			assert.Equal(t, want != "", objects[key] != nil, "%s with %q", key, env)
		}
	}
}

func TestCustomResourcesAreReadUnlessTurnedOff(t *testing.T) {
	for env, want := range map[string]bool{"": true, "OVERLAY=openshift": true, "COMPONENTS=custom-resources": true, "CUSTOM_RESOURCES=false": false} {
		objects := parse(t, succeeds(t, deploy(t, "render", strings.Fields(env)...)))
		assert.Equal(t, want, objects["ClusterRoleBinding /subgate-custom-resources"] != nil, env)
	}
	assert.Contains(t, deploy(t, "render", "COMPONENTS=custom-resources", "CUSTOM_RESOURCES=false").Stderr, "drop one")
}
