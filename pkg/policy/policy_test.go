package policy

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/codes"
	"github.com/subgate/subgate/pkg/checks"
)

var oneOfEachClass = []checks.Finding{
	{Code: checks.ChannelNotFound, Class: checks.Broken},
	{Code: checks.CatalogStarting, Class: checks.Waiting},
	{Code: checks.CheckIncomplete, Class: checks.Unverified},
	{Code: checks.Deprecated, Class: checks.Advisory},
}

func mustNew(t *testing.T, spec v1alpha1.GatePolicySpec) *Policy {
	t.Helper()
	p, err := New(spec)
	require.NoError(t, err)
	return p
}

func TestModes(t *testing.T) {
	all := oneOfEachClass
	for mode, want := range map[v1alpha1.Mode]Decision{
		v1alpha1.ModeOff:     {},
		v1alpha1.ModeAudit:   {Findings: all},
		v1alpha1.ModeWarn:    {Findings: all, Warn: all},
		v1alpha1.ModeEnforce: {Findings: all, Deny: all[:1], Warn: all[1:]},
		v1alpha1.ModeStrict:  {Findings: all, Deny: all[:2], Warn: all[2:]},
	} {
		require.Equal(t, want, Default().Decide(Request{Mode: mode}, all), mode)
	}
}

func TestActions(t *testing.T) {
	p := mustNew(t, v1alpha1.GatePolicySpec{Actions: map[string]v1alpha1.Action{
		"ChannelNotFound": v1alpha1.ActionWarn, "CatalogStarting": v1alpha1.ActionIgnore,
		"CheckIncomplete": v1alpha1.ActionDeny, "Deprecated": v1alpha1.ActionDeny,
	}})
	d := p.Decide(Request{Mode: v1alpha1.ModeEnforce}, oneOfEachClass)
	require.Equal(t, oneOfEachClass[3:], d.Deny, "Unverified is never denied")
	require.NotContains(t, d.Findings, oneOfEachClass[1])
	require.Empty(t, p.Decide(Request{Mode: v1alpha1.ModeWarn}, oneOfEachClass).Deny)
}

func TestWhoIsDenied(t *testing.T) {
	const flux = "system:serviceaccount:flux-system:kustomize-controller"
	own := oneOfEachClass[0]
	for name, test := range map[string]struct {
		request Request
		finding checks.Finding
		denied  bool
	}{
		"a person":                     {Request{User: "alice"}, own, true},
		"a person's dry-run create":    {Request{User: "alice", DryRun: true}, own, true},
		"a dry-run update":             {Request{User: "alice", DryRun: true, Update: true}, own, false},
		"Flux's dry run":               {Request{User: flux, DryRun: true}, own, false},
		"Flux's impersonated dry run":  {Request{User: "tenant", FieldManager: "kustomize-controller", DryRun: true}, own, false},
		"a borrowed field manager":     {Request{User: "alice", FieldManager: "kustomize-controller"}, own, true},
		"Flux over its own fault":      {Request{User: flux}, own, true},
		"Flux over a neighbour":        {Request{User: flux}, checks.Finding{Code: checks.NamespaceBlocked, Class: checks.Broken}, false},
		"Flux over an API yet to come": {Request{User: flux}, checks.Finding{Code: checks.APINotServed, Class: checks.Waiting}, false},
		"Flux over a removed API":      {Request{User: flux}, checks.Finding{Code: checks.APINotServed, Class: checks.Broken}, true},
		"Velero":                       {Request{User: "system:serviceaccount:velero:velero"}, own, false},
		"OLM":                          {Request{User: "system:serviceaccount:olm:olm-operator-serviceaccount"}, own, false},
		"OLM's name in a tenant's":     {Request{User: "system:serviceaccount:tenant:olm-operator-serviceaccount"}, own, true},
		"an excuse":                    {Request{Excused: func(checks.Finding) bool { return true }}, own, false},
		"a bypass with no reason":      {Request{Bypass: " "}, own, true},
	} {
		test.request.Mode = v1alpha1.ModeStrict
		d := Default().Decide(test.request, []checks.Finding{test.finding})
		require.Equal(t, test.denied, len(d.Deny) == 1, name)
		require.Equal(t, !test.denied, len(d.Warn) == 1, name)
		require.False(t, d.Bypassed, name)
	}
}

func TestBypass(t *testing.T) {
	request := Request{Mode: v1alpha1.ModeEnforce, Bypass: "the mirror is on the nodes"}
	require.Equal(t, Decision{Findings: oneOfEachClass, Warn: oneOfEachClass, Bypassed: true}, Default().Decide(request, oneOfEachClass))
	require.Len(t, mustNew(t, v1alpha1.GatePolicySpec{ForbidBypass: true}).Decide(request, oneOfEachClass).Deny, 1)
}

func TestModeLabelAndFloor(t *testing.T) {
	p := mustNew(t, v1alpha1.GatePolicySpec{Mode: v1alpha1.ModeEnforce, MinimumMode: v1alpha1.ModeWarn})
	for label, want := range map[string]v1alpha1.Mode{"": "enforce", "Strict": "enforce", "strict": "strict", "warn": "warn", "off": "warn"} {
		require.Equal(t, want, p.Mode(map[string]string{v1alpha1.ModeLabel: label}), label)
	}
	for _, mode := range []v1alpha1.Mode{"", v1alpha1.ModeOff, v1alpha1.ModeAudit} {
		below := mustNew(t, v1alpha1.GatePolicySpec{Mode: mode, MinimumMode: v1alpha1.ModeEnforce})
		require.Equal(t, v1alpha1.ModeEnforce, below.Mode(nil), mode)
		for label, want := range map[string]v1alpha1.Mode{"": "enforce", "Off": "enforce", "off": "enforce", "strict": "strict"} {
			require.Equal(t, want, below.Mode(map[string]string{v1alpha1.ModeLabel: label}), label)
		}
	}
	require.Equal(t, v1alpha1.ModeOff, Default().Mode(map[string]string{v1alpha1.ModeLabel: "off"}))
}

func TestExemptions(t *testing.T) {
	p := mustNew(t, v1alpha1.GatePolicySpec{Exemptions: v1alpha1.Exemptions{Namespaces: []string{"openshift-*"}, Users: []string{"*"}, Packages: []string{"a.b"}}})
	require.True(t, p.Exempts("openshift-logging", "", "etcd"))
	require.True(t, p.Exempts("team", "", "a.b"))
	require.True(t, p.Exempts("team", "https://issuer/alice", "etcd"))
	require.False(t, p.Exempts("not-openshift-logging", "", "aXb"))
}

func TestAnEmptyUserListReplacesItsDefault(t *testing.T) {
	p := mustNew(t, v1alpha1.GatePolicySpec{Users: v1alpha1.Users{Restore: []string{}}})
	require.Len(t, p.Decide(Request{Mode: v1alpha1.ModeEnforce, User: "system:serviceaccount:velero:velero"}, oneOfEachClass).Deny, 1)
}

func TestNewNamesEveryFault(t *testing.T) {
	_, err := New(v1alpha1.GatePolicySpec{Mode: "loud", Actions: map[string]v1alpha1.Action{"NoSuchCode": "Warn", "Deprecated": "Shout"}})
	for _, culprit := range []string{"loud", "NoSuchCode", "Shout"} {
		require.ErrorContains(t, err, culprit)
	}
}

func TestTheSchemaAcceptsAnActionForEveryCode(t *testing.T) {
	crd, err := os.ReadFile("../../config/webhook/crd.yaml")
	require.NoError(t, err)
	for _, d := range codes.Table {
		require.Contains(t, string(crd), "'"+d.Code+"'", "add it to the rule on GatePolicySpec.Actions")
	}
}

func TestEveryBudgetFitsAWebhookTimeout(t *testing.T) {
	minute, second := &metav1.Duration{Duration: time.Minute}, &metav1.Duration{Duration: time.Second}
	for stored, want := range map[v1alpha1.Budgets][]time.Duration{
		{}:                                   {8 * time.Second, 5 * time.Second},
		{Check: minute, CatalogWait: minute}: {8 * time.Second, 5 * time.Second},
		{Check: second, CatalogWait: second}: {time.Second, time.Second},
	} {
		p, err := New(v1alpha1.GatePolicySpec{Budgets: stored})
		require.NoError(t, err)
		require.Equal(t, want, []time.Duration{p.Spec().Budgets.Check.Duration, p.Spec().Budgets.CatalogWait.Duration})
	}
}
