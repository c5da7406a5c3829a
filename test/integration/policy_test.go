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

func TestUnusablePolicyLeavesTheLastGoodOne(t *testing.T) {
	b := shared(t)
	s := b.space(t, "")
	for name, spoil := range map[string]func(*v1alpha1.GatePolicySpec){
		"not a certificate": func(spec *v1alpha1.GatePolicySpec) {
			spec.Images.CertificateAuthorities = []v1alpha1.CertificateAuthority{{PEM: "-----BEGIN CERTIFICATE-----\nno"}}
		},
		"not a range": func(spec *v1alpha1.GatePolicySpec) { spec.Network.Deny = []string{"10.0.0.0/99"} },
	} {
		b.usePolicy(t, func(spec *v1alpha1.GatePolicySpec) { spec.Mode = v1alpha1.ModeEnforce })
		b.awaitMetric(t, 1, "subgate_policy_valid")

		unusable := b.basePolicy()
		unusable.Mode = v1alpha1.ModeOff
		spoil(&unusable)
		require.NoError(t, b.SetPolicy(s.ctx, unusable), name)
		b.awaitMetric(t, 0, "subgate_policy_valid")
		s.requireOutcome("broken", denies)
		s.requireOutcome("good", annotates)
	}
}

func TestPolicySchema(t *testing.T) {
	t.Parallel()
	b := shared(t)
	for spec, complaint := range map[string]string{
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
