package install_test

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/testbed"
)

const bothWebhooks = "mutatingwebhookconfiguration,validatingwebhookconfiguration"

// stored is what users, the gate and controllers keep beside an install. Most of it has the install's label, and some its names.
const stored = `
{apiVersion: subgate.io/v1alpha1, kind: GatePolicy, metadata: {name: cluster, labels: $label}, spec: {mode: audit}}
---
{apiVersion: v1, kind: Secret, metadata: {name: puller, namespace: subgate-system}}
---
{apiVersion: v1, kind: Secret, metadata: {name: subgate-ca, namespace: subgate-system, labels: $label}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: holds.default, namespace: subgate-system, labels: $label}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: subgate, namespace: subgate-system, labels: $label}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: subgate, namespace: subgate-system, labels: $label}, addressType: IPv4}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: registry, namespace: subgate-system, labels: $label}, spec: {podSelector: {}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: subgate-widgets, labels: $label}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: subgate-dashboard, namespace: default, labels: $label}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: subgate-catalog-secrets, namespace: default}}
`

// site is a cluster on which installs come and go.
type site struct {
	*testbed.Cluster
	// kinds are those that an install can have here.
	kinds string
}

func newSite(t *testing.T, options testbed.Options) *site {
	t.Helper()
	s := &site{testbed.New(t, options), bothWebhooks + ",clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts,services,configmaps," +
		"deployments,poddisruptionbudgets,networkpolicies,resourcequotas"}
	s.kubectl(t, "delete", "crd", "gatepolicies.subgate.io")
	if strings.Contains(s.kubectl(t, "api-resources"), "validatingadmissionpolicies") {
		s.kinds += ",validatingadmissionpolicies,validatingadmissionpolicybindings"
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ; t.Context().Err() == nil; time.Sleep(10 * pollInterval) {
			s.playControllers(t.Context())
		}
	}()
	t.Cleanup(func() { <-done })
	return s
}

// playControllers reports the gate as rolled out, and lets deleted namespaces go. What fails is tried again on the next call.
func (s *site) playControllers(ctx context.Context) {
	var gate appsv1.Deployment
	err := s.Client.Get(ctx, client.ObjectKey{Namespace: testbed.GateNamespace, Name: "subgate"}, &gate)
	if err == nil && gate.Status.ObservedGeneration != gate.Generation {
		gate.Status = appsv1.DeploymentStatus{ObservedGeneration: gate.Generation, Replicas: 2, UpdatedReplicas: 2, ReadyReplicas: 2, AvailableReplicas: 2}
		_ = s.Client.Status().Update(ctx, &gate)
	}
	var namespaces corev1.NamespaceList
	_ = s.Client.List(ctx, &namespaces)
	for _, namespace := range namespaces.Items {
		if namespace.DeletionTimestamp != nil && len(namespace.Spec.Finalizers) > 0 {
			namespace.Spec.Finalizers = nil
			_ = s.Client.SubResource("finalize").Update(ctx, &namespace)
		}
	}
}

func (s *site) kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return succeeds(t, s.Kubectl(t.Context(), "", args...))
}

func (s *site) env(t *testing.T, more ...string) []string {
	return append([]string{"KUBECONFIG=" + s.Kubeconfig, "KUBECACHEDIR=" + filepath.Dir(s.Kubeconfig), kubectlEnv(t), "IMG=" + image}, more...)
}

func (s *site) make(t *testing.T, args ...string) testbed.Output {
	t.Helper()
	return attempt(t, s.env(t), "make", args...)
}

func (s *site) helm(t *testing.T, verb string, args ...string) string {
	t.Helper()
	if verb != "uninstall" {
		args = append(args, root+"/"+chart, "--create-namespace", "--set", "image="+image)
	}
	return succeeds(t, s.Run(t.Context(), "", tool(t, "helm"), append([]string{verb, "subgate", "--namespace", testbed.GateNamespace}, args...)...))
}

// store applies stored, and returns a check that all of it is still there, untouched.
func (s *site) store(t *testing.T) func(*testing.T) {
	t.Helper()
	manifests := "---" + strings.ReplaceAll(stored, "$label", "{app.kubernetes.io/name: subgate}")
	s.kubectl(t, "wait", "--for=condition=Established", "crd/gatepolicies.subgate.io")
	succeeds(t, s.Kubectl(t.Context(), manifests, "apply", "-f", "-"))
	state := func(t *testing.T) string {
		return succeeds(t, s.Kubectl(t.Context(), manifests, "get", "-f", "-", "-o", "jsonpath={.items[*].metadata.resourceVersion}")) +
			s.kubectl(t, "get", "namespace", testbed.GateNamespace, "-o", "jsonpath={.metadata.uid}{.status.phase}")
	}
	before := state(t)
	return func(t *testing.T) {
		t.Helper()
		assert.Equal(t, before, state(t))
	}
}

// hold writes a rule into the list of held upgrades, as the gate does, and returns a check that it is still there.
func (s *site) hold(t *testing.T) func(*testing.T) {
	t.Helper()
	s.kubectl(t, "-n", testbed.GateNamespace, "patch", "role", "subgate-holds", "--field-manager=subgate",
		"-p", `{"rules": [{"apiGroups": ["subgate.io"], "resources": ["heldupgrades"], "resourceNames": ["default/app.v2"], "verbs": ["hold"]}]}`)
	return func(t *testing.T) {
		t.Helper()
		assert.Contains(t, s.kubectl(t, "-n", testbed.GateNamespace, "get", "role", "subgate-holds", "-o", "jsonpath={.rules}"), "default/app.v2")
	}
}

// installed lists the objects named after the gate, as parse keys them, less those in stored.
func (s *site) installed(t *testing.T) []string {
	t.Helper()
	others := parse(t, "---"+strings.ReplaceAll(stored, "$label", "{}"))
	lines := s.kubectl(t, "get", s.kinds, "--all-namespaces", "-o", `jsonpath={range .items[*]}{.kind} {.metadata.namespace}/{.metadata.name}{"\n"}{end}`)
	return slices.DeleteFunc(strings.Split(lines, "\n"), func(key string) bool { return !strings.Contains(key, "/subgate") || others[key] != nil })
}

// hasExactly checks that the cluster has the objects that these variables ask for, and no other install's.
func (s *site) hasExactly(t *testing.T, variables ...string) {
	t.Helper()
	want := parse(t, succeeds(t, deploy(t, "render", variables...)))
	assert.ElementsMatch(t, slices.DeleteFunc(slices.Collect(maps.Keys(want)), outlastsUninstall), s.installed(t))
}

func outlastsUninstall(key string) bool {
	return strings.HasPrefix(key, "Namespace ") || strings.HasPrefix(key, "CustomResourceDefinition ")
}

// webhooksGoFirst checks that an uninstall deletes both webhook configurations before the gate's Service, pods and rights.
func (s *site) webhooksGoFirst(t *testing.T, uninstall func()) {
	t.Helper()
	var watches []watch.Interface
	for _, list := range []client.ObjectList{
		&admissionv1.MutatingWebhookConfigurationList{}, &admissionv1.ValidatingWebhookConfigurationList{},
		&corev1.ServiceList{}, &appsv1.DeploymentList{}, &rbacv1.RoleBindingList{},
	} {
		w, err := s.Client.Watch(t.Context(), list, client.MatchingFields{"metadata.name": "subgate"}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
		require.NoError(t, err)
		defer w.Stop()
		require.Equal(t, watch.Added, (<-w.ResultChan()).Type)
		watches = append(watches, w)
	}
	uninstall()
	require.Empty(t, s.installed(t))
	// One etcd holds them all, so its revisions give the order.
	var revisions []int
	for _, w := range watches {
		for event := range w.ResultChan() {
			if event.Type == watch.Deleted {
				revision, err := strconv.Atoi(event.Object.(client.Object).GetResourceVersion())
				require.NoError(t, err)
				revisions = append(revisions, revision)
				break
			}
		}
	}
	require.Len(t, revisions, len(watches))
	assert.Less(t, slices.Max(revisions[:2]), slices.Min(revisions[2:]))
}

// serveAddOns has the cluster take the objects of cert-manager and the Prometheus Operator, and gives it OpenShift's namespaces.
func (s *site) serveAddOns(t *testing.T) {
	t.Helper()
	for group, kinds := range map[string][]string{"cert-manager.io": {"Certificate", "Issuer"}, "monitoring.coreos.com": {"ServiceMonitor", "PrometheusRule"}} {
		for _, kind := range kinds {
			plural := strings.ToLower(kind) + "s"
			require.NoError(t, s.Client.Create(t.Context(), &apiextensionsv1.CustomResourceDefinition{
				ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group},
				Spec: apiextensionsv1.CustomResourceDefinitionSpec{
					Group: group, Scope: apiextensionsv1.NamespaceScoped, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind, Plural: plural},
					Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{Name: "v1", Served: true, Storage: true, Schema: &apiextensionsv1.CustomResourceValidation{
						OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)},
					}}},
				},
			}))
			s.kinds += "," + plural
		}
	}
	s.kubectl(t, "wait", "--for=condition=Established", "crd", "--all")
	for _, namespace := range []string{"catalogs", "openshift-config", "openshift-marketplace"} {
		require.NoError(t, s.CreateNamespace(t.Context(), namespace, nil))
	}
}

func TestMakePrunesAndKeeps(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbed.Options{})
	succeeds(t, s.make(t, "undeploy", "PURGE=true"))
	s.serveAddOns(t)
	// OLM's package server is often down when someone wants the gate gone.
	require.NoError(t, s.Client.Create(t.Context(), testbed.DeadAPIService("packages.operators.coreos.com", "v1")))
	succeeds(t, s.make(t, "deploy", "OVERLAY=cert-manager", "COMPONENTS=pull-secrets,monitoring,fail-closed", "CATALOG_NAMESPACE=catalogs"))
	isKept, isHeld := s.store(t), s.hold(t)

	for _, variables := range [][]string{
		{"OVERLAY=openshift", "CUSTOM_RESOURCES=false", "ADMISSION_POLICIES=false"},
		{"COMPONENTS=monitoring,pull-secrets", "CATALOG_NAMESPACE=catalogs"},
	} {
		succeeds(t, s.make(t, append(variables, "deploy")...))
		s.hasExactly(t, variables...)
		isKept(t)
		isHeld(t)
	}

	t.Run("an uninstall needs no variables, and keeps what was stored", func(t *testing.T) {
		s.webhooksGoFirst(t, func() {
			assert.Contains(t, succeedsLoudly(t, s.make(t, "undeploy", "OVERLAY=stale")), "kept the GatePolicy")
		})
		isKept(t)
		succeeds(t, s.make(t, "deploy"))
		s.hasExactly(t)
		isKept(t)
	})

	t.Run("a purge says what goes and what stays", func(t *testing.T) {
		for namespace, mode := range map[string]string{"a": "enforce", "b": "strict", "c": "warn"} {
			require.NoError(t, s.CreateNamespace(t.Context(), namespace, map[string]string{"subgate.io/mode": mode}))
		}
		assert.Contains(t, s.make(t, "undeploy", "PURGE=no").Stderr, "PURGE 'no' is neither true nor false")
		said := succeedsLoudly(t, s.make(t, "undeploy", "PURGE=true"))
		assert.Contains(t, said, "gatepolicy.subgate.io/cluster")
		assert.Contains(t, said, "secret/puller in subgate-system")
		assert.Empty(t, s.installed(t))
		assert.Empty(t, s.kubectl(t, "get", "--ignore-not-found", "crd/gatepolicies.subgate.io", "namespace/subgate-system", "namespace/subgate-probe"))

		labelled := func() string {
			return s.kubectl(t, "get", "namespaces", "-l", "subgate.io/mode", "-o", "jsonpath={.items[*].metadata.name}")
		}
		assert.Equal(t, "a b c", labelled())
		_, command, found := strings.Cut(said, "to remove the labels: kubectl ")
		require.True(t, found, said)
		command, _, _ = strings.Cut(command, "\n")
		s.kubectl(t, strings.Fields(command)...)
		assert.Equal(t, "c", labelled())
	})

	t.Run("nothing is installed into a namespace that is going", func(t *testing.T) {
		leaving := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: probeNamespace, Finalizers: []string{"example.test/stay"}}}
		require.NoError(t, s.Client.Create(t.Context(), leaving))
		require.NoError(t, s.Client.Delete(t.Context(), leaving))
		out := s.make(t, "deploy", "TIMEOUT=1s")
		require.Error(t, out.Err)
		assert.Contains(t, out.Stderr, "kubectl describe Namespace/subgate-probe")
		assert.Empty(t, s.installed(t))
	})
}

func succeedsLoudly(t *testing.T, out testbed.Output) string {
	t.Helper()
	succeeds(t, out)
	return out.Stderr
}

func TestHelmPrunesAndKeeps(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbed.Options{})
	notes := s.helm(t, "install", "--set", "pullSecrets=true")
	assert.NotContains(t, notes, "serves no ValidatingAdmissionPolicies")
	isKept, isHeld := s.store(t), s.hold(t)
	s.helm(t, "upgrade", "--set", "customResources=false")
	isHeld(t)
	s.hasExactly(t, "CUSTOM_RESOURCES=false")
	for _, target := range []string{"deploy", "undeploy"} {
		assert.Contains(t, s.make(t, target).Stderr, "helm uninstall subgate -n subgate-system")
	}

	s.webhooksGoFirst(t, func() { s.helm(t, "uninstall") })
	isKept(t)
	s.helm(t, "install")
	s.hasExactly(t)
	s.helm(t, "uninstall")

	t.Run("make after Helm", func(t *testing.T) {
		succeeds(t, s.make(t, "deploy"))
		s.hasExactly(t)
		succeeds(t, s.make(t, "undeploy"))
		isKept(t)
	})

	t.Run("the notes' command purges", func(t *testing.T) {
		_, command, found := strings.Cut(notes, "kubectl delete --ignore-not-found")
		require.True(t, found, notes)
		command, _, _ = strings.Cut(command, "\n")
		s.kubectl(t, append([]string{"delete"}, strings.Fields(command)...)...)
		assert.NotContains(t, s.kubectl(t, "get", "crd,namespaces", "-o", "name"), "subgate")
	})
}

func TestHelmAfterMake(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbed.Options{})
	succeeds(t, s.make(t, "deploy"))
	isKept := s.store(t)
	succeeds(t, s.make(t, "undeploy"))
	s.helm(t, "install")
	s.hasExactly(t)
	s.helm(t, "uninstall")

	// Another release takes over what this one kept only when told to.
	other := []string{"install", "other", root + "/" + chart, "--namespace", "gate", "--create-namespace", "--set", "image=" + image}
	assert.ErrorContains(t, s.Run(t.Context(), "", tool(t, "helm"), other...).Err, "exit status")
	succeeds(t, s.Run(t.Context(), "", tool(t, "helm"), append(other, "--take-ownership", "--force-conflicts")...))
	isKept(t)
}

func TestAKeptCertificateDoesNotBlockTheServiceCA(t *testing.T) {
	t.Parallel()
	s := newSite(t, testbed.Options{})
	s.serveAddOns(t)
	require.NoError(t, s.CreateNamespace(t.Context(), testbed.GateNamespace, nil))
	require.NoError(t, s.Client.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: testbed.GateNamespace, Name: "subgate-tls", Annotations: map[string]string{"cert-manager.io/certificate-name": "subgate-tls"},
	}}))
	_, commands, found := strings.Cut(s.make(t, "deploy", "OVERLAY=openshift").Stderr, "first run: ")
	require.True(t, found)
	commands, _, _ = strings.Cut(commands, "\n")
	assert.Contains(t, s.Run(t.Context(), "", tool(t, "helm"), "install", "subgate", root+"/"+chart,
		"--namespace", testbed.GateNamespace, "--set", "openshift=true,image="+image).Stderr, commands)
	assert.Empty(t, s.installed(t))

	for command := range strings.SplitSeq(commands, ";") {
		s.kubectl(t, strings.Fields(command)[1:]...)
	}
	s.helm(t, "install", "--set", "openshift=true")
}

// lastRelease returns the folder with the last release's source, or skips the test in a checkout without the history.
func lastRelease(t *testing.T) string {
	t.Helper()
	if folder := os.Getenv("SUBGATE_RELEASE"); folder != "" {
		return folder
	}
	out := attempt(t, nil, "hack/release.sh")
	if out.Err != nil {
		t.Skip(out.Stderr)
	}
	return strings.TrimSpace(out.Stdout)
}

func TestHelmUpgradesTheLastRelease(t *testing.T) {
	t.Parallel()
	release := lastRelease(t)
	s := newSite(t, testbed.Options{})
	succeeds(t, s.Run(t.Context(), "", tool(t, "helm"), "install", "subgate", filepath.Join(release, chart),
		"--namespace", testbed.GateNamespace, "--create-namespace", "--set", "pullSecrets=true,image="+image))
	isKept := s.store(t)
	s.helm(t, "upgrade")
	s.hasExactly(t)
	s.helm(t, "uninstall")
	isKept(t)
}

func TestMakePrunesTheLastRelease(t *testing.T) {
	t.Parallel()
	release := lastRelease(t)
	s := newSite(t, testbed.Options{})
	s.serveAddOns(t)
	for _, overlay := range []string{"cert-manager", "openshift"} {
		succeeds(t, attempt(t, s.env(t, "OVERLAY="+overlay, "COMPONENTS=pull-secrets,monitoring"), filepath.Join(release, "hack/deploy.sh")))
	}
	isKept := s.store(t)
	succeeds(t, s.make(t, "deploy"))
	s.hasExactly(t)
	isKept(t)
}

func TestInstallWithoutAdmissionPolicies(t *testing.T) {
	t.Parallel()
	const group, notice = "admissionregistration.k8s.io/v1/", "serves no ValidatingAdmissionPolicies"
	s := newSite(t, testbed.Options{APIServerFlags: map[string]string{
		"runtime-config":            group + "validatingadmissionpolicies=false," + group + "validatingadmissionpolicybindings=false",
		"disable-admission-plugins": "ServiceAccount,ValidatingAdmissionPolicy",
	}})
	require.NotContains(t, s.kinds, "validatingadmissionpolicies")

	assert.Contains(t, s.helm(t, "install"), notice)
	s.hasExactly(t, "ADMISSION_POLICIES=false")
	s.helm(t, "uninstall")

	assert.Contains(t, s.make(t, "deploy", "ADMISSION_POLICIES=true").Stderr, "leave ADMISSION_POLICIES unset")
	assert.Empty(t, s.installed(t))
	assert.Contains(t, succeedsLoudly(t, s.make(t, "deploy")), notice)
	s.hasExactly(t, "ADMISSION_POLICIES=false")
	succeeds(t, s.make(t, "undeploy"))
	assert.Empty(t, s.installed(t))

	succeeds(t, s.Kubectl(t.Context(), succeeds(t, deploy(t, "render", "ADMISSION_POLICIES=false")), "apply", "-f", "-"))
}
