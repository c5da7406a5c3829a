package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

func thePolicy() *v1alpha1.GatePolicy {
	return &v1alpha1.GatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}}
}

func TestPolicyModeAndFloor(t *testing.T) {
	b := shared(t)
	unlabelled, off, strict := b.space(t, ""), b.space(t, v1alpha1.ModeOff), b.space(t, v1alpha1.ModeStrict)

	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.Mode = v1alpha1.ModeEnforce })
	unlabelled.requireOutcome("broken", denies)
	off.requireOutcome("broken", ignores)

	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) {
		spec.Mode, spec.MinimumMode = v1alpha1.ModeEnforce, v1alpha1.ModeWarn
	})
	unlabelled.requireOutcome("broken", denies)
	off.requireOutcome("broken", warns)
	strict.requireOutcome("waiting", denies)

	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.MinimumMode = v1alpha1.ModeEnforce })
	for _, s := range []*space{unlabelled, off, b.space(t, "Off")} {
		requireDenied(t, s.expect(s.sub("broken"), brokenFinding), "ImageNotFound")
	}
}

func TestAnIgnoredFindingHidesNothingUnchecked(t *testing.T) {
	b := shared(t)
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) {
		spec.Actions = map[string]v1alpha1.Action{"OtherCatalogUnhealthy": v1alpha1.ActionIgnore, "RegistryUnreachable": v1alpha1.ActionIgnore}
	})
	s := b.space(t, v1alpha1.ModeEnforce)
	c := s.serve(
		fixture.Package{Name: "needy", Bundles: []fixture.Bundle{{Requires: map[string]string{"absent": ">=1.0.0"}}}},
		fixture.Package{Name: "unread", Bundles: []fixture.Bundle{{Image: fixture.Image{Registry: fixture.Unreachable}}}})
	dead := s.prepare("dead", fixture.Package{Name: "lib"})
	dead.SetDown(true)
	require.NoError(t, s.Client.Create(s.ctx, dead.source))
	assert.Contains(t, s.expect(c.sub("needy"), "CheckIncomplete=Unverified").Text(), "which bundle OLM picks")
	assert.Contains(t, s.expect(c.sub("unread"), "CheckIncomplete=Unverified").Text(), "the manifests")
}

func TestAnExemptionClearsTheVerdict(t *testing.T) {
	b := shared(t)
	s := b.space(t, v1alpha1.ModeWarn)
	s.create(s.sub("broken"))
	s.awaitVerdict("broken", "broken", "ImageNotFound")
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.Exemptions.Namespaces = []string{s.name} })
	sub := s.awaitVerdict("broken", "", "")
	require.NoError(t, s.patch(sub, `{"metadata": {"annotations": {"subgate.io/verdict": "pass"}}}`).Err)
	assert.Empty(t, s.stored("broken").Annotations)
}

func TestPolicyActions(t *testing.T) {
	b := shared(t)
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) {
		spec.Actions = map[string]v1alpha1.Action{
			"ImageNotFound":     v1alpha1.ActionWarn,
			"APINotServed":      v1alpha1.ActionIgnore,
			"Deprecated":        v1alpha1.ActionDeny,
			"ImageUnauthorized": v1alpha1.ActionDeny,
		}
	})
	strict := b.space(t, v1alpha1.ModeStrict)
	strict.requireOutcome("broken", warns)
	strict.requireOutcome("waiting", annotates)
	strict.requireOutcome("advisory", denies)
	strict.requireOutcome("unverified", warns) // what the gate could not tell is never denied
	b.space(t, v1alpha1.ModeWarn).requireOutcome("advisory", warns)

	strict.create(strict.sub("waiting"))
	strict.awaitVerdict("waiting", "pass", "")
}

func TestPolicyExemptions(t *testing.T) {
	b := shared(t)
	exempt, judged := b.space(t, v1alpha1.ModeStrict), b.space(t, v1alpha1.ModeStrict)
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) {
		spec.Exemptions = v1alpha1.Exemptions{Namespaces: []string{exempt.name}, Users: []string{"system:serviceaccount:ci:*"}, Packages: []string{"wait*"}}
	})
	judged.requireOutcome("broken", denies)
	exempt.requireOutcome("broken", ignores)
	judged.requireOutcome("waiting", ignores)
	judged.as("system:serviceaccount:ci:deployer").requireOutcome("broken", ignores)
	judged.as("system:serviceaccount:cid:deployer").requireOutcome("broken", denies)
}

func TestPolicyForbidsBypass(t *testing.T) {
	b := shared(t)
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.ForbidBypass = true })
	s := b.space(t, v1alpha1.ModeEnforce)
	requireDenied(t, s.expect(annotated(s.sub("broken"), v1alpha1.BypassAnnotation, "please"), brokenFinding), "ImageNotFound")
}

func TestPolicyUsersReplaceTheDefaults(t *testing.T) {
	b := shared(t)
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.Users.Restore = []string{"restorer"} })
	s := b.space(t, v1alpha1.ModeEnforce)
	s.as("restorer").requireOutcome("broken", warns)
	s.as(veleroUser).requireOutcome("broken", denies)
}

func TestPolicyImageSwitches(t *testing.T) {
	b := shared(t)
	s := b.space(t, v1alpha1.ModeStrict)
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) {
		spec.Images.NotFoundIsUnverified, spec.Images.NodesHoldNoCredentials = true, true
	})
	requireWarned(t, s.expect(s.sub("broken"), "ImageNotFound=Unverified"), "ImageNotFound")
	requireDenied(t, s.expect(s.sub("unverified"), "ImageUnauthorized=Waiting"), "ImageUnauthorized")

	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.Images.CertificateAuthorities = nil })
	response := s.expect(s.sub("broken"), "RegistryUnreachable=Unverified")
	requireWarned(t, response, "RegistryUnreachable")
	assert.Contains(t, response.Text(), "certificate")
}

func TestWithoutAPolicyTheDefaultsHold(t *testing.T) {
	b := shared(t)
	s := b.space(t, "")
	b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.Mode = v1alpha1.ModeAudit })
	c := s.serve(commonPackage("good"))
	assert.Empty(t, s.expect(c.sub("good")).Warnings)

	require.NoError(t, b.Client.Delete(s.ctx, thePolicy()))
	// The default is to warn, and to keep away from loopback addresses such as this catalog's.
	eventually(t, func() error {
		response := s.try(c.sub("good"))
		require.NoError(t, response.Err)
		return mentions(response.Text(), "CatalogUnreachable: ", "loopback")
	})
}

func TestAnUnusablePolicyIsRefused(t *testing.T) {
	t.Parallel()
	for spec, complaint := range map[string]string{
		`{"images": {"certificateAuthorities": [{"pem": "-----BEGIN CERTIFICATE-----"}]}}`: "spec.images.certificateAuthorities[0]",
		`{"images": {"mirrors": [{"source": "a.test", "mirrors": ["https://b.test"]}]}}`:   "spec.images.mirrors[0]",
		`{"network": {"deny": ["1:2:3/64"]}}`:                                              "spec.network.deny[0]",
	} {
		err := shared(t).Client.Patch(t.Context(), thePolicy(), client.RawPatch(types.MergePatchType, []byte(`{"spec": `+spec+`}`)), client.DryRunAll)
		assert.ErrorContains(t, err, "the GatePolicy is unusable: "+complaint)
	}
}

// The CRD's schema lets this through, and the Go type does not.
const malformedCSV = `{apiVersion: operators.coreos.com/v1alpha1, kind: ClusterServiceVersion, metadata: {name: odd}, spec: {displayName: odd, version: abc, install: {strategy: deployment}}}`

func TestWhatIsStoredAndUnusableCostsOnlyItself(t *testing.T) {
	t.Parallel()
	b := newBed(t, testbed.Options{})
	spec := b.basePolicy()
	spec.Mode, spec.Network.Deny = v1alpha1.ModeEnforce, []string{"1:2:3/64"}
	spec.Images.CertificateAuthorities = append(spec.Images.CertificateAuthorities, v1alpha1.CertificateAuthority{PEM: "-----BEGIN CERTIFICATE-----\nno"})
	require.NoError(t, b.SetPolicy(t.Context(), spec))

	s, spoilt := b.space(t, ""), []*space{b.space(t, ""), b.space(t, ""), b.space(t, "")}
	// Like the CSV, it passes its CRD's schema and does not decode.
	const sub = `{apiVersion: operators.coreos.com/v1alpha1, kind: Subscription, metadata: {name: odd},
		spec: {name: odd, source: odd, sourceNamespace: odd, config: {resources: {limits: {cpu: "1e1.5"}}}}}`
	spoilt[0].apply(malformedCSV)
	spoilt[1].apply(sub)
	require.NoError(t, b.startGate(t.Context(), testbed.GateOptions{Patient: true}))
	spoilt[2].apply(malformedCSV)

	for _, s := range spoilt {
		assert.Contains(t, s.expect(s.sub("broken"), "CheckIncomplete=Unverified").Text(), s.name+"/odd is malformed")
	}
	requireDenied(t, s.expect(s.sub("broken"), brokenFinding), "ImageNotFound")
	b.awaitMetric(t, 0, "subgate_policy_valid")

	spec.Mode = v1alpha1.ModeWarn
	require.NoError(t, b.SetPolicy(t.Context(), spec), "the stored entries hold up no other edit")
	s.awaitOutcome("broken", warns)
	require.NoError(t, b.SetPolicy(t.Context(), b.basePolicy()))
	b.awaitMetric(t, 1, "subgate_policy_valid")
}

func TestPolicySchema(t *testing.T) {
	t.Parallel()
	b := shared(t)
	for spec, complaint := range map[string]string{
		`{"network": {"deny": ["10.0.0.0/33"]}}`:                                  "spec.network.deny[0]",
		`{"network": {"allow": ["https://registry.test"]}}`:                       "spec.network.allow[0]",
		`{"mode": "enforced"}`:                                                    "spec.mode",
		`{"minimumMode": "Warn"}`:                                                 "spec.minimumMode",
		`{"actions": {"Deprecated": "Block"}}`:                                    "spec.actions",
		`{"budgets": {"check": "1ms"}}`:                                           "at least 100ms",
		`{"budgets": {"check": "soon"}}`:                                          "spec.budgets.check",
		`{"budgets": {"catalogWait": "-1s"}}`:                                     "not negative",
		`{"images": {"mirrors": [{"source": "example.test", "mirrors": []}]}}`:    "spec.images.mirrors[0].mirrors",
		`{"images": {"certificateAuthorities": [{"pem": "/etc/ssl/ca.pem"}]}}`:    "spec.images.certificateAuthorities[0].pem",
		`{"images": {"pullSecrets": [{"name": "pull-secret", "namespace": ""}]}}`: "spec.images.pullSecrets[0].namespace",
	} {
		patch := client.RawPatch(types.MergePatchType, []byte(`{"spec": `+spec+`}`))
		err := b.Client.Patch(t.Context(), thePolicy(), patch, client.DryRunAll)
		if assert.True(t, apierrors.IsInvalid(err), "%s: %v", spec, err) {
			assert.ErrorContains(t, err, complaint)
		}
	}
	misnamed := &v1alpha1.GatePolicy{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	assert.ErrorContains(t, b.Client.Create(t.Context(), misnamed, client.DryRunAll), "must be named cluster")
}
