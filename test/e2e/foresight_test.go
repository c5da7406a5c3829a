package e2e

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/subgate/subgate/test/scenario"
)

// expectRehearsal repeats a dry run until the gate's answer is the wanted one.
func (c *cluster) expectRehearsal(t *testing.T, s *scenario.Scenario, want scenario.Expectation) {
	t.Helper()
	require.NoError(t, await(t.Context(), func() error { return want.Check(rehearse(t, c, s, s.Apply)) }))
}

// undo runs a command when the test ends.
func undo(t *testing.T, program string, args ...string) {
	t.Cleanup(func() {
		_, err := run(context.Background(), program, args...)
		require.NoError(t, err)
	})
}

func TestTheClusterItselfIsInTheWay(t *testing.T) {
	c := connect(t)
	c.deployGate(t)

	t.Run("a node that is full", func(t *testing.T) {
		const widgets = "example.com/widgets"
		mustRun(t, "kubectl", "patch", "node", "node", "--subresource=status", "-p", fmt.Sprintf(`{"status": {"capacity": {%[1]q: "3"}, "allocatable": {%[1]q: "3"}}}`, widgets))
		asking := func(name string, count int) *scenario.Scenario {
			return c.stage(t, fmt.Sprintf("{name: %s, about: A full node., catalog: {form: no-image}, bundles: [{pod: {containers: [{name: operator, resources: {limits: {%s: %d}}}]}}]}", name, widgets, count))
		}
		first, tooMany, fitting := asking("full-first", 2), asking("full-second", 2), asking("full-third", 1)
		sub, err := first.Apply(t.Context(), c, "")
		require.NoError(t, err)
		c.awaitInstalled(t, first, sub)

		c.expectRehearsal(t, tooMany, scenario.Expectation{Findings: []scenario.Finding{"PodUnschedulable=Advisory"}, Mentions: []string{"other pods have requested too much"}})
		c.expectRehearsal(t, fitting, scenario.Expectation{})
		sub, err = tooMany.Apply(t.Context(), c, "")
		require.NoError(t, err)
		require.NoError(t, c.AwaitStall(t.Context(), sub, []string{"Insufficient " + widgets}))
	})

	t.Run("OLM's own controller is down", func(t *testing.T) {
		s := c.stage(t, "{name: olm-down, about: OLM is down., catalog: {form: no-image}}")
		scale := []string{"-n", globalNamespace, "scale", "deployment", "olm-operator"}
		undo(t, "kubectl", append(scale, "--replicas=1")...)
		mustRun(t, "kubectl", append(scale, "--replicas=0")...)
		c.expectRehearsal(t, s, scenario.Expectation{Findings: []scenario.Finding{"OLMUnavailable=Waiting"}, Mentions: []string{"olm/olm-operator"}})
		sub, err := s.Apply(t.Context(), c, "")
		require.NoError(t, err)
		c.awaitVerdict(t, sub, "OLMUnavailable=Waiting")

		mustRun(t, "kubectl", append(scale, "--replicas=1")...)
		c.awaitInstalled(t, s, sub)
	})
}

// The gate's network rules stand in for a hosted control plane, and for a registry that only nodes can reach.
func TestAHoldFromWhatOLMHasUnpacked(t *testing.T) {
	c := connect(t)
	c.runPackageServer(t)
	c.deployGate(t)
	s := c.stage(t, `
name: out-of-reach
about: The gate can reach neither the catalog nor the bundle image.
only: node
catalog: {}
then:
- publish: [{}, {minKubeVersion: 9.0.0}]
  held: $name.v1.1.0
  verdicts: [{findings: [KubeVersionUnsupported=Broken, CatalogUnreachable=Unverified, RegistryUnreachable=Unverified]}]
- publish: [{}]
  verdicts: [{findings: [CatalogUnreachable=Unverified]}]
- publish: [{}, {minKubeVersion: 9.0.0}]
  held: $name.v1.1.0
- publish: [{}, {minKubeVersion: 9.0.0}, {replaces: 1.0.0, skips: [1.1.0]}]
  olm: {installs: [$name.v1.2.0]}`)
	sub, err := s.Apply(t.Context(), c, "")
	require.NoError(t, err)
	c.awaitInstalled(t, s, sub)

	defer c.applyPolicy(t)
	mustRun(t, "kubectl", "patch", "gatepolicy", "cluster", "--type=merge", "-p", `{"spec": {"network": {"allow": null, "deny": ["10.0.0.0/8"]}}}`)
	c.awaitVerdict(t, sub, "CatalogUnreachable=Unverified")
	c.act(t, s, sub, 0)
	stored := func() string {
		return mustRun(t, "kubectl", "-n", gateNamespace, "get", "configmap", "holds."+s.Name, "--ignore-not-found", "-o", "yaml")
	}
	require.Contains(t, stored(), s.Name+".v1.1.0")
	require.NoError(t, await(t.Context(), func() error { return c.failsClosed(t.Context(), sub.Namespace, s.Name+".v1.1.0") }))

	// The catalog withdraws the release, and then offers it again. OLM has it unpacked by then, so an old one shows nothing at all.
	c.act(t, s, sub, 1)
	require.Empty(t, stored())
	c.act(t, s, sub, 2)
	require.NoError(t, await(t.Context(), func() error { return c.failsClosed(t.Context(), sub.Namespace, s.Name+".v1.1.0") }))
	c.act(t, s, sub, 3)
}
