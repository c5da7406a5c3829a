package integration

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/cli"
	"github.com/subgate/subgate/internal/status"
	"github.com/subgate/subgate/test/testbed"
)

// status returns the exit code of kubectl subgate status, and its output with single spaces.
func (b *bed) status(t *testing.T, args ...string) (int, string) {
	var out strings.Builder
	code := cli.Run(t.Context(), append([]string{"status", "--kubeconfig", b.Kubeconfig, "--cache-dir", t.TempDir()}, args...), genericiooptions.IOStreams{Out: &out, ErrOut: &out})
	return code, regexp.MustCompile(" +").ReplaceAllString(out.String(), " ")
}

func (b *bed) awaitStatus(t *testing.T, wantCode int, parts ...string) {
	t.Helper()
	require.NoError(t, testbed.Poll(t.Context(), func() error {
		code, out := b.status(t)
		if code != wantCode || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(out, part) }) {
			return fmt.Errorf("want exit %d and %q; got exit %d:\n%s", wantCode, parts, code, out)
		}
		t.Log("\n" + out)
		return nil
	}))
}

func TestStatus(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	b := newBed(t, testbed.Options{})
	b.awaitStatus(t, 1, `"subgate" not found`, "no answer from the mutate or the validate webhook", "not gating")

	require.NoError(t, b.startGate(ctx, testbed.GateOptions{}))
	b.awaitStatus(t, 0, "Dry run ok", "Certificate ok", "global catalogs are in namespace olm", "Catalogs ok 1 of 1", "Registries ok 1 of the 1",
		"may not get secrets (ClusterRole subgate-pull-secrets)")

	setPolicy := func(change func(*v1alpha1.GatePolicySpec)) {
		spec := b.basePolicy()
		change(&spec)
		require.NoError(t, b.SetPolicy(ctx, spec))
	}
	setPolicy(func(spec *v1alpha1.GatePolicySpec) { spec.Images.CertificateAuthorities = nil })
	b.awaitStatus(t, 0, "certificate from an unknown authority", "fix: add its CA")

	// Each line of policy that it prints must be all that it takes.
	host, _, _ := strings.Cut(b.content.Bundles[0].Image, "/")
	var allowed []string
	for _, next := range []string{b.server.Addr, host} {
		setPolicy(func(spec *v1alpha1.GatePolicySpec) { spec.Network.Allow = allowed })
		b.awaitStatus(t, 0, fmt.Sprintf("network: {allow: [%q]}", next))
		allowed = append(allowed, next)
	}
	setPolicy(func(spec *v1alpha1.GatePolicySpec) { spec.Network.Allow, spec.Mode = allowed, v1alpha1.ModeOff })
	b.awaitStatus(t, 1, "Catalogs ok", "Registries ok", "Dry run ok", "Policy failing")

	setPolicy(func(*v1alpha1.GatePolicySpec) {})
	require.NoError(t, b.Kubectl(ctx, "", "delete", "clusterrolebinding", "subgate-follow-up").Err)
	b.server.SetDown(true)
	b.awaitStatus(t, 0, "patch subscriptions", "Catalogs blind olm/common")

	code, out := b.status(t, "--as", "nobody")
	assert.Equal(t, 2, code, out)

	b.gate.Kill()
	b.awaitStatus(t, 1, "Webhooks ok", "Dry run failing", "not gating")
}

func TestAStatusRequestIsNoWayPastTheGate(t *testing.T) {
	t.Parallel()
	s := shared(t).space(t, v1alpha1.ModeEnforce)
	sub := s.sub("broken")
	sub.Annotations = map[string]string{status.Annotation: "true"}
	assert.ErrorContains(t, s.actor.Client.Create(s.ctx, sub), "ImageNotFound")
}

func TestGatePolicyStatus(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	b := newBed(t, testbed.Options{})
	// The gate would refuse this, had it been running.
	spec := b.basePolicy()
	spec.Images.CertificateAuthorities = []v1alpha1.CertificateAuthority{{PEM: "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"}}
	require.NoError(t, errors.Join(b.SetPolicy(ctx, spec), b.startGate(ctx, testbed.GateOptions{})))
	awaitReady := func(state string) string {
		require.NoError(t, b.Kubectl(ctx, "", "wait", "gatepolicy/cluster", "--for=condition=Ready="+state, "--timeout="+testbed.Patience.String()).Err)
		var stored v1alpha1.GatePolicy
		require.NoError(t, b.Client.Get(ctx, client.ObjectKey{Name: v1alpha1.PolicyName}, &stored))
		assert.Equal(t, stored.Generation, stored.Status.ObservedGeneration)
		return b.Kubectl(ctx, "", "get", "gatepolicy", "-o", "wide").Stdout
	}
	assert.Regexp(t, `False +in force without its unusable entries: .*certificateAuthorities`, awaitReady("False"))
	require.NoError(t, b.SetPolicy(ctx, v1alpha1.GatePolicySpec{Mode: v1alpha1.ModeAudit, MinimumMode: v1alpha1.ModeWarn}))
	assert.Regexp(t, `cluster +audit +warn +True +namespaces without a label are in mode warn`, awaitReady("True"))
}
