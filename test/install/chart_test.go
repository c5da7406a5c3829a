package install_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const chart = "charts/subgate"

// requireSameInstall allows two differences: Helm leaves the Namespace to --create-namespace, and must be told what an uninstall keeps.
func requireSameInstall(t *testing.T, kustomized, templated string) {
	t.Helper()
	want, got := parse(t, kustomized), parse(t, templated)
	delete(want, "Namespace /subgate-system")
	require.Equal(t, slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got)))
	for key := range want {
		if outlastsUninstall(key) {
			want[key].SetAnnotations(labels.Merge(want[key].GetAnnotations(), labels.Set{"helm.sh/resource-policy": "keep"}))
		}
		assert.Equal(t, want[key].Object, got[key].Object, "%s; make generate refreshes the chart's files", key)
	}
}

func TestChartMatchesConfig(t *testing.T) {
	for name, c := range map[string]struct{ env, values string }{
		"default":                      {},
		"catalog namespace":            {"CATALOG_NAMESPACE=catalogs", "catalogNamespace=catalogs"},
		"cert-manager":                 {"OVERLAY=cert-manager", "certificates=cert-manager"},
		"openshift":                    {"OVERLAY=openshift", "openshift=true"},
		"fail-closed":                  {"COMPONENTS=fail-closed", "failClosed=true"},
		"pull secrets":                 {"COMPONENTS=pull-secrets", "pullSecrets=true"},
		"custom resources":             {"COMPONENTS=custom-resources", "customResources=true"},
		"node probe":                   {"COMPONENTS=node-probe", "nodeProbe=true"},
		"no custom resources":          {"CUSTOM_RESOURCES=false", "customResources=false"},
		"node probe on openshift":      {"OVERLAY=openshift COMPONENTS=node-probe", "openshift=true,nodeProbe=true"},
		"node probe with cert-manager": {"OVERLAY=cert-manager COMPONENTS=node-probe", "certificates=cert-manager,nodeProbe=true"},
		"monitoring":                   {"COMPONENTS=monitoring", "monitoring.enabled=true"},
		"everything": {
			"OVERLAY=openshift CATALOG_NAMESPACE=catalogs COMPONENTS=fail-closed,pull-secrets,monitoring",
			"openshift=true,catalogNamespace=catalogs,failClosed=true,pullSecrets=true,monitoring.enabled=true",
		},
	} {
		t.Run(name, func(t *testing.T) {
			requireSameInstall(t,
				succeeds(t, deploy(t, "render", strings.Fields(c.env)...)),
				succeeds(t, helmTemplate(t, chart, "--set", "image="+image, "--set", c.values)))
		})
	}
}

func TestChartLeavesOutAdmissionPoliciesBeforeKubernetes130(t *testing.T) {
	requireSameInstall(t,
		succeeds(t, deploy(t, "render", "ADMISSION_POLICIES=false")),
		succeeds(t, helmTemplate(t, chart, "--set", "image="+image, "--kube-version", "1.29.4-eks-1")))
}

func TestChartFollowsTheReleaseNamespace(t *testing.T) {
	for _, certificates := range []string{"self-managed", "cert-manager", "service-ca"} {
		args := []string{"--set", "image=" + image + ",openshift=true,nodeProbe=true,pullSecrets=true,monitoring.enabled=true,certificates=" + certificates}
		usual := succeeds(t, helmTemplate(t, chart, args...))
		moved := succeeds(t, helmTemplate(t, chart, append(args, "--namespace", "gate")...))
		assert.Equal(t, parse(t, strings.ReplaceAll(usual, "subgate-system", "gate")), parse(t, moved), certificates)
	}
}

func TestChartPassesValuesToThePod(t *testing.T) {
	objects := parse(t, succeeds(t, helmTemplate(t, chart, "--set", "image="+image,
		"--set", "replicas=3,networkPolicy=false,priorityClassName=high,nodeSelector.pool=infra,podAnnotations.team=platform",
		"--set", "imagePullSecrets[0].name=puller,tolerations[0].operator=Exists,resources.limits.memory=1Gi",
		"--set", "extraArgs[0]=--zap-log-level=debug,extraEnv[0].name=A,extraEnv[0].value=b",
		"--set", "monitoring.enabled=true,monitoring.labels.release=prometheus")))

	assert.NotContains(t, objects, "NetworkPolicy subgate-system/subgate")
	assert.Equal(t, "prometheus", objects["ServiceMonitor subgate-system/subgate"].GetLabels()["release"])
	deployment := typed[appsv1.Deployment](t, objects["Deployment subgate-system/subgate"])
	pod := deployment.Spec.Template.Spec
	assert.EqualValues(t, 3, *deployment.Spec.Replicas)
	assert.Equal(t, map[string]string{"team": "platform"}, deployment.Spec.Template.Annotations)
	assert.Equal(t, "high", pod.PriorityClassName)
	assert.Equal(t, map[string]string{"pool": "infra", corev1.LabelOSStable: "linux"}, pod.NodeSelector)
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "puller"}}, pod.ImagePullSecrets)
	assert.Equal(t, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}, pod.Tolerations)
	assert.Equal(t, "1Gi", pod.Containers[0].Resources.Limits.Memory().String())
	assert.Contains(t, pod.Containers[0].Args, "--zap-log-level=debug")
	assert.Contains(t, pod.Containers[0].Env, corev1.EnvVar{Name: "A", Value: "b"})
}

func TestChartRejectsBadValues(t *testing.T) {
	for value, want := range map[string]string{
		"image=":                 "set image",
		"failclosed=true":        "failclosed",
		"certificates=acme":      "certificates",
		"replicas=two":           "replicas",
		"catalogNamespace=My_NS": "catalogNamespace",
		"monitoring=true":        "monitoring",
	} {
		out := helmTemplate(t, chart, "--set", "image="+image, "--set", value)
		assert.Error(t, out.Err, value)
		assert.Contains(t, out.Stderr, want, value)
	}
}

func TestChartLints(t *testing.T) {
	succeeds(t, attempt(t, nil, tool(t, "helm"), "lint", "--strict", chart, "--set", "image="+image))
}
