package install_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/subgate/subgate/test/testbed"
)

const gateUser = "system:serviceaccount:subgate-system:subgate"

// permission names a resource as kubectl does: secrets, or leases.coordination.k8s.io.
type permission struct {
	verb, resource, namespace, name string
	granted                         bool
}

func requirePermissions(t *testing.T, cluster *testbed.Cluster, user string, permissions ...permission) {
	t.Helper()
	for _, p := range permissions {
		resource, group, _ := strings.Cut(p.resource, ".")
		review := authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: user,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Verb: p.verb, Group: group, Resource: resource, Namespace: p.namespace, Name: p.name,
			},
		}}
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			answer := review.DeepCopy()
			require.NoError(c, cluster.Client.Create(t.Context(), answer))
			assert.Equal(c, p.granted, answer.Status.Allowed, "%+v", p)
		}, testbed.Patience, pollInterval)
	}
}

// requireRestricted has Pod Security admission judge a pod, since no controller here would create it.
func requireRestricted(t *testing.T, cluster *testbed.Cluster, namespace string, spec corev1.PodSpec) {
	t.Helper()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "probe"}, Spec: spec}
	require.NoError(t, cluster.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))
	pod.Spec.SecurityContext = nil
	require.ErrorContains(t, cluster.Client.Create(t.Context(), pod, client.DryRunAll), `violates PodSecurity "restricted`)
}

func TestInstallOnAClusterWithOnlyOLM(t *testing.T) {
	t.Parallel()
	cluster := testbed.New(t, testbed.Options{})
	ctx := t.Context()
	succeeds(t, cluster.Kubectl(ctx, "", "delete", "crd", "gatepolicies.subgate.io"))
	const webhooks = "mutatingwebhookconfigurations.admissionregistration.k8s.io"

	t.Run("what the cluster cannot take installs nothing", func(t *testing.T) {
		for variable, want := range map[string]string{
			"CATALOG_NAMESPACE=catalogs":        "no namespace 'catalogs'",
			"OVERLAY=cert-manager":              "install cert-manager",
			"COMPONENTS=fail-closed,monitoring": "install the Prometheus Operator",
		} {
			out := deploy(t, "apply", "KUBECONFIG="+cluster.Kubeconfig, "TIMEOUT=1s", variable)
			require.Error(t, out.Err)
			assert.Contains(t, out.Stderr, want)
		}
		assert.Empty(t, succeeds(t, cluster.Kubectl(ctx, "", "get", "namespace", testbed.GateNamespace, "--ignore-not-found")))
	})

	out := cluster.Kubectl(ctx, "", "apply", "-k", root+"/config/webhook")
	succeeds(t, out)
	assert.Empty(t, out.Stderr, "warnings")

	t.Run("a second apply finds no drift", func(t *testing.T) {
		succeeds(t, cluster.Kubectl(ctx, "", "diff", "-k", root+"/config/webhook"))
	})

	t.Run("the pod is restricted", func(t *testing.T) {
		var deployment appsv1.Deployment
		require.NoError(t, cluster.Client.Get(ctx, client.ObjectKey{Namespace: testbed.GateNamespace, Name: "subgate"}, &deployment))
		requireRestricted(t, cluster, testbed.GateNamespace, deployment.Spec.Template.Spec)
	})

	t.Run("permissions", func(t *testing.T) {
		requirePermissions(t, cluster, gateUser,
			permission{"get", "secrets", "subgate-system", "puller", true},
			permission{"get", "secrets", "olm", "puller", true},
			permission{"patch", webhooks, "", "subgate", true},
			permission{"get", "secrets", "default", "puller", false},
			permission{"list", "secrets", "", "", false},
			permission{"watch", "secrets", "", "", false},
			permission{"list", "secrets", "olm", "", false},
			permission{"list", "secrets", "subgate-system", "", false},
			permission{"update", "secrets", "subgate-system", "puller", false},
			permission{"list", "configmaps", "", "", false},
			permission{"patch", webhooks, "", "other", false},
			permission{"create", "subscriptions.operators.coreos.com", "default", "", false},
			permission{"delete", "subscriptions.operators.coreos.com", "default", "etcd", false},
			permission{"update", "gatepolicies.subgate.io", "", "cluster", false},
		)
	})

	t.Run("openshift", func(t *testing.T) {
		for _, namespace := range []string{"openshift-config", "openshift-marketplace"} {
			require.NoError(t, cluster.CreateNamespace(ctx, namespace, nil))
		}
		succeeds(t, cluster.Kubectl(ctx, "", "apply", "-k", root+"/config/overlays/openshift"))
		requirePermissions(t, cluster, gateUser,
			permission{"get", "secrets", "openshift-config", "pull-secret", true},
			permission{"get", "secrets", "openshift-marketplace", "puller", true},
			permission{"watch", "imagedigestmirrorsets.config.openshift.io", "", "", true},
			permission{"watch", "imagecontentsourcepolicies.operator.openshift.io", "", "", true},
			permission{"get", "secrets", "openshift-config", "etcd-client", false},
		)
	})

	t.Run("pull-secrets grants get and no more", func(t *testing.T) {
		succeeds(t, cluster.Kubectl(ctx, succeeds(t, deploy(t, "render", "COMPONENTS=pull-secrets")), "apply", "-f", "-"))
		requirePermissions(t, cluster, gateUser,
			permission{"get", "secrets", "default", "puller", true},
			permission{"list", "secrets", "default", "", false},
			permission{"watch", "secrets", "", "", false},
		)
	})

	t.Run("the Argo CD hook is restricted", func(t *testing.T) {
		succeeds(t, cluster.Kubectl(ctx, "", "apply", "-f", root+"/config/argocd/rbac.yaml"))
		application := succeeds(t, cluster.Kubectl(ctx, "", "kustomize", root+"/config/argocd/application"))
		succeeds(t, cluster.Kubectl(ctx, application, "apply", "-f", "-"))
		job := typed[batchv1.Job](t, parse(t, application)["Job subgate-check/subgate-check"])
		requireRestricted(t, cluster, job.Namespace, job.Spec.Template.Spec)
	})

	t.Run("a closed gate that never starts names the off switch", func(t *testing.T) {
		out := deploy(t, "apply", "KUBECONFIG="+cluster.Kubeconfig, "TIMEOUT=1s", "COMPONENTS=fail-closed")
		require.Error(t, out.Err)
		create := func() error {
			return cluster.Client.Create(ctx, testbed.Subscription("default", "app", "olm", "catalog"), client.DryRunAll)
		}
		require.Eventually(t, func() bool { return create() != nil }, testbed.Patience, pollInterval)
		_, offSwitch, found := strings.Cut(out.Stderr, "to free them: kubectl ")
		require.True(t, found, out.Stderr)
		succeeds(t, cluster.Kubectl(ctx, "", strings.Fields(offSwitch)...))
		eventually(t, create)
	})
}

func TestDeployRejectsBadInput(t *testing.T) {
	for variable, want := range map[string]string{
		"IMG=":                    "set IMG",
		"IMG=a b":                 "IMG 'a b' is not an image reference",
		"CATALOG_NAMESPACE=My_NS": "'My_NS' is not a namespace name",
		"OVERLAY=gke":             "no overlay 'gke'",
		"COMPONENTS=monitoring,x": "no component 'x'",
		"CUSTOM_RESOURCES=no":     "'no' is neither true nor false",
		"KUBECTL=no-such-kubectl": "no-such-kubectl is not installed",
	} {
		out := deploy(t, "apply", variable)
		assert.Error(t, out.Err, variable)
		assert.Contains(t, out.Stderr, want)
	}
}

func TestDeployKeepsTheImageAsGiven(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	for _, reference := range []string{"subgate:dev", "localhost:5000/subgate", "registry.test/a/b" + digest, image + digest} {
		objects := parse(t, succeeds(t, deploy(t, "render", "IMG="+reference)))
		deployment := typed[appsv1.Deployment](t, objects["Deployment subgate-system/subgate"])
		assert.Equal(t, reference, deployment.Spec.Template.Spec.Containers[0].Image)
	}
}
