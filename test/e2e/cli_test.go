package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/cli"
	"github.com/subgate/subgate/test/scenario"
)

// subgate runs the command line as on a laptop: out here no Service's name resolves.
func subgate(ctx context.Context, stdin string, args ...string) (code int, output string) {
	var out strings.Builder
	code = cli.Run(ctx, args, genericiooptions.IOStreams{In: strings.NewReader(stdin), Out: &out, ErrOut: &out})
	return code, out.String()
}

// awaitOutput runs a command until its output holds every part, and requires its exit code then.
func awaitOutput(t *testing.T, wantCode int, args []string, parts ...string) {
	t.Helper()
	var code int
	var out string
	require.NoError(t, await(t.Context(), func() error {
		code, out = subgate(t.Context(), "", args...)
		for _, part := range parts {
			if !strings.Contains(out, part) {
				return fmt.Errorf("%q is not in:\n%s", part, out)
			}
		}
		return nil
	}))
	assert.Equal(t, wantCode, code, out)
	t.Log("\n" + out)
}

func (c *cluster) subscribe(t *testing.T, s *scenario.Scenario) {
	t.Helper()
	_, err := s.Apply(t.Context(), c, "to see what the command line says")
	require.NoError(t, err)
}

func TestCommandLine(t *testing.T) {
	c := connect(t)
	c.deployGate(t)

	for name, catalog := range map[string]string{"cli-image": "{}", "cli-address": "{servedFrom: cli-address}"} {
		t.Run("port-forward/"+name, func(t *testing.T) {
			t.Parallel()
			s := c.stage(t, "name: "+name+"\nabout: A catalog that only the cluster's network reaches.\ncatalog: "+catalog)
			sub := s.Subscription.Object()
			check := func(args ...string) (int, string) {
				manifest, err := yaml.Marshal(sub)
				require.NoError(t, err)
				return subgate(t.Context(), string(manifest), append([]string{"check", "-f", "-", "--fail-on", "unverified"}, args...)...)
			}
			code, out := check()
			assert.Equal(t, 0, code, out)
			assert.Contains(t, out, "pass ("+name+".v1.0.0)")

			sub.Spec.Channel = "stabel"
			code, out = check()
			assert.Equal(t, 1, code, out)
			assert.Contains(t, out, `did you mean "stable"?`)

			// A user who may read everything but not forward shows that the forward is what is used.
			require.NoError(t, apply(t.Context(), fmt.Sprintf(readerRole, name)))
			t.Cleanup(func() {
				_, err := run(context.WithoutCancel(t.Context()), "kubectl", "delete", "clusterrole,clusterrolebinding", name)
				assert.NoError(t, err)
			})
			require.NoError(t, await(t.Context(), func() error {
				_, out = check("--as", name)
				if !strings.Contains(out, "CatalogUnreachable") || !strings.Contains(out, "pods/portforward") {
					return fmt.Errorf("the missing permission is not named:\n%s", out)
				}
				return nil
			}))

			c.subscribe(t, s)
			awaitOutput(t, 0, []string{"explain", name, "-n", name}, "installed; "+name+".v1.0.0 has succeeded", "Findings: none")
			awaitOutput(t, 0, []string{"audit", "-n", name}, "1 pass. Passed.")
		})
	}

	for name, stuck := range map[string]struct {
		setUp string
		code  int
		says  []string
	}{
		"cli-sidecar": {"bundles: [{sidecars: [{name: proxy, missing: true, unlisted: true}]}]", 1, []string{
			"cli-sidecar: stuck: operator image registry.test:5000/cli-sidecar/proxy", ": Complete", "ClusterServiceVersion cli-sidecar.v1.0.0", "container proxy: ",
		}},
		"cli-bundle":  {"bundles: [{image: {missing: true}}]", 1, []string{"cli-bundle: stuck: bundle image", "unpacking cli-bundle.v1.0.0", "container pull: "}},
		"cli-channel": {"subscription: {channel: stabel}\ngate: {findings: [ChannelNotFound=Broken]}\nolm: {stalls: [no operators found]}", 1, []string{`cli-channel: stuck: package "cli-channel" has no channel "stabel"`, "ResolutionFailed: "}},
		"cli-manual":  {"subscription: {approval: Manual}", 0, []string{"cli-manual: waiting for someone to approve InstallPlan install-"}},
		// The gate cannot prove that nodes hold no credentials, so the cause comes from the pod.
		"cli-private": {"bundles: [{operator: {registry: private}}]", 1, []string{`container "operator" cannot pull`, "ImageUnauthorized [Unverified]"}},
		"cli-dependency": {"bundles: [{requires: {cli-needed: '>=1.0.0'}}]\npackages: [{name: cli-needed, bundles: [{operator: {missing: true}}]}]", 0, []string{
			"cli-dependency: installed, but Pod cli-needed", "cli-needed/operator",
		}},
		"cli-version": {"bundles: [{minKubeVersion: 1.99.0}]", 1, []string{"KubeVersionUnsupported [Broken]", "RequirementsNotMet"}},
	} {
		t.Run("explain/"+name, func(t *testing.T) {
			t.Parallel()
			c.subscribe(t, c.stage(t, "name: "+name+"\nabout: An install that does not finish.\ncatalog: {}\n"+stuck.setUp))
			awaitOutput(t, stuck.code, []string{"explain", name, "-n", name}, stuck.says...)
		})
	}
}

const readerRole = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s}
rules:
- {apiGroups: [operators.coreos.com, subgate.io, apiregistration.k8s.io, apps], resources: ["*"], verbs: [get, list]}
- {apiGroups: [""], resources: [pods, services, namespaces, nodes, serviceaccounts], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: User, name: %[1]s}]
`
