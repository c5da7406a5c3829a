package compat

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

type bed struct {
	*testbed.Cluster
	site *testbed.Site
}

// newBed starts a cluster with the catalog olm/common, and a namespace for each of its packages.
func newBed(t *testing.T) bed {
	release(t)
	b, ctx := bed{Cluster: testbed.New(t, testbed.Options{})}, t.Context()
	var err error
	b.site, err = testbed.StartSite()
	require.NoError(t, err)
	t.Cleanup(b.site.Close)
	content, err := b.site.Publish(ctx,
		fixture.Package{Name: "good"}, app,
		fixture.Package{Name: "needy", Bundles: []fixture.Bundle{{Requires: map[string]string{"absent": ">=1.0.0"}}}},
		fixture.Package{Name: "broken", Bundles: []fixture.Bundle{{Operator: fixture.Image{Missing: true}}}},
		fixture.Package{Name: "deprecated", Deprecated: "use good"})
	require.NoError(t, err)
	server, err := testbed.Serve(content, fixture.CSVMetadata)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	require.NoError(t, errors.Join(
		b.CreateNode(ctx, "node", runtime.GOARCH), b.SetPolicy(ctx, b.site.Policy()),
		b.CreateReadyCatalog(ctx, testbed.CatalogSource(testbed.GlobalNamespace, "common", server.Addr))))
	for _, p := range content.Packages {
		require.NoError(t, b.CreateNamespace(ctx, p.Name, nil))
		require.NoError(t, b.CreateOperatorGroup(ctx, testbed.OperatorGroup(p.Name, "group", p.Name)))
	}
	return b
}

// start installs and runs the gate of a source folder. An empty one is the checkout.
func (b bed) start(t *testing.T, source string) *testbed.Gate {
	gate, err := b.StartGate(t.Context(), testbed.GateOptions{Source: source, FailClosed: true, Patient: true, Args: []string{"--leader-elect=false"}})
	require.NoError(t, err)
	return gate
}

// awaitOne waits until a gauge of the follow-up controller is 1.
func awaitOne(t *testing.T, gate *testbed.Gate, name, label string) {
	t.Helper()
	require.NoError(t, testbed.Poll(t.Context(), func() error {
		if value, err := gate.Metric(t.Context(), name, label); err != nil || value != 1 {
			return errors.Join(err, fmt.Errorf("%s{%s} is %v", name, label, value))
		}
		return nil
	}))
}

func subscription(pkg string) *operators.Subscription {
	return testbed.Subscription(pkg, pkg, testbed.GlobalNamespace, "common")
}

// Wording may improve, so of these fields only the name and the type count.
var prose = regexp.MustCompile(`^(.*/(?:summary|detail|fix|cause|notes|skipped|incomplete|messages|text|markdown|waiver)=\S+) .*`)

func TestExitCodesAndJSON(t *testing.T) {
	b := newBed(t)
	released, current := binaries(t, "kubectl-subgate")
	manifest := func(pkg string) string {
		encoded, err := json.Marshal(subscription(pkg))
		require.NoError(t, err)
		return string(encoded)
	}
	require.NoError(t, b.Client.Create(t.Context(), subscription("broken")))
	for _, c := range []struct {
		line, input string
		code        int
	}{
		{"check -f - -o json", manifest("good"), 0},
		{"check -f - -o json --skip-images", manifest("good"), 0},
		{"check -f - -o json", manifest("broken"), 1},
		{"check -f - -o json --fail-on never", manifest("broken"), 0},
		{"check -f - -o json", manifest("deprecated"), 0},
		{"check -f - -o json --fail-on advisory", manifest("deprecated"), 1},
		{"check -f - -o json", "", 0},
		{"audit -A -o json", "", 1},
		{"explain broken -n broken -o json", "", 1},
		{"images -A -o json", "", 1},
		{"images -A -o json --missing", "", 1},
		{"check -f - --require-subscriptions", "", 2},
		{"check -f absent.yaml", "", 2},
		{"check -f -", strings.Replace(manifest("good"), `"source"`, `"sauce"`, 1), 2},
		{"explain absent", "", 2},
		{"audit --no-such-flag", "", 2},
	} {
		t.Run(c.line, func(t *testing.T) {
			answer := func(binary string) (fields []string) {
				out, code := b.Run(t.Context(), c.input, binary, strings.Fields(c.line)...), 0
				if exit, failed := errors.AsType[*exec.ExitError](out.Err); failed {
					code = exit.ExitCode()
				}
				require.Equal(t, c.code, code, "%s: %s%s", binary, out.Stdout, out.Stderr)
				if c.code != 2 {
					for _, leaf := range leaves(t, out.Stdout) {
						fields = append(fields, prose.ReplaceAllString(leaf, "$1"))
					}
				}
				return fields
			}
			if was, is := answer(released), answer(current); c.code != 2 {
				assertKept(t, was, is)
			}
		})
	}
}

// fullPolicy sets every field of the first GatePolicy schema, and an action for each released code.
func (b bed) fullPolicy(t *testing.T) v1alpha1.GatePolicySpec {
	var spec v1alpha1.GatePolicySpec
	require.NoError(t, yaml.UnmarshalStrict([]byte(read(t, "testdata/policy.yaml")), &spec))
	spec.Images.CertificateAuthorities = b.site.Policy().Images.CertificateAuthorities
	for _, code := range releasedCodes(t) {
		spec.Actions[code] = cmp.Or(spec.Actions[code], v1alpha1.ActionWarn)
	}
	return spec
}

func series(t *testing.T, gate *testbed.Gate) (found []string) {
	families, err := gate.Families(t.Context())
	require.NoError(t, err)
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			line := fmt.Sprint(name, " ", family.GetType())
			for _, label := range metric.GetLabel() {
				// Which caches have been hit so far depends on timing.
				line += " " + label.GetName()
				if name != "subgate_cache_lookups_total" {
					line += "=" + label.GetValue()
				}
			}
			if !strings.HasPrefix(name, "subgate_") {
				continue
			}
			found = append(found, line)
			for _, bucket := range metric.GetHistogram().GetBucket() {
				found = append(found, fmt.Sprint(line, " le=", bucket.GetUpperBound()))
			}
		}
	}
	return found
}

func TestThePolicyAnnotationsAndMetricsOfTheRelease(t *testing.T) {
	b, ctx := newBed(t), t.Context()
	stored := func() string {
		out := b.Kubectl(ctx, "", "get", "gatepolicies,subscriptions", "-A", "-o", "jsonpath={range .items[*]}{.spec}{.metadata.annotations}{end}")
		require.NoError(t, out.Err, out.Stderr)
		return out.Stdout
	}

	old := b.start(t, release(t))
	require.NoError(t, b.SetPolicy(ctx, b.fullPolicy(t)))
	for _, pkg := range []string{"good", "broken"} {
		sub := subscription(pkg)
		sub.Annotations = map[string]string{v1alpha1.BypassAnnotation: "to store a verdict"}
		require.NoError(t, b.Client.Create(ctx, sub))
	}
	awaitOne(t, old, "subgate_stalled_subscriptions", "verdict=broken")
	before, releasedSeries := stored(), series(t, old)
	require.Contains(t, before, `"subgate.io/findings":"ImageNotFound"`)
	require.NoError(t, old.Terminate(ctx))

	gate := b.start(t, "")
	awaitOne(t, gate, "subgate_stalled_subscriptions", "verdict=broken")
	assertKept(t, releasedSeries, series(t, gate))
	valid, err := gate.Metric(ctx, "subgate_policy_valid")
	require.NoError(t, err)
	assert.EqualValues(t, 1, valid)
	assert.Equal(t, before, stored())

	again := subscription("broken")
	again.Name = "again"
	assert.ErrorContains(t, b.Client.Create(ctx, again, client.DryRunAll), "denied the request: ImageNotFound", "the stored policy enforces")

	// Created anew, it gets no leniency for having been stored.
	require.NoError(t, b.Client.DeleteAllOf(ctx, &v1alpha1.GatePolicy{}))
	assert.NoError(t, b.SetPolicy(ctx, b.fullPolicy(t)))
}

func TestTheCASecretOfTheRelease(t *testing.T) {
	source, ctx := release(t), t.Context()
	cluster := testbed.New(t, testbed.Options{})
	serve := func(source string) (secret corev1.Secret) {
		gate, err := cluster.NewGate(ctx, testbed.GateOptions{Source: source, Args: []string{"--cert-dir="}})
		require.NoError(t, err)
		require.NoError(t, gate.Start())
		defer gate.Kill()
		// Readiness includes a handshake with the webhook's port.
		require.NoError(t, gate.WaitReady(ctx))
		require.NoError(t, cluster.Client.Get(ctx, client.ObjectKey{Namespace: testbed.GateNamespace, Name: "subgate-ca"}, &secret))

		config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "subgate." + testbed.GateNamespace + ".svc"}
		require.True(t, config.RootCAs.AppendCertsFromPEM(secret.Data[corev1.TLSCertKey]))
		connection, err := tls.Dial("tcp", strings.TrimPrefix(gate.URL, "https://"), config)
		require.NoError(t, err)
		require.NoError(t, connection.Close())
		return secret
	}
	assert.Equal(t, serve(source), serve(""))
}
