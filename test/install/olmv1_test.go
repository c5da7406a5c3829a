package install_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/cel-go/cel"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/test/testbed"
)

type fluxCheck struct {
	Kind    string `json:"kind"`
	Failed  string `json:"failed"`
	Current string `json:"current"`
}

// fluxHealth evaluates the healthCheckExprs of config/flux as Flux does: on an object's top-level fields, failed before current.
// Flux waits on while an expression reads a field that is not there.
func fluxHealth(t *testing.T, kind, manifest string) string {
	t.Helper()
	checks := typed[struct {
		Spec struct {
			HealthCheckExprs []fluxCheck `json:"healthCheckExprs"`
		} `json:"spec"`
	}](t, parse(t, readFile(t, root, "config/flux/kustomizations.yaml"))["Kustomization flux-system/operators"]).Spec.HealthCheckExprs
	at := slices.IndexFunc(checks, func(c fluxCheck) bool { return c.Kind == kind })
	require.GreaterOrEqual(t, at, 0)
	var object map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(manifest), &object))
	env, err := cel.NewEnv(cel.OptionalTypes())
	require.NoError(t, err)
	holds := func(expression string) bool {
		parsed, issues := env.Parse(expression)
		require.NoError(t, issues.Err())
		program, err := env.Program(parsed)
		require.NoError(t, err)
		result, _, err := program.Eval(object)
		if err != nil {
			require.ErrorContains(t, err, "no such attribute(s): status")
			return false
		}
		return result.Value() == true
	}
	switch {
	case holds(checks[at].Failed):
		return "Degraded"
	case holds(checks[at].Current):
		return "Healthy"
	}
	return "Progressing"
}

func TestHealthOfAClusterExtension(t *testing.T) {
	status := func(reason, generation string) string {
		return `, status: {install: {bundle: {name: etcd.v1}}, conditions: [{type: Installed, status: "True", reason: Succeeded, observedGeneration: 2},
			{type: Progressing, status: "True", reason: ` + reason + `, observedGeneration: ` + generation + `, message: OLM's words}]}`
	}
	finding := func(verdict, code string) string {
		return `, annotations: {subgate.io/verdict: ` + verdict + `, subgate.io/findings: ` + code + `, subgate.io/message: the cause}`
	}
	const passed, waiting = ", annotations: {subgate.io/verdict: pass}", "Progressing: Waiting for OLM v1 to install the operator"
	installed := status("Succeeded", "2")
	for name, c := range map[string]struct{ annotations, status, want string }{
		"new and never judged":          {"", "", waiting},
		"no conditions yet":             {passed, ", status: {}", waiting},
		"installed":                     {passed, installed, "Healthy: etcd.v1 is installed"},
		"installed and never judged":    {"", installed, "Healthy: etcd.v1 is installed"},
		"the status is of an old spec":  {passed, status("Succeeded", "1"), waiting},
		"an upgrade does not get on":    {passed, status("Retrying", "2"), "Progressing: OLM's words"},
		"OLM has given up":              {passed, status("Blocked", "2"), "Degraded: OLM's words"},
		"it gave up on an old spec":     {passed, status("Blocked", "1"), waiting},
		"broken before OLM knows":       {finding("broken", "ChannelNotFound"), "", "Degraded: subgate: the cause (ChannelNotFound)"},
		"broken though OLM is content":  {finding("broken", "OperatorDown"), installed, "Degraded: subgate: the cause (OperatorDown)"},
		"waiting though OLM is content": {finding("waiting", "PodReferenceMissing"), installed, "Progressing: subgate: the cause (PodReferenceMissing)"},
		"unverified":                    {finding("unverified", "CheckIncomplete"), installed, "Healthy: etcd.v1 is installed; subgate, unverified: the cause (CheckIncomplete)"},
	} {
		t.Run(name, func(t *testing.T) {
			manifest := "{metadata: {generation: 2" + c.annotations + "}" + c.status + "}"
			assert.Equal(t, c.want, health(t, "clusterextension-health.lua", manifest), "Argo CD")
			state, _, _ := strings.Cut(c.want, ":")
			assert.Equal(t, state, fluxHealth(t, extensions.ExtensionKind, manifest), "Flux")
		})
	}
}

func TestInstallOnAClusterWithOnlyOLMv1(t *testing.T) {
	t.Parallel()
	cluster := testbed.New(t, testbed.Options{WithoutOLM: true, WithoutGlobalNamespace: true})
	ctx := t.Context()
	apply := func() testbed.Output { return deploy(t, "apply", "KUBECONFIG="+cluster.Kubeconfig, "TIMEOUT=1s") }
	assert.Contains(t, apply().Stderr, "install OLM")

	_, err := cluster.InstallOLMv1(ctx)
	require.NoError(t, err)
	// No kubelet runs, so the last step, which waits for the pods, fails.
	out := apply()
	require.Contains(t, out.Stdout, "Waiting for deployment", out.Stderr)
	requirePermissions(t, cluster, gateUser,
		permission{"watch", "clustercatalogs." + extensions.Group, "", "", true},
		permission{"patch", "clusterextensions." + extensions.Group, "", "etcd", true},
		permission{"patch", "clustercatalogs." + extensions.Group, "", "community", false},
		permission{"delete", "clusterextensions." + extensions.Group, "", "etcd", false},
		permission{"get", "secrets", testbed.GlobalNamespace, "puller", false},
	)
}

func TestChartMatchesConfigWithOnlyOLMv1(t *testing.T) {
	v1 := []string{"--set", "image=" + image, "--api-versions", extensions.GroupVersion.String()}
	both := succeeds(t, deploy(t, "render"))
	requireSameInstall(t, both, succeeds(t, helmTemplate(t, chart, append(v1, "--api-versions", "operators.coreos.com/v1alpha1")...)))

	kustomized, err := testbed.Render("test/testbed/testdata/only-olm-v1")
	require.NoError(t, err)
	var want []string
	for _, object := range kustomized {
		assert.NotEqual(t, testbed.GlobalNamespace, object.GetNamespace(), object.GetName())
		if object.GetName() != testbed.GateNamespace {
			want = append(want, object.GetKind()+" "+object.GetNamespace()+"/"+object.GetName())
		}
	}
	assert.ElementsMatch(t, want, slices.Collect(maps.Keys(parse(t, succeeds(t, helmTemplate(t, chart, v1...))))))
}
