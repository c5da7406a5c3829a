package install_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	operators "github.com/operator-framework/api/pkg/operators/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/api/v1alpha1"
	"github.com/subgate/subgate/internal/extensions"
	"github.com/subgate/subgate/test/fixture"
	"github.com/subgate/subgate/test/testbed"
)

const probeNamespace = "subgate-probe"

// confined is an installed cluster, with a client that has the gate's token and makes only dry runs.
type confined struct {
	*testbed.Cluster
	account client.Client
}

// refused checks that the policy, and nothing before it, stops a write.
func refused(t *testing.T, policy string, err error, what string) {
	t.Helper()
	if assert.ErrorContains(t, err, "ValidatingAdmissionPolicy '"+policy+"'", what) {
		assert.ErrorContains(t, err, "denied request: subgate may", "%s: an error in an expression is no decision", what)
		assert.True(t, apierrors.IsForbidden(err), what)
	}
}

// awaitPolicy waits until the API server has loaded a policy, which then refuses the write.
func awaitPolicy(t *testing.T, write func() error) {
	t.Helper()
	eventually(t, func() error {
		if err := write(); err == nil || !strings.Contains(err.Error(), "ValidatingAdmissionPolicy") {
			return errors.Join(errors.New("no policy refuses the write"), err)
		}
		return nil
	})
}

func TestTheAccountIsConfined(t *testing.T) {
	t.Parallel()
	// The test bed leaves out the ServiceAccount plugin, which changes every pod.
	cluster := testbed.New(t, testbed.Options{APIServerFlags: map[string]string{"disable-admission-plugins": ""}})
	succeeds(t, cluster.Kubectl(t.Context(), "", "apply", "-k", root+"/config/webhook"))
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, cluster.WriteAccountKubeconfig(t.Context(), kubeconfig, testbed.GateNamespace, "subgate", ""))
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	config.QPS = -1
	account, err := client.New(config, client.Options{Scheme: testbed.Scheme, DryRun: new(true)})
	require.NoError(t, err)
	c := confined{cluster, account}

	t.Run("webhook configurations", c.changesOnlyTheCABundle)
	// No gate runs, so the webhooks would only make each write wait.
	succeeds(t, cluster.Kubectl(t.Context(), "", "delete", bothWebhooks, "subgate"))
	t.Run("Subscriptions, InstallPlans and ClusterExtensions", c.changesOnlyItsAnnotations)
	t.Run("Secrets", c.writesOnlyItsCA)
	t.Run("a running gate", c.passesItsRealWrites)
}

func (c confined) changesOnlyTheCABundle(t *testing.T) {
	for _, configuration := range []client.Object{&admissionv1.MutatingWebhookConfiguration{}, &admissionv1.ValidatingWebhookConfiguration{}} {
		configuration.SetName("subgate")
		patch := func(api client.Client, operation string) error {
			return api.Patch(t.Context(), configuration.DeepCopyObject().(client.Object), client.RawPatch(types.JSONPatchType, []byte("["+operation+"]")))
		}
		set := func(path, value string) string {
			return fmt.Sprintf(`{"op": "add", "path": %q, "value": %s}`, path, value)
		}
		remove := func(path string) string { return fmt.Sprintf(`{"op": "remove", "path": %q}`, path) }
		bundle := set("/webhooks/0/clientConfig/caBundle", `"Y2E="`)
		awaitPolicy(t, func() error { return patch(c.account, remove("/webhooks")) })

		assert.NoError(t, patch(c.account, bundle))
		for _, operation := range []string{
			set("/webhooks/0/rules/0/resources", `["*"]`),
			set("/webhooks/0/clientConfig/service/name", `"other"`),
			set("/webhooks/0/clientConfig", `{"url": "https://127.0.0.1:1/"}`),
			set("/webhooks/0/failurePolicy", `"Fail"`),
			set("/webhooks/0/objectSelector", `{"matchLabels": {"a": "b"}}`),
			set("/webhooks/0/name", `"other.subgate.io"`),
			`{"op": "copy", "from": "/webhooks/0", "path": "/webhooks/0"}, ` + set("/webhooks/0/name", `"other.subgate.io"`),
			remove("/webhooks/0/matchConditions"),
			remove("/webhooks/0"),
			remove("/metadata/labels"),
			set("/metadata/annotations/a", `"b"`),
			set("/metadata/finalizers", `["example.test/stay"]`),
			bundle + "," + set("/webhooks/0/timeoutSeconds", "30"),
		} {
			refused(t, "subgate-ca-bundle", patch(c.account, operation), operation)
			assert.NoError(t, patch(client.NewDryRunClient(c.Client), operation), "others are not confined")
		}
	}
}

func (c confined) changesOnlyItsAnnotations(t *testing.T) {
	subscription, plan := testbed.Subscription("default", "app", "olm", "catalog"), testbed.InstallPlan("default", operators.ApprovalManual, "app.v1")
	_, err := c.InstallOLMv1(t.Context())
	require.NoError(t, err)
	for object, spec := range map[client.Object]string{
		subscription: `{"channel": "other"}`, plan: `{"approved": true}`, testbed.Extension("default", "app", "catalog"): `{"serviceAccount": {"name": "admin"}}`,
	} {
		require.NoError(t, c.Client.Create(t.Context(), object))
		patch := func(api client.Client, body string) error {
			return api.Patch(t.Context(), object.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, []byte(body)))
		}
		annotate := func(key, value string) string {
			return fmt.Sprintf(`{"metadata": {"annotations": {%q: %s}}}`, key, value)
		}
		awaitPolicy(t, func() error { return patch(c.account, `{"spec": `+spec+`}`) })

		refused(t, "subgate-annotations", patch(c.account, annotate(v1alpha1.BypassAnnotation, `"now"`)), "the first annotation")
		for _, key := range []string{v1alpha1.VerdictAnnotation, v1alpha1.FindingsAnnotation, v1alpha1.MessageAnnotation, v1alpha1.BundleAnnotation, v1alpha1.HeldAnnotation} {
			assert.NoError(t, patch(c.account, annotate(key, `"added"`)))
			require.NoError(t, patch(c.Client, annotate(key, `"stored"`)))
			assert.NoError(t, patch(c.account, annotate(key, `"changed"`)))
			assert.NoError(t, patch(c.account, annotate(key, "null")))
		}
		assert.NoError(t, patch(c.account, `{"metadata": {"annotations": null}}`), "all that it removes are its own")

		require.NoError(t, patch(c.Client, `{"metadata": {"annotations": {"subgate.io/bypass": "tonight"}, "labels": {"team": "a"}}}`))
		for _, body := range []string{
			`{"spec": ` + spec + `}`,
			`{"spec": ` + spec + `, "metadata": {"annotations": {"subgate.io/verdict": "pass"}}}`,
			annotate(v1alpha1.BypassAnnotation, `"forever"`),
			annotate(v1alpha1.BypassAnnotation, "null"),
			annotate("subgate.io/other", `"a"`),
			annotate(extensions.WatchAnnotation, `"default"`),
			`{"metadata": {"annotations": null}}`,
			`{"metadata": {"labels": {"team": "b"}}}`,
			`{"metadata": {"labels": null}}`,
			`{"metadata": {"finalizers": ["example.test/stay"]}}`,
			`{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "1"}]}}`,
		} {
			refused(t, "subgate-annotations", patch(c.account, body), body)
			assert.NoError(t, patch(client.NewDryRunClient(c.Client), body), "others are not confined")
		}
		require.NoError(t, c.Client.Delete(t.Context(), object))
	}
}

func (c confined) writesOnlyItsCA(t *testing.T) {
	secret := func(name string, kind corev1.SecretType) *corev1.Secret {
		return &corev1.Secret{Type: kind, ObjectMeta: metav1.ObjectMeta{
			Namespace: testbed.GateNamespace, Name: name, Annotations: map[string]string{corev1.ServiceAccountNameKey: "subgate"},
		}}
	}
	awaitPolicy(t, func() error { return c.account.Create(t.Context(), secret("other", "")) })
	assert.NoError(t, c.account.Create(t.Context(), secret("subgate-ca", "")))
	for _, other := range []*corev1.Secret{
		secret("subgate-tls", ""), secret("token", corev1.SecretTypeServiceAccountToken), secret("subgate-ca", corev1.SecretTypeServiceAccountToken),
	} {
		refused(t, "subgate-ca-secret", c.account.Create(t.Context(), other.DeepCopy()), other.Name)
		assert.NoError(t, c.Client.Create(t.Context(), other, client.DryRunAll), "others are not confined")
	}
}

// passesItsRealWrites has a gate annotate a Subscription and start a probe, where admission adds all that it can to a pod.
// TestSelfManagedCertificates has the writes of the CA and the caBundle.
func (c confined) passesItsRealWrites(t *testing.T) {
	ctx := t.Context()
	for _, object := range []client.Object{
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: probeNamespace, Name: "default"}, ImagePullSecrets: []corev1.LocalObjectReference{{Name: "puller"}}},
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: probeNamespace, Name: "other"}},
		&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "usual"}, Value: 10, GlobalDefault: true},
		&corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: probeNamespace, Name: "defaults"}, Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
			{Type: corev1.LimitTypeContainer, Default: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("64Mi")}},
		}}},
	} {
		require.NoError(t, c.Client.Create(ctx, object))
	}
	site, err := testbed.StartSite()
	require.NoError(t, err)
	t.Cleanup(site.Close)
	content, err := site.Publish(ctx, fixture.Package{Name: "app", Bundles: []fixture.Bundle{{Operator: fixture.Image{Missing: true}}}})
	require.NoError(t, err)
	server, err := testbed.Serve(content, fixture.CSVMetadata)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	require.NoError(t, c.CreateNode(ctx, "node", "amd64"))
	require.NoError(t, c.SetPolicy(ctx, site.Policy()))
	require.NoError(t, c.CreateReadyCatalog(ctx, testbed.CatalogSource("olm", "catalog", server.Addr)))
	require.NoError(t, c.CreateOperatorGroup(ctx, testbed.OperatorGroup("default", "group", "default")))
	// It is stored before the gate starts, so only the gate's own write can annotate it.
	subscription := testbed.Subscription("default", "app", "olm", "catalog")
	subscription.Annotations = map[string]string{"team": "a"}
	require.NoError(t, c.Client.Create(ctx, subscription))
	gate, err := c.StartGate(ctx, testbed.GateOptions{Args: []string{"--probe-namespace=" + probeNamespace}})
	require.NoError(t, err)

	var probes corev1.PodList
	eventually(t, func() error {
		if err := c.Client.List(ctx, &probes, client.InNamespace(probeNamespace)); err != nil || len(probes.Items) > 0 {
			return err
		}
		return errors.New("no probe; the gate's log ends:\n" + gate.LogTail(5))
	})
	eventually(t, func() error {
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(subscription), subscription); err != nil || subscription.Annotations[v1alpha1.VerdictAnnotation] != "" {
			return err
		}
		return errors.New("no verdict; the gate's log ends:\n" + gate.LogTail(5))
	})
	gate.Kill()
	assert.NotContains(t, gate.Log(), "ValidatingAdmissionPolicy")
	probe := &probes.Items[0]
	assert.Equal(t, "usual", probe.Spec.PriorityClassName)
	assert.NotEmpty(t, probe.Spec.ImagePullSecrets)
	assert.NotEmpty(t, probe.Spec.Containers[0].Resources.Limits)

	t.Run("and no other pod", func(t *testing.T) { c.createsOnlyProbes(t, probe) })
}

func (c confined) createsOnlyProbes(t *testing.T, probe *corev1.Pod) {
	// Pod Security comes first, and would hide what the policy does.
	succeeds(t, c.Kubectl(t.Context(), "", "label", "namespace", probeNamespace, "pod-security.kubernetes.io/enforce-"))
	type change func(*corev1.Pod, *corev1.Container)
	create := func(api client.Client, change change) error {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: probeNamespace, Name: "changed", Labels: probe.Labels}, Spec: *probe.Spec.DeepCopy()}
		pod.Spec.Priority, pod.Spec.DeprecatedServiceAccount = nil, ""
		change(pod, &pod.Spec.Containers[0])
		return api.Create(t.Context(), pod)
	}
	volume := func(source corev1.VolumeSource) change {
		return func(p *corev1.Pod, _ *corev1.Container) {
			p.Spec.Volumes = []corev1.Volume{{Name: "v", VolumeSource: source}}
		}
	}
	hostNetwork := func(p *corev1.Pod, _ *corev1.Container) { p.Spec.HostNetwork = true }
	awaitPolicy(t, func() error { return create(c.account, hostNetwork) })

	for what, change := range map[string]change{
		"OpenShift's restricted-v2": func(p *corev1.Pod, container *corev1.Container) {
			p.Annotations = map[string]string{"openshift.io/scc": "restricted-v2", "seccomp.security.alpha.kubernetes.io/pod": "runtime/default"}
			p.Spec.SecurityContext.FSGroup, p.Spec.SecurityContext.SELinuxOptions = new(int64(1000660000)), &corev1.SELinuxOptions{Level: "s0:c26,c5"}
			container.SecurityContext.RunAsUser = new(int64(1000660000))
		},
		"a webhook's proxy and mirror": func(_ *corev1.Pod, container *corev1.Container) {
			container.Image, container.Env = "mirror.test/app", []corev1.EnvVar{{Name: "HTTPS_PROXY", Value: "proxy.test"}}
		},
		"a webhook's CA bundle": volume(corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "ca"}}}),
		"the operator's placement": func(p *corev1.Pod, _ *corev1.Container) {
			p.Spec.NodeName, p.Spec.Tolerations = "node", []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
			p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{}}
		},
	} {
		assert.NoError(t, create(c.account, change), what)
	}

	other := []corev1.Container{{Name: "other", Image: "other"}}
	for what, change := range map[string]change{
		"no missing ConfigMap":    func(_ *corev1.Pod, c *corev1.Container) { c.EnvFrom = nil },
		"an optional ConfigMap":   func(_ *corev1.Pod, c *corev1.Container) { c.EnvFrom[0].ConfigMapRef.Optional = new(true) },
		"a ConfigMap that exists": func(_ *corev1.Pod, c *corev1.Container) { c.EnvFrom[0].ConfigMapRef.Name = "kube-root-ca.crt" },
		"a command":               func(_ *corev1.Pod, c *corev1.Container) { c.Command = []string{"/bin/sh"} },
		"the image's command":     func(_ *corev1.Pod, c *corev1.Container) { c.Command = nil },
		"privileges": func(_ *corev1.Pod, c *corev1.Container) {
			c.SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
		},
		"a second container":   func(p *corev1.Pod, _ *corev1.Container) { p.Spec.Containers = append(p.Spec.Containers, other...) },
		"an init container":    func(p *corev1.Pod, _ *corev1.Container) { p.Spec.InitContainers = other },
		"no label":             func(p *corev1.Pod, _ *corev1.Container) { p.Labels = nil },
		"no deadline":          func(p *corev1.Pod, _ *corev1.Container) { p.Spec.ActiveDeadlineSeconds = nil },
		"restarts":             func(p *corev1.Pod, _ *corev1.Container) { p.Spec.RestartPolicy = corev1.RestartPolicyAlways },
		"a token":              func(p *corev1.Pod, _ *corev1.Container) { p.Spec.AutomountServiceAccountToken = nil },
		"another account":      func(p *corev1.Pod, _ *corev1.Container) { p.Spec.ServiceAccountName = "other" },
		"a system priority":    func(p *corev1.Pod, _ *corev1.Container) { p.Spec.PriorityClassName = "system-node-critical" },
		"the node's processes": func(p *corev1.Pod, _ *corev1.Container) { p.Spec.HostPID = true },
		"the node's network":   hostNetwork,
		"the node's files":     volume(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/"}}),
		"a Secret":             volume(corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "puller"}}),
		"anti-affinity": func(p *corev1.Pod, _ *corev1.Container) {
			p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname}},
			}}
		},
	} {
		refused(t, "subgate-probe-pods", create(c.account, change), what)
		assert.NoError(t, create(client.NewDryRunClient(c.Client), change), "%s: others are not confined", what)
	}
}
