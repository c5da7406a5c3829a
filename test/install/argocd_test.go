package install_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	lua "github.com/yuin/gopher-lua"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"
)

func toLua(t *testing.T, state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case nil:
		return lua.LNil
	case string:
		return lua.LString(value)
	case float64:
		return lua.LNumber(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(t, state, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, toLua(t, state, item))
		}
	default:
		t.Fatalf("an object holds no %T here", value)
	}
	return table
}

// health runs the check in the interpreter that Argo CD uses, without the
// libraries that it keeps from custom checks.
func health(t *testing.T, script, manifest string) string {
	t.Helper()
	var object any
	require.NoError(t, yaml.Unmarshal([]byte(manifest), &object))
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	require.NoError(t, state.CallByParam(lua.P{Fn: state.NewFunction(lua.OpenBase), Protect: true}, lua.LString(lua.BaseLibName)))
	state.SetGlobal("obj", toLua(t, state, object))
	require.NoError(t, state.DoString(readFile(t, root, "config/argocd", script)))
	result := state.CheckTable(-1)
	return result.RawGetString("status").String() + ": " + result.RawGetString("message").String()
}

func TestArgoCDHealth(t *testing.T) {
	const (
		installed  = `installedCSV: etcd.v1, state: AtLatestKnown`
		unresolved = `conditions: [{type: ResolutionFailed, status: "True", message: no operators found}]`
		unapproved = `conditions: [{type: InstallPlanPending, status: "True", reason: RequiresApproval}]`
		denied     = `conditions: [{type: BundleUnpackFailed, status: "True", reason: EnsureInstallPlanFailed}]`
		planGone   = `conditions: [{type: InstallPlanMissing, status: "True"}]`
	)
	finding := func(verdict, code string) string {
		return `{subgate.io/verdict: ` + verdict + `, subgate.io/findings: ` + code + `, subgate.io/message: the cause}`
	}
	for name, c := range map[string]struct{ annotations, status, want string }{
		"new and never judged": {"null", "null", "Progressing: Waiting for OLM to install the operator"},
		"new and passed":       {"{subgate.io/verdict: pass}", "{}", "Progressing: Waiting for OLM to install the operator"},
		"installed": {"{subgate.io/verdict: pass}", `{` + installed + `, conditions: [{type: CatalogSourcesUnhealthy, status: "False"}]}`,
			"Healthy: etcd.v1 is installed"},
		"broken before OLM knows": {finding("broken", "ChannelNotFound"), "null", "Degraded: subgate: the cause (ChannelNotFound)"},
		"broken though OLM's Subscription looks fine": {finding("broken", "ImageNotFound"), "{" + installed + "}",
			"Degraded: subgate: the cause (ImageNotFound)"},
		"down, while an upgrade is held": {"{subgate.io/verdict: broken, subgate.io/held: etcd.v2, subgate.io/down: 'true', subgate.io/message: it crashes}", "{" + installed + "}",
			"Degraded: subgate: it crashes"},
		"a verdict alone": {"{subgate.io/verdict: broken}", "null", "Degraded: subgate: no message"},
		"a starting catalog is no failure": {finding("waiting", "CatalogStarting"), "{" + unresolved + "}",
			"Progressing: subgate: the cause (CatalogStarting)"},
		"advisory": {finding("advisory", "Deprecated"), "{" + installed + "}",
			"Healthy: etcd.v1 is installed; subgate, advisory: the cause (Deprecated)"},
		"unverified": {finding("unverified", "CheckIncomplete"), "{" + unresolved + "}",
			"Degraded: ResolutionFailed: no operators found; subgate, unverified: the cause (CheckIncomplete)"},
		"a pass does not hide OLM's failure": {"{subgate.io/verdict: pass}", "{" + unresolved + "}", "Degraded: ResolutionFailed: no operators found"},
		"unpacking failed": {"{}", `{conditions: [{type: BundleUnpackFailed, status: "True", reason: DeadlineExceeded}]}`,
			"Degraded: BundleUnpackFailed: DeadlineExceeded"},
		"a held upgrade is no failure": {"{subgate.io/verdict: broken, subgate.io/message: the cause, subgate.io/held: etcd.v2}", "{" + installed + ", " + denied + "}",
			"Healthy: etcd.v1 is installed; subgate holds the upgrade to etcd.v2: the cause"},
		"nor is waiting behind one":        {finding("waiting", "UpgradeHeld"), "{" + installed + ", " + denied + "}", "Healthy: etcd.v1 is installed; subgate: the cause (UpgradeHeld)"},
		"a first install waits behind one": {finding("waiting", "UpgradeHeld"), "{" + denied + "}", "Progressing: subgate: the cause (UpgradeHeld)"},
		"the denial outlasts its hold":     {"{subgate.io/verdict: pass}", "{" + installed + ", " + denied + "}", "Healthy: etcd.v1 is installed"},
		"install awaits approval":          {"{}", "{" + unapproved + "}", "Progressing: InstallPlanPending: RequiresApproval"},
		"upgrade awaits approval": {"{}", "{installedCSV: etcd.v1, state: UpgradePending, " + unapproved + "}",
			"Healthy: etcd.v1 is installed; an upgrade awaits approval"},
		"plan deleted early": {"{}", "{state: UpgradePending, " + planGone + "}", "Degraded: InstallPlanMissing: no reason given"},
		"plan deleted later": {"{}", "{" + installed + ", " + planGone + "}", "Healthy: etcd.v1 is installed"},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, health(t, "health.lua", "{metadata: {annotations: "+c.annotations+"}, status: "+c.status+"}"))
		})
	}
}

func TestArgoCDHookReadsWhatTheGateReads(t *testing.T) {
	gate := parse(t, succeeds(t, deploy(t, "render", "OVERLAY=openshift")))
	var want []rbacv1.PolicyRule
	for _, role := range []string{"subgate-reader", "subgate-openshift"} {
		for _, rule := range typed[rbacv1.ClusterRole](t, gate["ClusterRole /"+role]).Rules {
			rule.Verbs = slices.DeleteFunc(rule.Verbs, func(verb string) bool { return verb == "watch" })
			// The gate lists CRDs only to watch them.
			if slices.Contains(rule.Resources, "customresourcedefinitions") {
				rule.Verbs = []string{"get"}
			}
			// The hook has no callers to identify, and does not ask why an operator is down.
			if !slices.Contains(rule.Resources, "endpointslices") && !slices.Contains(rule.Resources, "events") {
				want = append(want, rule)
			}
		}
	}
	hook := parse(t, readFile(t, root, "config/argocd/rbac.yaml"))
	assert.Equal(t, want, typed[rbacv1.ClusterRole](t, hook["ClusterRole /subgate-check"]).Rules)
}

func TestArgoCDHealthOfAGatePolicy(t *testing.T) {
	for status, want := range map[string]string{
		`null`: "Progressing: the gate has not read this version yet",
		`{observedGeneration: 1, conditions: [{type: Ready, status: "True", message: old}]}`:  "Progressing: the gate has not read this version yet",
		`{observedGeneration: 2, conditions: [{type: Ready, status: "True", message: fine}]}`: "Healthy: fine",
		`{observedGeneration: 2, conditions: [{type: Ready, status: "False", message: why}]}`: "Degraded: why",
	} {
		assert.Equal(t, want, health(t, "gatepolicy-health.lua", `{metadata: {generation: 2}, status: `+status+`}`))
	}
}
